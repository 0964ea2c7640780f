package arbiter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
	"sallyport/proxy"
)

const (
	// gatherFor is how long a question waits for writes that were made together with its first.
	gatherFor = 30 * time.Millisecond
	// ownGatherFor is longer, since a page that is being left takes its last writes back.
	ownGatherFor = 200 * time.Millisecond
	// answerWithin is how long a tab still waits for the site's answer to a write that was approved.
	answerWithin = 5 * time.Second
	// nextStepWithin is how long after that a write may be the same job's next step.
	nextStepWithin = 10 * time.Second
	maxKept        = 256 << 10 // bytes of a background write whose question outlives it
)

var tooManyHeld = policy.Decision{
	Reason: policy.ReasonLimit, Write: true,
	Message: "The page has too many writes waiting for an answer, so this one was not held.",
	Fix:     "Answer their question for the rest of the run, or give them an allow rule.",
}

// hold asks a person about a decoded write. asSignIn, if set, makes it a question of its own about a secret.
func (a *Arbiter) hold(ctx context.Context, r *outgoing, asSignIn func(approval.Question) approval.Question) policy.Decision {
	w, from, typed := r.write, a.sender(ctx, r), a.typing.in(r.write.Payload)
	agents, leave := a.lanes.enter(w, asSignIn != nil || a.lanes.isAgents(from, w, typed.waiting))
	if !agents {
		r.InBackground()
	}
	if leave == nil {
		return tooManyHeld
	}
	defer leave()
	if from.Tab == nil && typed.tab != nil {
		from = &pagestate.Mention{Tab: typed.tab}
	}
	release := func(pagestate.Ending) {}
	if agents && from.Tab != nil {
		release = from.Tab.Hold()
	}
	c := a.commitOf(r, from, agents, asSignIn)
	waiting, stop := a.whileWanted(ctx, r, from, &c)
	defer stop()
	result := a.await(waiting, c)
	if asSignIn == nil && result.Outcome == approval.Joined { // A standing approval covers a twin as well.
		if standing, covered := a.standing.of(w); covered {
			result = standing
		}
	}
	d := a.concludeWrite(ctx, r, result)
	switch {
	case d.Verdict == policy.Allow:
		a.releaseOnAnswer(r, from, agents, release)
	case !agents:
		if result.Outcome == approval.StillOpen && ctx.Err() == nil {
			a.lanes.noteSilence()
		}
		if d.Reason == policy.ReasonUnanswered {
			d.Fix = a.shown(policy.Suggest(w.operations))
		}
	default:
		ending := a.tell(r, from, d)
		if from.ByAgent || result.Outcome == approval.Withdrawn {
			ending.Seen = cmp.Or(result.At, time.Now())
		}
		release(ending)
	}
	return d
}

// commitOf is a write as the board takes it. Those of one act share a question, and so do a page's own of one operation.
func (a *Arbiter) commitOf(r *outgoing, from *pagestate.Mention, agents bool, asSignIn func(approval.Question) approval.Question) approval.Commit {
	w := r.write
	alone := asSignIn != nil || signsIn(from)
	c := approval.Commit{
		Fingerprint: fmt.Sprint(asSignIn != nil, w.Fingerprint(), w.asked.Rule), Background: !agents, Placed: r.from.Settle,
		Describe: func(id string) approval.Question {
			q := a.describeWrite(w, from)
			if r.FromAgent {
				q.Warnings = append(q.Warnings, sentByAgent)
			}
			if asSignIn != nil {
				q = asSignIn(q)
			} else if !alone {
				a.offerStanding(id, &q, w)
			}
			return a.withPicture(q, id, pictureOf(from, w))
		},
		Extend: func(q *approval.Question) {
			a.addWrite(q, w, from)
			a.offerStanding(q.ID, q, w)
		},
		Gather: func() { a.gather(from, agents) },
	}
	if from.Tab != nil {
		c.Scope = from.Tab.Document()
	}
	if r.Method == payload.Message { // Two equal messages are two, and no page sends one again by mistake.
		c.Fingerprint += fmt.Sprint(r.ID)
	}
	switch {
	case alone && agents:
	case agents:
		c.Group = fmt.Sprintf("%s %p", c.Scope, from.Act)
	default:
		c.Group = w.shape() + w.asked.Rule
	}
	return c
}

func (a *Arbiter) gather(from *pagestate.Mention, agents bool) {
	if !agents {
		time.Sleep(ownGatherFor)
	} else if time.Sleep(gatherFor); from.Tab != nil {
		a.senders.AwaitSettled(context.Background(), from.Tab)
	}
}

func pictureOf(from *pagestate.Mention, w *write) func(context.Context) []byte {
	switch {
	case from.Tab == nil:
		return nil
	case from.Act != nil && from.Act.Picture != nil && !navigates(w.Header): // A tab that is leaving its page finds no control.
		return from.Act.Picture
	}
	return from.Tab.Picture
}

// whileWanted lets a question outlast a page that gives up on its write. Nothing is sent on the page's behalf: an approval covers its retry.
func (a *Arbiter) whileWanted(ctx context.Context, r *outgoing, from *pagestate.Mention, c *approval.Commit) (context.Context, func()) {
	if r.Method == payload.Message {
		return context.WithCancel(ctx)
	}
	if c.Background {
		c.Impatient = time.After(a.lanes.patience())
		if r.write.Memory() > maxKept {
			c.Impatient = nil
			return context.WithCancel(ctx)
		}
	}
	c.Left = ctx.Done()
	var closed <-chan struct{}
	if from.Tab != nil && !c.Background {
		closed = from.Tab.Closed()
	}
	wanted, unwanted := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		defer unwanted()
		if !errors.Is(context.Cause(ctx), proxy.ErrRevoked) {
			select {
			case <-closed:
			case <-wanted.Done():
			}
		}
	})
	return wanted, unwanted
}

// releaseOnAnswer keeps the tab waiting until the site has the write.
func (a *Arbiter) releaseOnAnswer(r *outgoing, from *pagestate.Mention, agents bool, release func(pagestate.Ending)) {
	done := sync.OnceFunc(func() {
		if agents && from.Tab != nil {
			a.senders.Extend(from.Tab, nextStepWithin)
		}
		release(pagestate.Ending{Decision: allowed})
	})
	late := time.AfterFunc(answerWithin, done)
	r.OnAnswer(func(*http.Response) { late.Stop(); done() })
}

// tell makes a refusal known in the page, and returns what the tab's next command says of it.
func (a *Arbiter) tell(r *outgoing, from *pagestate.Mention, d policy.Decision) pagestate.Ending {
	page := navigates(r.Header)
	keeps := page && from.Act != nil && from.Act.Pressed != nil && from.Act.Waits
	switch {
	case d.Reason == policy.ReasonDuplicateWrite || page && !keeps: // Its twin has left, or the block page says why.
		return pagestate.Ending{Decision: allowed}
	case keeps:
		r.KeepPage()
	case from.Tab != nil:
		from.Tab.Banner(fmt.Sprintf("Sallyport refused a write (%s): %s", d.Reason, d.Message))
	}
	return a.ending(r, d)
}

func (a *Arbiter) ending(r *outgoing, d policy.Decision) pagestate.Ending {
	d.Verdict, d.Message = policy.Refuse, fmt.Sprintf("%s The write was %s %s.", d.Message, r.Method, plaintext.Line(a.addressOf(r.URL), maxShownName))
	id := r.ID
	a.concludePress(r, d)
	return pagestate.Ending{Decision: d, Told: func() {
		a.record(audit.Event{Type: "told", Layer: layerCDP, Detail: map[string]any{"request": id}})
	}}
}
