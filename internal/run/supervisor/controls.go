package supervisor

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"sallyport/audit"
	"sallyport/internal/answer/control"
	"sallyport/internal/answer/liveinput"
	"sallyport/policy"
)

// Holders of a run's pause and clock.
const (
	byPause = "pause"
	byStop  = "stop"
)

// controls are the control.Controls and control.Screen of a run.
type controls struct {
	run      *Run
	prompter *prompter

	busy   sync.RWMutex // shared by operations under way, for which the record stays open
	closed bool
}

// close waits for the operations under way, and turns later ones away.
func (c *controls) close() {
	c.busy.Lock()
	defer c.busy.Unlock()
	c.closed = true
}

func (c *controls) whileLive(operation func(*Run) error) error {
	c.busy.RLock()
	defer c.busy.RUnlock()
	if c.closed {
		return control.ErrNoRun
	}
	return operation(c.run)
}

func (c *controls) Pause(by string) error {
	return c.whileLive(func(r *Run) error {
		r.HoldClock(byPause, true)
		r.pause.Hold(byPause)
		c.prompter.ask(false)
		if err := r.recordOperation("pause", "", "paused", by); err != nil {
			return fmt.Errorf("the run is paused, but %w", err)
		}
		return nil
	})
}

func (c *controls) Resume(by string) error {
	return c.whileLive(func(r *Run) error {
		if err := r.recordOperation("resume", "", "resumed", by); err != nil {
			return fmt.Errorf("the run stays paused, since %w", err)
		}
		r.pause.Release(byPause)
		r.HoldClock(byPause, false)
		c.prompter.ask(true)
		return nil
	})
}

// Stop closes the network gate at once, unlike a run's usual end: neither an approval
// in flight nor a closing page may send anything more.
func (c *controls) Stop(by string) error {
	return c.whileLive(func(r *Run) error {
		r.pause.Hold(byStop)
		cut := make(chan error, 1)
		go func() { cut <- r.network.Close() }() // Halt may wait for a question's page.
		r.Halt(audit.Event{Reason: string(policy.ReasonStopped), Message: "The run was stopped by " + by + "."})
		r.HoldClock(byPause, false) // The agent's own shutdown may need its timers.
		recorded := r.recordOperation("stop", policy.ReasonStopped, "stopped", by)
		r.closeBrowsers()
		if err := errors.Join(<-cut, recorded); err != nil {
			return fmt.Errorf("the run's browsers are closed, but %w", err)
		}
		return nil
	})
}

func (c *controls) Watch(ctx context.Context, see func(liveinput.Frame)) error {
	return c.run.watch(ctx, see)
}

func (c *controls) TakeOver(by string) error {
	return c.whileLive(func(r *Run) error { return r.takeOver(by) })
}

func (c *controls) HandBack(by string) error {
	return c.whileLive(func(r *Run) error { return r.handBack(by) })
}

func (c *controls) Input(ctx context.Context, by string, events []liveinput.Input) error {
	return c.run.personInput(ctx, by, events)
}

// blamePause gives the reason to a run's last line, if the agent ended because it was paused or taken over.
func (r *Run) blamePause(last audit.Event) audit.Event {
	if loss := r.pause.Loss(); loss != nil && last.Reason == "" && last.Message == "" && last.Detail["exit_status"] != 0 {
		last.Reason, last.Message = string(loss.Reason), loss.Message+" "+loss.Fix
	}
	return last
}

func (r *Run) recordOperation(lineType string, reason policy.Reason, done, by string) error {
	r.Notices.Say("run %s was %s by %s", r.ID, done, by)
	_, err := r.record.Commit(audit.Event{
		Type: lineType, Reason: string(reason), Message: "The run was " + done + " by " + by + ".", Detail: map[string]any{"by": by},
	})
	if err != nil {
		return fmt.Errorf("that could not be recorded (%s): %w; free space in the state folder", policy.ReasonNotRecorded, err)
	}
	return nil
}
