package takeover

import (
	"bytes"
	"slices"
	"strconv"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/agentscript"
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

// order is a client's command that outlasts the document it was sent to. It is kept, so that
// it can be taken out of force for a take-over and given again afterwards.
type order struct {
	kind   orderKind
	name   string // of a binding; of a script, the identifier that its client knows
	method string
	params wire.Value
	undo   cdpgate.Step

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
func (o *order) wide() bool { return o.kind >= debuggerOrder }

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

// change is what a command does to its session's orders.
type change struct {
	gives *order // may be nil
	ends  func(*order) bool
}

func changeOf(cmd *cdpgate.Command, kind orderKind, p orderParams) change {
	o := &order{kind: kind, method: cmd.Method(), params: bytes.Clone(cmd.Params())}
	undoBy := func(method string, params any) { o.undo = cdpgate.Step{Method: method, Params: params} }
	none, sameKind := func(*order) bool { return false }, func(old *order) bool { return old.kind == kind }
	switch cmd.Method() {
	case "Page.addScriptToEvaluateOnLoad":
		o.method, o.params = addScript, wire.Encode(wire.Object{"source": p.Load})
		return change{o, none}
	case addScript:
		o.inert = agentscript.IsInert(p.Source)
		return change{o, none}
	case "Runtime.addBinding":
		if p.Context != nil { // It ends with that document.
			return change{nil, none}
		}
		o.name = p.Name
		undoBy("Runtime.removeBinding", wire.Object{"name": p.Name})
		return change{o, func(old *order) bool { return sameKind(old) && bytes.Equal(old.params, o.params) }} // Puppeteer repeats it for each document.
	case "Runtime.removeBinding":
		return change{nil, func(old *order) bool { return sameKind(old) && old.name == p.Name }}
	case "Page.setBypassCSP":
		if undoBy(o.method, wire.Object{"enabled": false}); p.Enabled {
			return change{o, sameKind}
		}
	case "Debugger.enable", "Debugger.setBreakpointsActive":
		o.method, o.params = "Debugger.setBreakpointsActive", wire.Encode(wire.Object{"active": true})
		if undoBy(o.method, wire.Object{"active": false}); p.Active || cmd.Method() == "Debugger.enable" {
			return change{o, sameKind}
		}
	case "Tracing.start":
		undoBy("Tracing.end", nil)
		return change{o, none}
	case "Page.startScreenRecording":
		undoBy("Page.stopScreenRecording", nil)
		return change{o, none}
	}
	return change{nil, sameKind}
}

// readOrder refuses an order that there is no room to keep, or that cannot be read.
func (b *Browser) readOrder(cmd *cdpgate.Command, next func()) {
	kind := orderKinds[cmd.Method()]
	if kind == 0 {
		next()
		return
	}
	var p orderParams
	if !cmd.Decode(&p) {
		return
	}
	c := cdpgate.Local[change](cmd)
	if *c = changeOf(cmd, kind, p); c.gives != nil && len(cmd.Params())+b.standingBytes() > maxStandingBytes {
		cmd.Refuse(cdpgate.Refusal(policy.ReasonLimit, "This browser already holds 256 MiB of scripts for new documents and bindings, at 16 KiB or more each.",
			"Remove some, or close their pages."))
		return
	}
	next()
}

func (b *Browser) standingBytes() (size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.gate.Sessions() {
		for _, o := range stateOf(s).orders {
			size += max(len(o.params), minOrderBytes)
		}
	}
	return size
}

// keepOrder is for a command that the gate has passed, on its way to the browser.
func (b *Browser) keepOrder(cmd *cdpgate.Command) {
	if orderKinds[cmd.Method()] == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	c, state := cdpgate.Local[change](cmd), stateOf(cmd.Session())
	o, ended := c.gives, slices.DeleteFunc(slices.Clone(state.orders), func(old *order) bool { return !c.ends(old) })
	if o != nil {
		o.busy, state.orders = true, append(state.orders, o)
	}
	if o != nil && o.kind == scriptOrder { // Chromium's own identifier changes when a script is given again.
		state.scripts++
		o.name = strconv.Itoa(state.scripts)
	}
	cmd.OnReply(func(m wire.Message, relay func(wire.Message)) {
		done := m.Failure() == nil
		b.mu.Lock()
		state.orders = slices.DeleteFunc(state.orders, func(old *order) bool { return done && slices.Contains(ended, old) })
		b.mu.Unlock()
		if o != nil {
			b.orderGiven(cmd.Session(), o, m)
		}
		if done && o != nil && o.kind == scriptOrder {
			if renamed, err := wire.Peek(wire.Reply(m.ID, m.Session, scriptNamed{o.name})); err == nil {
				m = renamed
			}
		}
		relay(m)
	})
}

type scriptNamed struct {
	ID string `json:"identifier"`
}

// cancelScript serves the commands that remove a script for new documents. They are never forwarded as they are.
func (b *Browser) cancelScript(cmd *cdpgate.Command, _ func()) {
	var p scriptNamed
	if !cmd.Decode(&p) {
		return
	}
	b.mu.Lock()
	orders := stateOf(cmd.Session()).orders
	at := slices.IndexFunc(orders, func(o *order) bool { return o.kind == scriptOrder && o.name == p.ID && !o.cancelled })
	if at >= 0 {
		orders[at].cancelled = true
	}
	b.mu.Unlock()
	if at < 0 {
		cmd.Fail(noSuchScript)
		return
	}
	b.alignOrders(cmd.Session())
	cmd.Succeed()
}

// withdraws is true for an order that must not be in force now. The scripts of a cross-origin
// frame may stay: they end with it, and it with its tab's document. The caller holds b.mu.
func (b *Browser) withdraws(s *cdpgate.Session, o *order) bool {
	return b.withdrawn && !o.inert && (o.wide() || s.Info().Type == "page")
}

// alignOrders puts each of a session's orders in force or out of it, as it should now be. It waits for nothing.
func (b *Browser) alignOrders(s *cdpgate.Session) {
	var sends []func()
	b.mu.Lock()
	state, page := stateOf(s), s.Own()
	state.orders = slices.DeleteFunc(state.orders, func(o *order) bool { return o.cancelled && !o.inForce && !o.busy })
	late := page != nil && historyOf(page).missedScripts
	for _, o := range state.orders {
		if wanted := !o.cancelled && !b.withdraws(s, o); o.busy || wanted == o.inForce {
			continue
		}
		o.busy = true
		if params, undo := o.params, o.undo; o.inForce {
			state.traceCut = state.traceCut || o.kind == traceOrder
			sends = append(sends, func() { s.Send(undo.Method, undo.Params, func(m wire.Message) { b.orderUndone(s, o, m) }) })
		} else {
			sends = append(sends, func() {
				if o.kind == scriptOrder {
					params, _ = wire.Edit(params, wire.Object{"runImmediately": late}) // They were read before.
				}
				s.Send(o.method, params, func(m wire.Message) { b.orderGiven(s, o, m) })
			})
		}
	}
	b.mu.Unlock()
	for _, send := range sends {
		send()
	}
}

func (b *Browser) orderGiven(s *cdpgate.Session, o *order, m wire.Message) {
	var script scriptNamed
	err := m.Result(&script)
	b.mu.Lock()
	if o.busy, o.inForce, o.cancelled = false, err == nil, o.cancelled || err != nil; o.inForce && o.kind == scriptOrder {
		// Some versions of Chromium drop a session's scripts at Page.disable, and then use their identifiers again.
		state := stateOf(s)
		state.orders = slices.DeleteFunc(state.orders, func(old *order) bool {
			return old != o && old.inForce && !old.busy && old.kind == scriptOrder && old.undo.Params == any(script)
		})
		o.undo = cdpgate.Step{Method: removeScript, Params: script}
	}
	b.mu.Unlock()
	b.alignOrders(s)
}

// orderUndone leaves an order in force if the browser may have. The next alignOrders tries again.
func (b *Browser) orderUndone(s *cdpgate.Session, o *order, m wire.Message) {
	failure := m.Failure()
	// A trace or a recording that cannot be stopped has ended by itself.
	ended := failure != nil && (failure.Message == noSuchScript.Message || o.kind >= traceOrder)
	gone := failure == nil || ended
	b.mu.Lock()
	o.busy, o.inForce = false, !gone
	o.cancelled = o.cancelled || ended || o.kind == recordingOrder // A new recording would have a stream that its client does not know.
	state := stateOf(s)
	state.traceCut = state.traceCut && (!ended || o.kind != traceOrder)
	b.mu.Unlock()
	if gone {
		b.alignOrders(s)
	}
}
