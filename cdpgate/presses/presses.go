// Package presses answers a press that is named like a commit with the fate of its writes,
// keeps a client's repeats of a commit from the page, and tells it of a harmless click that the page's guard has stopped.
package presses

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/marks"
	"sallyport/cdpgate/waiting"
	"sallyport/policy"
)

const doubleClick = time.Second

// commits is a tab's last commits that were let through by input. Only the jobs of its input lane use it.
type commits struct {
	last     *commit
	previous *commit // what last was as the press at hand began
}

type commit struct {
	cdpgate.Gesture
	control cdpgate.ElementRef
	when    time.Time

	mu       sync.Mutex
	deciding bool      // its answer waits for its writes
	answered time.Time // once they were decided
	owed     bool      // its client was told that a write still waits, and may press again
}

// release is the answer to a mouse button's release.
type release struct {
	answered chan struct{}
	refusal  *policy.Decision
}

// openRelease is a client's release that is not answered yet, if it has one.
type openRelease struct{ atomic.Pointer[release] }

// Install must come before the features that should not see a repeat.
func Install(g *cdpgate.Gate) {
	g.Hooks.Arrive.Add(followRelease)
	g.Hooks.Refused.Add(func(r cdpgate.Refused) { cdpgate.Local[release](r.Command).refusal = &r.Decision })
	g.Hooks.BeforePress.Add(dropRepeat)
	g.Hooks.Press.Add(dropRetry)
	g.Hooks.PressPassed.Add(func(p cdpgate.Press) {
		if p.Control.Element != 0 {
			cdpgate.Local[commits](p.Tab).last = &commit{Gesture: p.Gesture, control: p.Control, when: time.Now()}
		}
	})
	g.Hooks.Deliver.Add(func(d cdpgate.Delivery) {
		if d.Commits {
			answerWithWrites(g, d)
		}
	})
	followClicks(g)
	warmUp(g)
}

// dropRepeat is for a press that came while the last one, or its write, was held, and for the rest of a double click.
func dropRepeat(p cdpgate.Press) *policy.Decision {
	all := cdpgate.Local[commits](p.Tab)
	if last, came := all.last, p.Command.Arrived; last != nil && last.At == p.At && last.Key == p.Key {
		last.mu.Lock()
		defer last.mu.Unlock()
		if last.deciding || came.Before(last.when) || came.Before(last.answered) || p.Repeat && came.Before(last.when.Add(doubleClick)) {
			return cdpgate.Repeat
		}
	}
	all.previous, all.last = all.last, nil
	return nil
}

// dropRetry is for the next try of a client that could not wait, once the first try's write has left.
func dropRetry(p cdpgate.Press) *policy.Decision {
	if last := cdpgate.Local[commits](p.Tab).previous; last != nil && last.control == p.Control && waiting.LastSent(p.Tab) {
		last.mu.Lock()
		defer last.mu.Unlock()
		if last.owed {
			return cdpgate.Repeat
		}
	}
	return nil
}

func answerWithWrites(g *cdpgate.Gate, d cdpgate.Delivery) {
	if peer := d.Part.Peer(); d.Mouse && d.Part == d.Command {
		// A client that has sent the release too takes the button for down unless both fail.
		r := cdpgate.Local[openRelease](peer).Load()
		d.Part.AnswerAfter(func() *policy.Decision { return r.awaitRefusal(peer.Context()) })
		return
	}
	last := cmp.Or(cdpgate.Local[commits](d.Tab).last, &commit{})
	last.mu.Lock()
	defer last.mu.Unlock()
	last.deciding = true
	d.Part.AnswerAfter(func() *policy.Decision {
		refused := g.Hooks.AwaitWrites(d.Part, d.Tab, d.Control)
		last.mu.Lock()
		defer last.mu.Unlock()
		last.deciding, last.answered, last.owed = false, time.Now(), last.owed || refused == waiting.StillHeld
		return refused
	})
}

func followRelease(cmd *cdpgate.Command, next func()) {
	if cmd.Method() == "Input.dispatchMouseEvent" && marks.Has(cmd, marks.MouseReleased) {
		r, open := cdpgate.Local[release](cmd), cdpgate.Local[openRelease](cmd.Peer())
		r.answered = make(chan struct{})
		open.CompareAndSwap(nil, r)
		cmd.OnAnswer(func() {
			open.CompareAndSwap(r, nil)
			close(r.answered)
		})
	}
	next()
}

// awaitRefusal waits for the answer, and returns it if it is a refusal. r may be nil.
func (r *release) awaitRefusal(ctx context.Context) *policy.Decision {
	if r == nil {
		return nil
	}
	select {
	case <-r.answered:
		return r.refusal
	case <-ctx.Done():
		return nil
	}
}
