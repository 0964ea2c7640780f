package cdpgate

import (
	"context"
	"errors"
	"time"

	"sallyport/cdpgate/wire"
)

const (
	readTimeout   = 30 * time.Second        // for what a decision depends on
	glanceTimeout = 1500 * time.Millisecond // for what only explains one
	maxDescents   = 64                      // frames and closed shadow roots above one element
	objectGroup   = "aim"
)

// spot is a frame's document as the gate's world sees it, and perhaps a control there.
type spot struct {
	own     *session
	frame   string
	world   string // unique id
	element int    // 0 unless the control must be weighed
	role    string
	name    string // only of a control that need not be weighed
}

// enter finds the gate's world in a frame, which is in s's target or is a target of its own.
func (g *Gate) enter(ctx context.Context, s *session, frame string) (spot, error) {
	g.mu.Lock()
	t := g.targets[frame]
	g.mu.Unlock()
	if !g.mayRun(ctx, t) {
		return spot{}, errors.New("the frame is not watched")
	}
	find := func() (spot, bool) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if t != nil {
			s = t.own
		}
		for _, w := range s.worlds {
			if w.own && w.frame == frame {
				return spot{own: s, frame: frame, world: w.unique}, true
			}
		}
		return spot{}, false
	}
	if at, found := find(); found {
		return at, nil
	}
	// A frame that has run no script yet has no worlds.
	if err := g.link.Call(ctx, s.id, "Page.createIsolatedWorld", wire.Object{"frameId": frame, "worldName": g.names.World}, nil); err != nil {
		return spot{}, err
	}
	at, found := find()
	if !found {
		return spot{}, errors.New("the frame has no document")
	}
	return at, g.evaluate(ctx, at, wire.Object{"expression": g.scripts.watcher}, nil)
}

// shows reports whether a spot's document is still there.
func (g *Gate) shows(at spot) bool {
	_, found := g.numberOf(at)
	return found
}

func (g *Gate) numberOf(at spot) (world int64, found bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for number, w := range at.own.worlds {
		if w.unique == at.world {
			return number, g.sessions[at.own.id] != nil
		}
	}
	return 0, false
}

// evaluate runs script in the gate's world. result receives the RemoteObject.
func (g *Gate) evaluate(ctx context.Context, at spot, params wire.Object, result any) error {
	params["uniqueContextId"], params["silent"] = at.world, true
	reply := struct {
		Result any        `json:"result"`
		Thrown wire.Value `json:"exceptionDetails"`
	}{Result: result}
	if err := g.link.Call(ctx, at.own.id, "Runtime.evaluate", params, &reply); err != nil {
		return err
	}
	if len(reply.Thrown) > 0 {
		return errors.New("the control is gone, or cannot be read")
	}
	return nil
}

// ask calls a function of the gate's world and decodes what it returns.
func (g *Gate) ask(ctx context.Context, at spot, into any, function string, arguments ...any) error {
	result := struct {
		Value any `json:"value"`
	}{into}
	return g.evaluate(ctx, at, wire.Object{
		"expression": g.names.Call(function, arguments...), "returnByValue": true, "awaitPromise": true,
	}, &result)
}

// order is ask with no wait. It runs before whatever is sent to that frame later.
func (g *Gate) order(at spot, function string, arguments ...any) {
	g.link.Send(at.own.id, "Runtime.evaluate", wire.Object{
		"expression": g.names.Call(function, arguments...), "uniqueContextId": at.world, "silent": true, "returnByValue": true,
	}, nil)
}

type point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// sight is the page script's answer to "what is here?".
type sight struct {
	Element int    `json:"element"`
	Role    string `json:"role"`
	Name    string `json:"name"`
	Frame   *point `json:"frame"` // set if it is a frame: the same point, in there
	nodes   []node
}

// node is an element in V8's deep serialisation, which shows closed shadow roots.
type node struct {
	ID   int64 `json:"backendNodeId"`
	Root *struct {
		Value node `json:"value"`
	} `json:"shadowRoot"`
}

// underPointer finds what a press at a point of a target's viewport would hit.
func (g *Gate) underPointer(ctx context.Context, t *target, p point) (spot, error) {
	return g.descend(ctx, t, p, func(p point) string { return g.names.Call("at", p.X, p.Y) })
}

// underKey finds what a key would activate.
func (g *Gate) underKey(ctx context.Context, t *target, key string) (spot, error) {
	return g.descend(ctx, t, point{}, func(point) string { return g.names.Call("focused", key) })
}

// descend asks each frame on the way down. With no frame and no new closed root it takes one round trip.
func (g *Gate) descend(ctx context.Context, t *target, p point, question func(point) string) (spot, error) {
	at, err := g.enter(ctx, t.own, t.id)
	for i := 0; err == nil && i < maxDescents; i++ {
		var seen sight
		if seen, err = g.look(ctx, at, question(p)); err != nil {
			break
		}
		adopted := false
		for _, n := range seen.nodes {
			if n.Root != nil && (seen.Frame == nil || n != seen.nodes[0]) {
				adopted, err = true, errors.Join(err, g.adopt(ctx, at, n.Root.Value.ID))
			}
		}
		if adopted {
			continue
		}
		var owner struct {
			Node struct {
				Frame string `json:"frameId"`
			} `json:"node"`
		}
		if seen.Frame != nil && len(seen.nodes) > 0 {
			err = g.link.Call(ctx, at.own.id, "DOM.describeNode", wire.Object{"backendNodeId": seen.nodes[0].ID}, &owner)
		}
		if owner.Node.Frame == "" {
			at.element, at.role, at.name = seen.Element, seen.Role, seen.Name
			return at, err
		}
		p = *seen.Frame
		at, err = g.enter(ctx, at.own, owner.Node.Frame)
	}
	if err == nil {
		err = errors.New("it lies under more than 64 frames and closed shadow roots")
	}
	return spot{}, err
}

func (g *Gate) look(ctx context.Context, at spot, expression string) (sight, error) {
	var result struct {
		Deep struct {
			Items []struct {
				Value wire.Value `json:"value"`
			} `json:"value"`
		} `json:"deepSerializedValue"`
	}
	err := g.evaluate(ctx, at, wire.Object{
		"expression": expression, "objectGroup": objectGroup,
		"serializationOptions": wire.Object{"serialization": "deep", "additionalParameters": wire.Object{"maxNodeDepth": 0}},
	}, &result)
	g.tidy(at.own)
	if err != nil {
		return sight{}, err
	}
	var seen sight
	var summary string
	for i, item := range result.Deep.Items {
		if i == 0 {
			err = wire.Decode(item.Value, &summary)
			continue
		}
		var n node
		err = errors.Join(err, wire.Decode(item.Value, &n))
		seen.nodes = append(seen.nodes, n)
	}
	return seen, errors.Join(err, wire.Decode([]byte(summary), &seen))
}

// tidy releases the gate's handles now and then, off the path of a click.
func (g *Gate) tidy(own *session) {
	if own.looks.Add(1)%256 == 0 {
		g.link.Send(own.id, "Runtime.releaseObjectGroup", wire.Object{"objectGroup": objectGroup}, nil)
	}
}

type handleOf struct {
	ID string `json:"objectId"`
}

// adopt hands the gate's world the shadow roots that a node is, or lies in.
func (g *Gate) adopt(ctx context.Context, at spot, node int64) error {
	id, _ := g.numberOf(at)
	var resolved struct {
		Object handleOf `json:"object"`
	}
	params := wire.Object{"backendNodeId": node, "executionContextId": id}
	if err := g.link.Call(ctx, at.own.id, "DOM.resolveNode", params, &resolved); err != nil {
		return err
	}
	defer g.link.Send(at.own.id, "Runtime.releaseObject", resolved.Object, nil)
	return g.link.Call(ctx, at.own.id, "Runtime.callFunctionOn",
		wire.Object{"objectId": resolved.Object.ID, "functionDeclaration": g.names.Adopt(), "silent": true}, nil)
}

// resolveNode is how a client gets hold of an element in a closed shadow root. The gate's
// world is handed that root first, or a click by script in there would look like one on the host.
func resolveNode(cmd *command, p struct {
	Node    int64 `json:"nodeId,omitzero"`
	Backend int64 `json:"backendNodeId,omitzero"`
},
) {
	g, s := cmd.client.gate, cmd.session
	if g.config.Commits == nil || s.target == nil {
		cmd.forward()
		return
	}
	cmd.forwardThen(func(m wire.Message) {
		var resolved struct {
			Object handleOf `json:"object"`
		}
		if m.Result(&resolved) != nil {
			cmd.relay(m)
			return
		}
		go func() {
			defer cmd.relay(m) // If any of this fails, the network gate still holds the write.
			ctx, cancel := context.WithTimeout(cmd.client.ctx, glanceTimeout)
			defer cancel()
			var described struct {
				Node node `json:"node"`
			}
			if described.Node.ID = p.Backend; p.Backend == 0 && g.link.Call(ctx, s.id, "DOM.describeNode", p, &described) != nil {
				return
			}
			id, _ := worldOfObject(resolved.Object.ID)
			w, _, _ := g.world(s, id)
			if at, err := g.enter(ctx, s.target.own, w.frame); err == nil {
				_ = g.adopt(ctx, at, described.Node.ID)
			}
		}()
	})
}
