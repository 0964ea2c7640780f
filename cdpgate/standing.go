package cdpgate

import (
	"bytes"
	"slices"
	"strconv"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// Limits on the standing orders of one browser.
const (
	maxStandingBytes = 256 << 20
	minOrderBytes    = 16 << 10 // what the smallest counts as
)

const (
	addScript    = "Page.addScriptToEvaluateOnNewDocument"
	removeScript = "Page.removeScriptToEvaluateOnNewDocument"
)

var noSuchScript = &wire.Error{Code: wire.CodeServer, Message: "Script not found"}

// standing is a client's command that outlasts the document it was sent to. The gate keeps it, so that
// it can take it out of force for a take-over and give it again afterwards. The gate's mu guards it.
type standing struct {
	kind   orderKind
	name   string // of a binding; of a script, the identifier that its client knows
	method string
	params wire.Value
	undo   step

	inert     bool // a script that only makes a world
	inForce   bool
	busy      bool // the browser has yet to answer about it
	cancelled bool // by its client
}

type orderKind int

const (
	scriptOrder orderKind = iota + 1
	bindingOrder
	policyOrder   // the page's Content Security Policy is bypassed
	debuggerOrder // debug(f, condition) sets a breakpoint that runs script
	traceOrder
	recordingOrder
)

// wide is true for an order that reaches beyond its own target.
func (o *standing) wide() bool { return o.kind >= debuggerOrder }

// orderKinds has the commands that give or end a standing order.
var orderKinds = map[string]orderKind{
	addScript: scriptOrder, "Page.addScriptToEvaluateOnLoad": scriptOrder,
	"Runtime.addBinding": bindingOrder, "Runtime.removeBinding": bindingOrder, "Runtime.disable": bindingOrder,
	"Page.setBypassCSP": policyOrder,
	"Debugger.enable":   debuggerOrder, "Debugger.setBreakpointsActive": debuggerOrder, "Debugger.disable": debuggerOrder,
	"Tracing.start": traceOrder, "Tracing.end": traceOrder,
	"Page.startScreenRecording": recordingOrder, "Page.stopScreenRecording": recordingOrder,
}

type orderParams struct {
	Source  string `json:"source"`
	Load    string `json:"scriptSource"`
	Name    string `json:"name"`
	Context *int64 `json:"executionContextId"`
	Enabled bool   `json:"enabled"`
	Active  bool   `json:"active"`
}

// readOrder returns the order that a command gives, if any, and says which earlier ones it ends.
func (cmd *command) readOrder(kind orderKind, p orderParams) (o *standing, ends func(*standing) bool) {
	o = &standing{kind: kind, method: cmd.Method, params: bytes.Clone(cmd.Params)}
	none, sameKind := func(*standing) bool { return false }, func(old *standing) bool { return old.kind == kind }
	switch cmd.Method {
	case "Page.addScriptToEvaluateOnLoad":
		o.method, o.params = addScript, wire.Encode(wire.Object{"source": p.Load})
		return o, none
	case addScript:
		o.inert = inertScript.MatchString(p.Source)
		return o, none
	case "Runtime.addBinding":
		if p.Context != nil { // It ends with that document.
			return nil, none
		}
		o.name, o.undo = p.Name, step{"Runtime.removeBinding", wire.Object{"name": p.Name}}
		return o, func(old *standing) bool { return sameKind(old) && bytes.Equal(old.params, o.params) } // Puppeteer repeats it for each document.
	case "Runtime.removeBinding":
		return nil, func(old *standing) bool { return sameKind(old) && old.name == p.Name }
	case "Page.setBypassCSP":
		if o.undo = (step{cmd.Method, wire.Object{"enabled": false}}); p.Enabled {
			return o, sameKind
		}
	case "Debugger.enable", "Debugger.setBreakpointsActive":
		o.method, o.params = "Debugger.setBreakpointsActive", wire.Encode(wire.Object{"active": true})
		if o.undo = (step{o.method, wire.Object{"active": false}}); p.Active || cmd.Method == "Debugger.enable" {
			return o, sameKind
		}
	case "Tracing.start":
		o.undo = step{"Tracing.end", nil}
		return o, none
	case "Page.startScreenRecording":
		o.undo = step{"Page.stopScreenRecording", nil}
		return o, none
	}
	return nil, sameKind
}

// withinOrderLimit refuses a command that the gate has no room to keep, or cannot read.
func (cmd *command) withinOrderLimit() bool {
	kind := orderKinds[cmd.Method]
	if kind == 0 {
		return true
	}
	var p orderParams
	if wire.Decode(cmd.Params, &p) != nil {
		cmd.refuse(unreadableParams)
		return false
	}
	if cmd.order, cmd.ends = cmd.readOrder(kind, p); cmd.order == nil {
		return true
	}
	g, size := cmd.client.gate, len(cmd.Params)
	g.mu.Lock()
	for _, s := range g.sessions {
		for _, o := range s.orders {
			size += max(len(o.params), minOrderBytes)
		}
	}
	g.mu.Unlock()
	if size > maxStandingBytes {
		cmd.refuse(refusal(policy.ReasonLimit, "This browser already holds 256 MiB of scripts for new documents and bindings, at 16 KiB or more each.",
			"Remove some, or close their pages."))
	}
	return size <= maxStandingBytes
}

// keepOrder is for a command on its way to the browser. It returns what must take the reply.
func (cmd *command) keepOrder(onReply func(wire.Message)) func(wire.Message) {
	g, s, o := cmd.client.gate, cmd.session, cmd.order
	if cmd.ends == nil {
		return onReply
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	ended := slices.DeleteFunc(slices.Clone(s.orders), func(old *standing) bool { return !cmd.ends(old) })
	if o != nil {
		o.busy, s.orders = true, append(s.orders, o)
	}
	if o != nil && o.kind == scriptOrder { // Chromium's own identifier changes when a script is given again.
		s.scripts++
		o.name = strconv.Itoa(s.scripts)
	}
	return func(m wire.Message) {
		done := m.Failure() == nil
		g.mu.Lock()
		s.orders = slices.DeleteFunc(s.orders, func(old *standing) bool { return done && slices.Contains(ended, old) })
		g.mu.Unlock()
		if o != nil {
			g.orderGiven(s, o, m)
		}
		if done && o != nil && o.kind == scriptOrder {
			if renamed, err := wire.Peek(wire.Reply(m.ID, m.Session, scriptNamed{o.name})); err == nil {
				m = renamed
			}
		}
		onReply(m)
	}
}

type scriptNamed struct {
	ID string `json:"identifier"`
}

// cancelScript serves the commands that remove a script for new documents.
func cancelScript(cmd *command, p scriptNamed) {
	g, s := cmd.client.gate, cmd.session
	g.mu.Lock()
	at := slices.IndexFunc(s.orders, func(o *standing) bool { return o.kind == scriptOrder && o.name == p.ID && !o.cancelled })
	if at >= 0 {
		s.orders[at].cancelled = true
	}
	g.mu.Unlock()
	if at < 0 {
		cmd.fail(noSuchScript)
		return
	}
	g.alignOrders(s)
	cmd.succeed()
}

// withdraws is true for an order that must not be in force now. The scripts of a cross-origin
// frame may stay: they end with it, and it with its tab's document. The caller holds g.mu.
func (g *Gate) withdraws(s *session, o *standing) bool {
	return g.withdrawn && !o.inert && (o.wide() || s.target != nil && s.target.info.Type == "page")
}

// alignOrders puts each of a session's orders in force or out of it, as it should now be. It waits for nothing.
func (g *Gate) alignOrders(s *session) {
	var sends []func()
	g.mu.Lock()
	s.orders = slices.DeleteFunc(s.orders, func(o *standing) bool { return o.cancelled && !o.inForce && !o.busy })
	late := s.target != nil && s.target.history.missedScripts
	for _, o := range s.orders {
		if wanted := !o.cancelled && !g.withdraws(s, o); o.busy || wanted == o.inForce {
			continue
		}
		o.busy = true
		if params, undo := o.params, o.undo; o.inForce {
			s.traceCut = s.traceCut || o.kind == traceOrder
			sends = append(sends, func() { g.link.Send(s.id, undo.method, undo.params, func(m wire.Message) { g.orderUndone(s, o, m) }) })
		} else {
			sends = append(sends, func() {
				if o.kind == scriptOrder {
					params, _ = wire.Edit(params, wire.Object{"runImmediately": late}) // They were read before.
				}
				g.link.Send(s.id, o.method, params, func(m wire.Message) { g.orderGiven(s, o, m) })
			})
		}
	}
	g.mu.Unlock()
	for _, send := range sends {
		send()
	}
}

func (g *Gate) orderGiven(s *session, o *standing, m wire.Message) {
	var script scriptNamed
	err := m.Result(&script)
	g.mu.Lock()
	if o.busy, o.inForce, o.cancelled = false, err == nil, o.cancelled || err != nil; o.inForce && o.kind == scriptOrder {
		// Some versions of Chromium drop a session's scripts at Page.disable, and then use their identifiers again.
		s.orders = slices.DeleteFunc(s.orders, func(old *standing) bool {
			return old != o && old.inForce && !old.busy && old.kind == scriptOrder && old.undo.params == any(script)
		})
		o.undo = step{removeScript, script}
	}
	g.mu.Unlock()
	g.alignOrders(s)
}

// orderUndone leaves an order in force if the browser may have. The next alignOrders tries again.
func (g *Gate) orderUndone(s *session, o *standing, m wire.Message) {
	failure := m.Failure()
	// A trace or a recording that cannot be stopped has ended by itself.
	ended := failure != nil && (failure.Message == noSuchScript.Message || o.kind >= traceOrder)
	gone := failure == nil || ended
	g.mu.Lock()
	o.busy, o.inForce = false, !gone
	o.cancelled = o.cancelled || ended || o.kind == recordingOrder // A new recording would have a stream that its client does not know.
	s.traceCut = s.traceCut && (!ended || o.kind != traceOrder)
	g.mu.Unlock()
	if gone {
		g.alignOrders(s)
	}
}
