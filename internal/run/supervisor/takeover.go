package supervisor

import (
	"context"
	"fmt"

	"sallyport/cdpgate/browserinfo"
	"sallyport/cdpgate/full"
	"sallyport/cdpgate/takeover"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/state/atrest"
)

const (
	byTakeOver = "take-over" // holds the agent's clock
)

func (r *Run) gates() (gates []*full.Gate) {
	for _, b := range r.browsersNow() {
		gates = append(gates, b.Gate)
	}
	return gates
}

func (r *Run) takeOver(by string) error {
	front := r.frontBrowser()
	if front == nil {
		return fmt.Errorf("%w; wait for the agent to open one", takeover.ErrNoPage)
	}
	key, err := typingKey(r.StateDir)
	if err != nil {
		return fmt.Errorf("the run was not taken over, since the key for typed text cannot be had: %w", err)
	}
	if err := r.recordOperation("takeover", "", "taken over", by); err != nil {
		return fmt.Errorf("the run was not taken over, since %w", err)
	}
	r.liveView.takenOver.Store(front)
	r.HoldClock(byTakeOver, true)
	full.TakeOver(&r.pause, r.gates())
	r.liveView.nextPeriod(true)
	r.guards.Takeover.Begin(by, front.FrontPage(), key)
	context.AfterFunc(r.ctx, func() { r.guards.Journal.Typed() }) // A run may end amid a run of keys.
	return nil
}

func (r *Run) handBack(by string) error {
	err := full.HandBack(&r.pause, r.gates(), r.guards.Journal.Typed, func() error {
		if err := r.recordOperation("handback", "", "handed back", by); err != nil {
			return err
		}
		r.guards.Takeover.End()
		return nil
	})
	if err != nil {
		return fmt.Errorf("the run stays taken over: %w", err)
	}
	r.liveView.takenOver.Store(nil)
	r.liveView.nextPeriod(false)
	r.HoldClock(byTakeOver, false)
	return nil
}

// personInput does nothing unless every event is valid. The record names whoever took over.
func (r *Run) personInput(ctx context.Context, _ string, events []liveinput.Input) error {
	if len(events) > liveinput.MaxInputs {
		return fmt.Errorf("%w: send at most %d events at once", liveinput.ErrBadInput, liveinput.MaxInputs)
	}
	for i, in := range events {
		if err := in.Check(); err != nil {
			return fmt.Errorf("event %d: %w", i+1, err)
		}
	}
	for _, in := range events {
		front := r.frontBrowser()
		if front == nil {
			return takeover.ErrNoPage
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := front.PersonInput(ctx, in); err != nil {
			return err
		}
	}
	return nil
}

// Targets waits out a take-over, since titles and addresses would tell the agent what the person does.
func (b *Instance) Targets(ctx context.Context) ([]browserinfo.Target, error) {
	if err := b.AwaitHandBack(ctx); err != nil {
		return nil, err
	}
	return b.Gate.Targets(ctx)
}

func typingKey(stateDir string) ([]byte, error) {
	key := atrest.Key{StateDir: stateDir, Name: "digests"}
	if err := key.Make(); err != nil {
		return nil, err
	}
	return key.Derive("sallyport typed text 1")
}
