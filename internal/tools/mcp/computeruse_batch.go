package mcp

import (
	"context"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/tools/computeruse"
	"sallyport/internal/tools/drive"
	"sallyport/policy"
)

// batch is the steps of one call of browser_act. Its retry goes on where it stopped: typing a text
// again would double it, and the approval of a held click would then no longer fit the form.
type batch struct {
	steps   []computeruse.Step
	next    int
	reached unfinished // set if the next step has reached the page already
}

func (w *batch) acts() bool { return slices.ContainsFunc(w.steps, computeruse.Step.Acts) }

// run takes the steps that are left. A batch that only reads leaves an interrupted one to its retry.
func (a *computerUse) run(ctx context.Context, req *sdk.CallToolRequest, b *drive.Browser, work *batch) error {
	s := a.s
	if !work.acts() {
		if a.last != nil && a.last.next == len(a.last.steps) {
			a.last = nil // The model sees what came of it, so the same call again is meant.
		}
		for _, step := range work.steps {
			if err := perform(ctx, b, step); err != nil {
				return err
			}
		}
		return nil
	}
	s.abandonFlow()
	abandoned := s.abandoned
	err := a.advance(ctx, req, b, work)
	// The session forgets this at its next action, of whichever tool.
	a.last, s.unfinished = work, unfinished{}
	if ctx.Err() != nil || err == nil && (abandoned || s.watch.answered()) {
		s.unfinished.call = fingerprint(req.Params)
	}
	if err == nil || ctx.Err() != nil || len(work.steps) == 1 {
		return err
	}
	return asProblem(err).after("It stopped in action %d; what came before that point was done, and nothing after it.", work.steps[work.next].Action)
}

func (a *computerUse) advance(ctx context.Context, req *sdk.CallToolRequest, b *drive.Browser, work *batch) error {
	s := a.s
	for ; work.next < len(work.steps); work.next++ {
		step, earlier, held := work.steps[work.next], len(s.watch.requests()), false
		s.unfinished, work.reached = work.reached, unfinished{}
		_, err := s.once(ctx, req, func() error {
			err := perform(ctx, b, step)
			held = err != nil && len(s.watch.requests()) == earlier
			return err
		})
		if err != nil {
			if !held { // What an earlier step sent says nothing of this one.
				work.reached = s.unfinished
			}
			return err
		}
		a.inputState = step.After
	}
	return nil
}

func perform(ctx context.Context, b *drive.Browser, step computeruse.Step) error {
	switch step.Kind {
	case computeruse.Input:
		gestures := make([]drive.Gesture, len(step.Gestures))
		for i, g := range step.Gestures {
			gestures[i] = drive.Gesture(g)
		}
		return b.Perform(ctx, gestures)
	case computeruse.Open:
		return b.Open(ctx, step.Text)
	case computeruse.ClickRef:
		return b.Click(ctx, step.Ref)
	case computeruse.SetRef:
		if step.Tool == "browser_choose" {
			return b.Choose(ctx, step.Ref, step.Text)
		}
		return b.Type(ctx, step.Ref, step.Text, false)
	case computeruse.TickRef:
		return tick(ctx, b, step.Ref, step.Text)
	case computeruse.Wait:
		select {
		case <-time.After(step.Duration):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil // The answer does the reading.
}

// tick clicks a checkbox unless it is already as wanted.
func tick(ctx context.Context, b *drive.Browser, ref, want string) error {
	switch state, err := b.Value(ctx, ref); {
	case err != nil || state == want:
		return err
	case state != "checked" && state != "unchecked":
		return refusal(policy.ReasonUnsupportedAction, "The box is neither checked nor unchecked, so what a click makes of it is unknown. Use left_click.")
	}
	return b.Click(ctx, ref)
}
