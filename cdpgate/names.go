package cdpgate

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"sallyport/cdpgate/internal/page"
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
func (cmd *Command) checkNames(next func()) {
	switch domain, _, _ := strings.Cut(cmd.Method(), "."); domain {
	case "Input", "Network", "Fetch", "WebAudio": // None of them names a script's world or object.
		next()
		return
	}
	g, s := cmd.peer.gate, cmd.session
	var n names
	if wire.Decode(cmd.Params(), &n) != nil || n.Context != nil && n.ExecutionContext != nil {
		cmd.Refuse(UnreadableParams)
		return
	}
	id := cmp.Or(n.Context, n.ExecutionContext)
	switch {
	case n.World == g.Names.World || n.ContextName == g.Names.World || n.Name == g.Names.Binding:
		cmd.Refuse(Refusal(policy.ReasonCDPMethod, "The command names the gate's own world.", "Choose another name."))
	case n.Target != "" && g.Hides(TargetInfo{ID: n.Target}):
		cmd.Note("It named a target that clients may not use.")
		cmd.Fail(noSuchTarget)
	case slices.ContainsFunc(n.objects(), cmd.isOwnObject):
		cmd.refuseWorld()
	case n.UniqueContext != "" && !s.isClientWorld(n.UniqueContext):
		cmd.refuseWorld()
	case n.ExecutionContext != nil && cmd.Method() == "Runtime.runScript":
		cmd.Refuse(Refusal(policy.ReasonCDPMethod, "Runtime.runScript cannot be tied to one context.", "Use Runtime.evaluate."))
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
func (cmd *Command) isOwnObject(object string) bool {
	if object == "" {
		return false
	}
	id, ok := worldOfObject(object)
	w, _, _ := cmd.session.world(id)
	cmd.isolated = w.Isolated
	return !ok || w.Own
}

func (cmd *Command) refuseWorld() {
	cmd.Note("It named a context or an object that is not the client's.")
	cmd.Fail(noSuchWorld)
}

// withWorld goes on with a command that names a context by number.
func (cmd *Command) withWorld(id int64, next func()) {
	s := cmd.session
	if _, told, _ := s.world(id); told || s.target == nil {
		cmd.pinWorld(id, next)
		return
	}
	// A client that has not enabled Runtime is told nothing. A round trip on our own session
	// brings what that knows up to date.
	cmd.Queue(&s.lookups, func() {
		ctx, cancel := context.WithTimeout(cmd.peer.ctx, watchTimeout)
		defer cancel()
		if !s.Own().CatchUp(ctx) {
			cmd.Fail(noSuchWorld)
			return
		}
		cmd.pinWorld(id, next)
	})
}

// pinWorld swaps a context's number for its unique id where script is to run. After a
// navigation to another process, the number alone could mean the gate's world there.
func (cmd *Command) pinWorld(id int64, next func()) {
	w, _, found := cmd.session.world(id)
	switch {
	case !found:
		cmd.Fail(noSuchWorld)
	case w.Own:
		cmd.refuseWorld()
	case cmd.Method() != "Runtime.evaluate" && cmd.Method() != "Runtime.callFunctionOn":
		next()
	case cmd.edit(wire.Object{"contextId": nil, "executionContextId": nil, "uniqueContextId": w.Unique}):
		cmd.pinned, cmd.isolated = true, w.Isolated
		next()
	}
}

// With pierce, Chromium lists the listeners of every world, as objects of the caller's.
func getEventListeners(cmd *Command, p struct {
	Pierce bool `json:"pierce"`
},
) {
	if p.Pierce {
		cmd.Refuse(Refusal(policy.ReasonCDPMethod, "With pierce, the reply would hold the gate's own listeners.", "Leave it out, and ask for each frame and shadow root."))
		return
	}
	cmd.forward()
}

func setPauseOnExceptions(cmd *Command, p struct {
	State string `json:"state"`
},
) {
	if p.State != "none" {
		cmd.Refuse(Refusal(policy.ReasonCDPMethod, "Pausing on exceptions could stop the gate's own scripts.", "Do without it."))
		return
	}
	cmd.forward()
}

func addBinding(cmd *Command, p struct {
	Name string `json:"name"`
},
) {
	if g := cmd.peer.gate; p.Name == g.Names.API || page.UsesGlobal(p.Name, g.Hooks.Scripts) {
		cmd.Refuse(Refusal(policy.ReasonCDPMethod, "A binding of this name would replace a global in the gate's world.", "Choose another name."))
		return
	}
	cmd.forward()
}
