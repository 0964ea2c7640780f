package cdpgate

import (
	"context"
	"errors"

	"sallyport/cdpgate/wire"
)

const (
	maxDescents = 64 // frames and closed shadow roots above one element //limit:control-depth
	// ObjectGroup holds the handles that the gate releases now and then.
	ObjectGroup = "aim"
)

// Point is a place in a viewport, in CSS pixels.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// hitResult is the page script's answer to "what is here?".
type hitResult struct {
	Element int    `json:"element"`
	Role    string `json:"role"`
	Name    string `json:"name"`
	Frame   *Point `json:"frame"` // set if it is a frame: the same point, in there
	nodes   []node
}

// node is an element in V8's deep serialisation, which shows closed shadow roots.
type node struct {
	ID   int64 `json:"backendNodeId"`
	Root *struct {
		Value node `json:"value"`
	} `json:"shadowRoot"`
}

// UnderPointer finds what a press at a point of the viewport of the session's target would hit.
func (s *Session) UnderPointer(ctx context.Context, p Point) (ElementRef, error) {
	return s.descend(ctx, p, func(p Point) string { return s.gate.Names.Call("at", p.X, p.Y) })
}

// Focused follows the focus through the tab's frames, by asking a function of the gate's world in each.
func (t *Tab) Focused(ctx context.Context, function string, arguments ...any) (ElementRef, error) {
	return t.page.descend(ctx, Point{}, func(Point) string { return t.gate.Names.Call(function, arguments...) })
}

// descend asks each frame on the way down. With no frame and no new closed root it takes one round trip.
func (s *Session) descend(ctx context.Context, p Point, question func(Point) string) (ElementRef, error) {
	at, err := s.Enter(ctx)
	for i := 0; err == nil && i < maxDescents; i++ {
		var hit hitResult
		if hit, err = at.hitTest(ctx, question(p)); err != nil {
			break
		}
		adopted := false
		for _, n := range hit.nodes {
			if n.Root != nil && (hit.Frame == nil || n != hit.nodes[0]) {
				adopted, err = true, errors.Join(err, at.adopt(ctx, n.Root.Value.ID))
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
		if hit.Frame != nil && len(hit.nodes) > 0 {
			err = at.Session.Call(ctx, "DOM.describeNode", wire.Object{"backendNodeId": hit.nodes[0].ID}, &owner)
		}
		if owner.Node.Frame == "" {
			at.Element, at.Role, at.Name = hit.Element, hit.Role, hit.Name
			return at, err
		}
		p = *hit.Frame
		at, err = s.gate.enter(ctx, at.Session, owner.Node.Frame)
	}
	if err == nil {
		err = errors.New("it lies under more than 64 frames and closed shadow roots")
	}
	return ElementRef{}, err
}

func (at ElementRef) hitTest(ctx context.Context, expression string) (hitResult, error) {
	var result struct {
		Deep struct {
			Items []struct {
				Value wire.Value `json:"value"`
			} `json:"value"`
		} `json:"deepSerializedValue"`
	}
	err := at.Evaluate(ctx, wire.Object{
		"expression": expression, "objectGroup": ObjectGroup,
		"serializationOptions": wire.Object{"serialization": "deep", "additionalParameters": wire.Object{"maxNodeDepth": 0}},
	}, &result)
	if at.Session.hitTests.Add(1)%256 == 0 { // Not each time: it would be on the path of a click.
		at.Session.Send("Runtime.releaseObjectGroup", wire.Object{"objectGroup": ObjectGroup}, nil)
	}
	if err != nil {
		return hitResult{}, err
	}
	var hit hitResult
	var summary string
	for i, item := range result.Deep.Items {
		if i == 0 {
			err = wire.Decode(item.Value, &summary)
			continue
		}
		var n node
		err = errors.Join(err, wire.Decode(item.Value, &n))
		hit.nodes = append(hit.nodes, n)
	}
	return hit, errors.Join(err, wire.Decode([]byte(summary), &hit))
}
