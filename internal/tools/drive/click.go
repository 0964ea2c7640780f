package drive

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"sallyport/internal/text/plaintext"
	"sallyport/internal/tools/outline"
)

const readyLimit = 3 * time.Second // for an element to be still, enabled and uncovered

// clickPoint is a point in a frame's viewport, or else what keeps an element from being pressed.
type clickPoint struct {
	X, Y    float64
	Problem string
}

// Click presses an element with the mouse.
func (b *Browser) Click(ctx context.Context, ref string) error {
	return b.act(ctx, "click "+b.identity(ref), func(ctx context.Context) error {
		return b.click(ctx, func(ctx context.Context) (element, error) { return b.resolve(ctx, ref) })
	})
}

// click asks find for the element before each press, since a question may have been open for long.
func (b *Browser) click(ctx context.Context, find finder) error {
	var at clickPoint
	return b.heldAfter(ctx, func(ctx context.Context) (err error) {
		_, at, err = b.reach(ctx, find, true)
		return err
	}, func(ctx context.Context) error {
		return b.send(ctx, Gesture{Kind: "down", X: at.X, Y: at.Y}, Gesture{Kind: "up", X: at.X, Y: at.Y})
	})
}

// reach scrolls an element into view, and waits until it is enabled and uncovered.
// For a press it also moves the mouse onto it, and waits until it is still.
func (b *Browser) reach(ctx context.Context, find finder, press bool) (element, clickPoint, error) {
	e, err := find(ctx)
	if err != nil {
		return e, clickPoint{}, err
	}
	var hovered *clickPoint
	for try, deadline := 0, time.Now().Add(readyLimit); ; try++ {
		at, err := b.findClickPoint(ctx, e, try > 0)
		switch {
		case isTransient(err):
			_, gone := find(ctx)
			return e, at, cmp.Or(gone, err)
		case err != nil:
			return e, at, err
		case at.Problem == "" && (!press || hovered != nil && at == *hovered):
			e, err = find(ctx) // The wait, or the mouse, may have changed it.
			return e, at, err
		case try > 1 && time.Now().After(deadline):
			if _, err := find(ctx); err != nil {
				return e, at, err
			}
			return e, at, fmt.Errorf("%s %s", e, plaintext.Line(cmp.Or(at.Problem, "keeps moving"), maxMessage))
		case at.Problem == "":
			if err := b.send(ctx, Gesture{Kind: "move", X: at.X, Y: at.Y}); err != nil {
				return e, at, err
			}
			hovered = &at
		}
	}
}

// findClickPoint hit-tests an element in its own frame and in each one above.
func (b *Browser) findClickPoint(ctx context.Context, e element, again bool) (at clickPoint, err error) {
	if err := e.run(ctx, &at, "aim", again); err != nil || at.Problem != "" || e.Frame.Parent == "" {
		return at, err
	}
	frames, _, err := b.frames(ctx)
	for f := e.Frame; err == nil && f.Parent != "" && at.Problem == ""; {
		i := slices.IndexFunc(frames, func(parent outline.Frame) bool { return parent.ID == f.Parent })
		if i < 0 {
			return at, errTabGone
		}
		var owner struct{ BackendNodeID int64 }
		if err = frames[i].Session.Call(ctx, "DOM.getFrameOwner", object{"frameId": f.ID}, &owner); err == nil {
			f = frames[i]
			err = runScript(ctx, callPage, f, owner.BackendNodeID, &at, "aimThrough", at.X, at.Y)
		}
	}
	return at, err
}
