package cdpgate

import (
	"context"

	"sallyport/cdpgate/wire"
)

// Handle is an object of a world.
type Handle struct {
	ID string `json:"objectId"`
}

// Resolved is the result of DOM.resolveNode.
type Resolved struct {
	Object Handle `json:"object"`
}

// adopt hands the gate's world the shadow roots that a node is, or lies in, ahead of any script that is sent to it later.
func (at ElementRef) adopt(ctx context.Context, node int64) error {
	s := at.Session
	id, _ := at.worldNumber()
	var resolved Resolved
	if err := s.Call(ctx, "DOM.resolveNode", wire.Object{"backendNodeId": node, "executionContextId": id}, &resolved); err != nil {
		return err
	}
	s.Send("Runtime.callFunctionOn", wire.Object{"objectId": resolved.Object.ID, "functionDeclaration": s.gate.Names.Adopt(), "silent": true}, nil)
	s.Send("Runtime.releaseObject", resolved.Object, nil)
	return nil
}

type resolution struct {
	Node    int64 `json:"nodeId"`
	Backend int64 `json:"backendNodeId"`
	World   int64 `json:"executionContextId"`
}

// resolveNode is how a client gets hold of an element in a closed shadow root. The gate's
// world is handed that root first, or a click by script in there would look like one on the host.
func resolveNode(cmd *Command, p resolution) {
	adopted, early := make(chan struct{}), p.World != 0
	if early { // Its frame is known, so both can be under way at once.
		go p.adopt(cmd.session, adopted)
	}
	cmd.forwardThen(func(m wire.Message) {
		if !early {
			var resolved Resolved
			_ = m.Result(&resolved) // After a failure there is no world.
			p.World, _ = worldOfObject(resolved.Object.ID)
			go p.adopt(cmd.session, adopted)
		}
		go func() { <-adopted; cmd.relay(m) }()
	})
}

// adopt does its best. If it fails, the network gate still holds the write.
func (p resolution) adopt(s *Session, done chan<- struct{}) {
	defer close(done)
	ctx, cancel := context.WithTimeout(s.peer.ctx, BestEffortTimeout)
	defer cancel()
	var described struct {
		Node node `json:"node"`
	}
	described.Node.ID = p.Backend
	if s.target == nil || p.World == 0 || p.Backend == 0 && s.Call(ctx, "DOM.describeNode", wire.Object{"nodeId": p.Node}, &described) != nil {
		return
	}
	w, _, _ := s.world(p.World)
	if at, err := s.gate.enter(ctx, s.Own(), w.Frame); err == nil {
		_ = at.adopt(ctx, described.Node.ID)
	}
}
