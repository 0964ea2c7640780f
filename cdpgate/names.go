package cdpgate

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// names are the parameters by which a command could reach something of the gate's.
type names struct {
	Context          *int64 `json:"contextId"`
	ExecutionContext *int64 `json:"executionContextId"`
	UniqueContext    string `json:"uniqueContextId"`
	World            string `json:"worldName"`
	ContextName      string `json:"executionContextName"`
	Name             any    `json:"name"`
	Target           string `json:"targetId"`

	Object    string `json:"objectId"`
	Promise   string `json:"promiseObjectId"`
	Prototype string `json:"prototypeObjectId"`
	Error     string `json:"errorObjectId"`
	Arguments []struct {
		Object string `json:"objectId"`
	} `json:"arguments"`
}

// These are Chromium's words. Clients take them for a navigation and try again, which is right
// when a stale id happens to equal one of ours; and they do not betray that ours exists.
var (
	noSuchWorld  = &wire.Error{Code: wire.CodeServer, Message: "Cannot find context with specified id"}
	targetClosed = &wire.Error{Code: wire.CodeServer, Message: "Target closed"}
	noSuchTarget = &wire.Error{Code: wire.CodeServer, Message: "No target with given id found"}
)

// checkNames calls next unless the command names a world, object or target that is not the client's.
func (cmd *command) checkNames(next func()) {
	switch domain, _, _ := strings.Cut(cmd.Method, "."); domain {
	case "Input", "Network", "Fetch", "WebAudio": // None of them names a script's world or object.
		next()
		return
	}
	g, s := cmd.client.gate, cmd.session
	var n names
	if wire.Decode(cmd.Params, &n) != nil || n.Context != nil && n.ExecutionContext != nil {
		cmd.refuse(unreadableParams)
		return
	}
	id := cmp.Or(n.Context, n.ExecutionContext)
	switch {
	case n.World == g.names.World || n.ContextName == g.names.World || n.Name == g.names.Binding:
		cmd.refuse(refusal(policy.ReasonCDPMethod, "The command names the gate's own world.", "Choose another name."))
	case n.Target != "" && g.hides(targetInfo{ID: n.Target}):
		cmd.note("It named a target that clients may not use.")
		cmd.fail(noSuchTarget)
	case slices.ContainsFunc(n.objects(), cmd.isOwnObject):
		cmd.refuseWorld()
	case n.UniqueContext != "" && !g.isClientWorld(s, n.UniqueContext):
		cmd.refuseWorld()
	case id == nil:
		next()
	default:
		cmd.withWorld(*id, next)
	}
}

func (n names) objects() []string {
	objects := []string{n.Object, n.Promise, n.Prototype, n.Error}
	for _, argument := range n.Arguments {
		objects = append(objects, argument.Object)
	}
	return objects
}

// worldOfObject reads V8's object ids, which are "isolate.context.number".
func worldOfObject(object string) (id int64, ok bool) {
	parts := strings.Split(object, ".")
	if len(parts) != 3 {
		return 0, false
	}
	id, err := strconv.ParseInt(parts[1], 10, 32)
	return id, err == nil
}

// isOwnObject counts an id of any other form as ours.
func (cmd *command) isOwnObject(object string) bool {
	if object == "" {
		return false
	}
	id, ok := worldOfObject(object)
	w, _, _ := cmd.client.gate.world(cmd.session, id)
	cmd.isolated = w.isolated
	return !ok || w.own
}

func (cmd *command) refuseWorld() {
	cmd.note("It named a context or an object that is not the client's.")
	cmd.fail(noSuchWorld)
}

// withWorld goes on with a command that names a context by number.
func (cmd *command) withWorld(id int64, next func()) {
	g, s := cmd.client.gate, cmd.session
	if _, told, _ := g.world(s, id); told || s.target == nil {
		cmd.pinWorld(id, next)
		return
	}
	// A client that has not enabled Runtime is told nothing. A round trip on our own session
	// brings what that knows up to date.
	cmd.queue(&s.lookups, func() {
		ctx, cancel := context.WithTimeout(cmd.client.ctx, watchTimeout)
		defer cancel()
		g.mu.Lock()
		own := s.target.own
		g.mu.Unlock()
		if own == nil || g.link.Call(ctx, own.id, "Runtime.getIsolateId", nil, nil) != nil {
			cmd.fail(noSuchWorld)
			return
		}
		cmd.pinWorld(id, next)
	})
}

// pinWorld swaps a context's number for its unique id where script is to run. After a
// navigation to another process, the number alone could mean the gate's world there.
func (cmd *command) pinWorld(id int64, next func()) {
	w, _, found := cmd.client.gate.world(cmd.session, id)
	switch {
	case !found:
		cmd.fail(noSuchWorld)
	case w.own:
		cmd.refuseWorld()
	case cmd.Method != "Runtime.evaluate" && cmd.Method != "Runtime.callFunctionOn":
		next()
	case cmd.edit(wire.Object{"contextId": nil, "executionContextId": nil, "uniqueContextId": w.unique}):
		cmd.pinned, cmd.isolated = true, w.isolated
		next()
	}
}

func runScript(cmd *command, p names) {
	if p.ExecutionContext != nil {
		cmd.refuse(refusal(policy.ReasonCDPMethod, "Runtime.runScript cannot be tied to one context.", "Use Runtime.evaluate."))
		return
	}
	editPage(cmd)
}

// With pierce, Chromium lists the listeners of every world, as objects of the caller's.
func getEventListeners(cmd *command, p struct {
	Pierce bool `json:"pierce"`
},
) {
	if p.Pierce {
		cmd.refuse(refusal(policy.ReasonCDPMethod, "With pierce, the reply would hold the gate's own listeners.", "Leave it out, and ask for each frame and shadow root."))
		return
	}
	cmd.forward()
}

func setPauseOnExceptions(cmd *command, p struct {
	State string `json:"state"`
},
) {
	if p.State != "none" {
		cmd.refuse(refusal(policy.ReasonCDPMethod, "Pausing on exceptions could stop the gate's own scripts.", "Do without it."))
		return
	}
	cmd.forward()
}
