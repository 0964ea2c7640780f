package cdpgate

import (
	"context"
	"errors"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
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
	early := make(chan error, 1)
	go func() { early <- p.adopt(cmd.session, p.World) }() // If the world is named, both are under way at once.
	cmd.forwardThen(func(m wire.Message) {
		go func() {
			var resolved Resolved
			if m.Result(&resolved) == nil && <-early != nil {
				// Any other failure means that the document has gone, or is not one that the guard watches.
				world, _ := worldOfObject(resolved.Object.ID)
				if errors.Is(p.adopt(cmd.session, world), context.DeadlineExceeded) {
					cmd.Refuse(Refusal(policy.ReasonPageChanged, "The page did not answer while the gate looked at the node.", "Try again."))
					return
				}
			}
			cmd.relay(m)
		}()
	})
}

func (p resolution) adopt(s *Session, world int64) error {
	if s.target == nil || world == 0 {
		return noSuchWorld
	}
	ctx, cancel := context.WithTimeout(s.peer.ctx, ReadTimeout)
	defer cancel()
	w, _, _ := s.world(world)
	at, err := s.gate.enter(ctx, s.Own(), w.Frame)
	described := struct {
		Node node `json:"node"`
	}{node{ID: p.Backend}}
	if err == nil && p.Backend == 0 {
		err = s.Call(ctx, "DOM.describeNode", wire.Object{"nodeId": p.Node}, &described)
	}
	if err != nil {
		return err
	}
	return at.adopt(ctx, described.Node.ID)
}
