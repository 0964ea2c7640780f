package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/tools/drive"
	"sallyport/internal/tools/flow"
	"sallyport/policy"
)

const maxShownValue = 500 // runes

// replay is a flow that is being replayed.
type replay struct {
	flow.Flow
	id              string
	done, confirmed int // steps
}

// mismatch may quote a page. stopReplay adds what to do.
func mismatch(format string, args ...any) error {
	return problem{reason: policy.ReasonFlowMismatch, quoted: fmt.Sprintf(format, args...)}
}

func (s *session) replayFlow(ctx context.Context, c flowCall) (*sdk.CallToolResult, error) {
	if c.interrupted == nil || c.goal != c.key.Goal {
		none, err := s.findFlow(ctx, &c)
		if err != nil {
			return nil, err
		} else if none != "" {
			return s.show(ctx, c.browser, 1, none+" Do the task step by step, then call browser_remember with the same goal.")
		}
	}
	r := c.interrupted
	if err := s.noteFlow(r.id, "replay", "Replaying %d step(s), of which %d are made", len(r.Steps), r.done); err != nil {
		return nil, err
	}
	err := s.advance(ctx, c, r)
	if err == nil {
		// During a question a client may have stopped waiting unannounced. Its retry must not start over.
		if ctx.Err() == nil && !s.watch.asked() {
			c.interrupted = nil
		}
		_ = s.noteFlow(r.id, "done", "Replayed all %d step(s)", r.done) // They are made, and each has its line.
		return s.show(ctx, c.browser, 1, fmt.Sprintf("Replayed %d step(s).%s The values are those of the earlier time: "+
			"check each against the task, and correct it before you submit.\n%s", r.done, ending(r.Flow), r.describeSteps()))
	}
	return s.stopReplay(ctx, c, r, err)
}

// findFlow begins a goal at the current page. It sets c.interrupted, or else says why there is nothing to replay.
func (s *session) findFlow(ctx context.Context, c *flowCall) (none string, err error) {
	page, err := readForFlow(ctx, c.browser)
	if err != nil {
		return "", err
	}
	c.stop("")
	c.goal, c.sinceReplay, c.interrupted, c.key.Page = c.key.Goal, flow.Record(page), nil, page.URL
	id, err := c.store.ID(c.key)
	if err != nil {
		return "", storeFailed(err)
	}
	f, err := c.store.Load(id, time.Now())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "No flow is remembered for this goal and page.", s.noteFlow("", "miss", "None is remembered for the goal and page")
	case errors.Is(err, flow.ErrNewer):
		return fmt.Sprintf("The remembered flow was not replayed: %v.", err), s.noteFlow(id, "unreadable", "Not replayed: %v", err)
	case errors.Is(err, flow.ErrDamaged), errors.Is(err, flow.ErrExpired):
		return fmt.Sprintf("The remembered flow was dropped: %v.", err), s.drop(c.store, id, err.Error())
	case err != nil:
		return "", storeFailed(err)
	}
	if i := slices.IndexFunc(f.Steps, func(step flow.Step) bool { return !s.offers(step.Tool) }); i >= 0 {
		return "", refusal(policy.ReasonToolNotOffered, "The flow needs %s, which the policy or the token does not offer. No step was made. Use the tools that are listed.", f.Steps[i].Tool)
	}
	c.interrupted, s.unfinished = &replay{Flow: f, id: id}, unfinished{}
	return "", nil
}

// advance confirms the page before each step and after the last.
func (s *session) advance(ctx context.Context, c flowCall, r *replay) error {
	for {
		page, err := readForFlow(ctx, c.browser)
		if err != nil {
			return err
		}
		expected := r.Start
		if r.done > 0 {
			last := r.Steps[r.done-1]
			if expected = last.After; r.confirmed < r.done {
				c.add(last, page) // So that browser_remember can keep a longer flow, or a mended one.
				r.confirmed = r.done
			}
		}
		// A step that is under way may have changed the page already.
		if s.unfinished.call != fingerprint(c.req.Params) {
			if err := expected.Confirm(page); err != nil {
				return mismatch("%v", err)
			}
		}
		if r.done == len(r.Steps) {
			return nil
		}
		next := r.Steps[r.done]
		if err := s.noteFlow(r.id, "step", "Step %d of %d: %s", r.done+1, len(r.Steps), next.Tool); err != nil {
			return err
		}
		if _, err := s.once(ctx, c.req, func() error { return repeat(ctx, c.browser, next) }); err != nil {
			return err
		}
		r.done, s.unfinished = r.done+1, unfinished{} // The next step is no retry of this one.
	}
}

// repeat makes a step with the driver's call that its tool uses.
func repeat(ctx context.Context, b *drive.Browser, step flow.Step) error {
	if step.Tool == "browser_open" {
		if err := checkAddress(step.URL); err != nil {
			return err
		}
		return b.Open(ctx, step.URL)
	}
	found := b.Last().Find(locatorOf(step.Target))
	switch {
	case len(found) != 1:
		return mismatch("%d elements fit the next step", len(found))
	case found[0].Disabled:
		return mismatch("the next step's element is disabled")
	case step.Tool == "browser_click":
		return asMismatch(b, b.Click(ctx, found[0].Ref))
	case step.Tool == "browser_choose":
		return asMismatch(b, b.Choose(ctx, found[0].Ref, step.Text))
	case step.Tool == "browser_type" && !signsIn(b.Last(), found[0].Locator):
		return asMismatch(b, b.Type(ctx, found[0].Ref, step.Text, step.Enter))
	}
	return mismatch("the next step would now be part of a sign-in")
}

// asMismatch makes a mismatch of an element that did not take its step, such as a list that has lost the option.
func asMismatch(b *drive.Browser, err error) error {
	select {
	case <-b.Done():
		return err
	default:
	}
	if _, refused := errors.AsType[*drive.Refusal](err); err == nil || refused {
		return err
	}
	return mismatch("%v", err)
}

// stopReplay drops a flow that the page no longer fits. A gate's refusal, a pause or a cancelled call says nothing about that.
func (s *session) stopReplay(ctx context.Context, c flowCall, r *replay, err error) (*sdk.CallToolResult, error) {
	if ctx.Err() != nil {
		_ = s.noteFlow(r.id, "halt", "Cancelled after %d step(s)", r.done) // The run may have ended with the call.
		return nil, err
	}
	cause := asProblem(err)
	switch cause.reason {
	case policy.ReasonFlowMismatch, policy.ReasonStaleReference, policy.ReasonAmbiguousElement, policy.ReasonBadRequest, policy.ReasonUnsupportedAction:
		c.interrupted = nil
		if err := s.drop(c.store, r.id, fmt.Sprintf("the page did not match after %d step(s)", r.done)); err != nil {
			return nil, err
		}
		err = problem{policy.ReasonFlowMismatch, "Go on from this page step by step, then call browser_remember with the same goal.", cmp.Or(cause.quoted, cause.ours)}.
			after("The flow was dropped after %d of %d step(s).", r.done, len(r.Steps))
	default:
		_ = s.noteFlow(r.id, "halt", "Halted after %d step(s): %s", r.done, cause.reason) // The refusal stands either way.
		err = cause.after("The replay halted after %d of %d step(s), and the flow is kept.", r.done, len(r.Steps))
	}
	s.noteRefusal(c.req, err)
	result := refused(err)
	page, unread := s.read(ctx, c.browser, r.describeSteps())
	if unread != nil {
		page = textResult(r.describeSteps() + "\nThe page could not be read.")
	}
	result.Content = append(result.Content, page.Content...)
	return result, nil
}

func (s *session) drop(store flow.Store, id, why string) error {
	if err := store.Forget(id); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return storeFailed(err)
	}
	return s.noteFlow(id, "drop", "Dropped: %s", why)
}

// describeSteps lists the steps that were made, with their values. The names in it came from a page.
func (r *replay) describeSteps() string {
	if r.done == 0 {
		return "No step was made."
	}
	lines := make([]string, r.done)
	for i, step := range r.Steps[:r.done] {
		what := quoted(locatorOf(step.Target).String(), maxShownValue)
		switch step.Tool {
		case "browser_open":
			what = quoted(step.URL, maxAddress)
		case "browser_type", "browser_choose":
			what += fmt.Sprintf(" %q", quoted(step.Text, maxShownValue))
		}
		if step.Enter {
			what += ", then Enter"
		}
		lines[i] = fmt.Sprintf("%d. %s %s", i+1, step.Tool, what)
	}
	return "Steps made:\n" + untrusted(strings.Join(lines, "\n"))
}
