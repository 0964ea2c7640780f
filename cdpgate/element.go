package cdpgate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sallyport/cdpgate/wire"
)

const (
	// ReadTimeout is for what a decision depends on.
	ReadTimeout = 30 * time.Second //limit:read-control
	// BestEffortTimeout is for what only explains a decision.
	BestEffortTimeout = 1500 * time.Millisecond //limit:question-picture
)

// ElementRef is a frame's document as the gate's world sees it, and perhaps a control there.
type ElementRef struct {
	Session *Session // the gate's own
	Frame   string
	World   string // unique id
	Element int    // 0 unless the control must be decided
	Role    string
	Name    string // only of a control that need not be decided
}

// Enter finds the gate's world in the document at the top of the session's target.
func (s *Session) Enter(ctx context.Context) (ElementRef, error) {
	return s.gate.enter(ctx, s.Own(), s.target.id)
}

// enter finds the gate's world in a frame, which is in s's target or is a target of its own.
func (g *Gate) enter(ctx context.Context, s *Session, frame string) (ElementRef, error) {
	if !g.mayRun(ctx, g.target(frame)) {
		return ElementRef{}, errors.New("the frame is not watched")
	}
	s = cmp.Or(g.Watching(frame), s)
	find := func() (ElementRef, bool) {
		_, w, found := s.FindWorld(func(w World) bool { return w.Own && w.Frame == frame })
		return ElementRef{Session: s, Frame: frame, World: w.Unique}, found
	}
	if at, found := find(); found {
		return at, nil
	}
	// A frame that has run no script yet has no worlds.
	if err := g.link.Call(ctx, s.id, "Page.createIsolatedWorld", wire.Object{"frameId": frame, "worldName": g.Names.World}, nil); err != nil {
		return ElementRef{}, err
	}
	at, found := find()
	if !found {
		return ElementRef{}, errors.New("the frame has no document")
	}
	return at, at.Evaluate(ctx, wire.Object{"expression": g.watcher}, nil)
}

// Shown reports whether the document is still there.
func (at ElementRef) Shown() bool {
	_, found := at.worldNumber()
	return found && !at.Session.Ended()
}

func (at ElementRef) worldNumber() (id int64, found bool) {
	id, _, found = at.Session.FindWorld(func(w World) bool { return w.Unique == at.World })
	return id, found
}

// Evaluate runs script in the world. result receives the RemoteObject.
func (at ElementRef) Evaluate(ctx context.Context, params wire.Object, result any) error {
	params["uniqueContextId"], params["silent"] = at.World, true
	reply := struct {
		Result any        `json:"result"`
		Thrown wire.Value `json:"exceptionDetails"`
	}{Result: result}
	if err := at.Session.Call(ctx, "Runtime.evaluate", params, &reply); err != nil {
		return err
	}
	if len(reply.Thrown) > 0 {
		return errors.New("the control is gone, or cannot be read")
	}
	return nil
}

// Ask calls a function of the gate's world and decodes what it returns.
func (at ElementRef) Ask(ctx context.Context, into any, function string, arguments ...any) error {
	result := struct {
		Value any `json:"value"`
	}{into}
	return at.Evaluate(ctx, wire.Object{
		"expression": at.Session.gate.Names.Call(function, arguments...), "returnByValue": true, "awaitPromise": true,
	}, &result)
}

// Tell is Ask with no wait. It runs before whatever is sent to that frame later.
func (at ElementRef) Tell(function string, arguments ...any) {
	at.Run(at.Session.gate.Names.Call(function, arguments...), nil)
}

// Run is Tell for any expression. onReply may be nil.
func (at ElementRef) Run(expression string, onReply func(wire.Message)) {
	at.Session.Send("Runtime.evaluate", wire.Object{"expression": expression, "uniqueContextId": at.World, "silent": true, "returnByValue": true}, onReply)
}

// CatchUp waits for the renderer to answer, by which time it has sent every event that it held back. s may be nil.
func (s *Session) CatchUp(ctx context.Context) (answered bool) {
	return s != nil && s.Call(ctx, "Runtime.getIsolateId", nil, nil) == nil
}
