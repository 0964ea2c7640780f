// Package waiting arranges how a write waits for its answer: with which others it shares a question, whether its tab waits too,
// and how the agent hears of a refusal. All of that rests on guesses, so none of it has a say in the answer.
package waiting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/guard/typing"
	"sallyport/internal/record/journal"
	"sallyport/policy"
	"sallyport/proxy"
)

const (
	// GatherFor is how long a question waits for writes that were made together with its first.
	GatherFor = 30 * time.Millisecond
	// ownGatherFor is longer, since a page that is being left takes its last writes back.
	ownGatherFor = 200 * time.Millisecond
	// answerWithin is how long a tab still waits for the site's answer to a write that was approved.
	answerWithin = 5 * time.Second
	// nextStepWithin is how long after that a write may be the same job's next step.
	nextStepWithin = 10 * time.Second
	maxKept        = 256 << 10 // bytes of a background write whose question outlives it
)

var tooManyHeld = arbiter.Refusal{
	Reason: policy.ReasonLimit, Write: true,
	Message: "The page has too many writes waiting for an answer, so this one was not held.",
	Fix:     "Answer their question for the rest of the run, or give them an allow rule.",
}

var allowed = policy.Decision{Verdict: policy.Allow}

// Writes is the waiting writes of one run. Set its fields before the first.
type Writes struct {
	Senders   *pagestate.Senders
	Typing    *typing.Texts
	Passwords *mask.Passwords
	Journal   *journal.Journal
	// Suggest gives the policy line that would let a write out.
	Suggest func([]policy.Operation) string
	// Submitted hears of a write of the agent's that a dry run refuses.
	Submitted func()
	// OfPress hears what became of the write of a press that was not asked about itself.
	OfPress func(dom.Reading, policy.Decision)

	lanes   lanes
	sockets sync.Map // the ids of the open WebSockets whose messages come to be decided
}

// Hooks returns what the arbiter must tell it, beside calling Begin.
func (ws *Writes) Hooks() arbiter.Guard {
	return arbiter.Guard{
		RefusedUnasked: ws.refusedUnasked, Decided: ws.decided, Ended: ws.ended, PressDecided: bannerForDryRun,
		Loaded: func(tab pagestate.Tab, _ string) { ws.Typing.Forget(tab) },
		Closed: func(_ approval.Question, _ approval.Outcome, answer approval.Answer) {
			ws.lanes.noteAnswer(answer.By != "" && answer.By != approval.Reviewer)
		},
	}
}

// Begin gives a write its lane. Those of one act share a question, and so do a page's own of one operation.
func (ws *Writes) Begin(ctx context.Context, r *arbiter.Request, secret, alone bool) (arbiter.Wait, *arbiter.Refusal) {
	from, typed := r.Sender(ctx), ws.Typing.In(r.Decoded.Payload)
	agents, leave := ws.lanes.enter(r, secret || ws.lanes.isAgents(from, r, typed.Waiting))
	if !agents {
		r.InBackground()
	}
	if leave == nil {
		return arbiter.Wait{}, &tooManyHeld
	}
	if from.Tab == nil && typed.Tab != nil {
		from = &pagestate.Mention{Tab: typed.Tab}
	}
	release, document := func(pagestate.Ending) {}, ""
	if agents && from.Tab != nil {
		release, document = from.Tab.Hold(), from.Tab.Document()
	}
	wait := arbiter.Wait{From: from, Background: !agents, Gather: func() { ws.gather(from, agents) }}
	if !agents {
		wait.Group = shapeOf(r) + r.Judged.Rule
	} else if !alone {
		wait.Group = fmt.Sprintf("%s %p", document, from.Act)
	}
	stop := ws.whileWanted(ctx, r, &wait)
	wait.Close = func() { stop(); leave() }
	wait.End = func(result approval.Result, d policy.Decision) (betterFix string) {
		switch {
		case d.Verdict == policy.Allow:
			ws.releaseOnAnswer(r, from, agents, release)
		case !agents:
			if result.Outcome == approval.StillOpen && ctx.Err() == nil {
				ws.lanes.noteSilence()
			}
			if d.Reason == policy.ReasonUnanswered {
				return ws.Passwords.Shown(ws.Suggest(r.Decoded.RuleOperations))
			}
		default:
			ending := ws.tell(r, from, d)
			if from.ByAgent || result.Outcome == approval.Withdrawn {
				ending.Seen = cmp.Or(result.At, time.Now())
			}
			release(ending)
		}
		return ""
	}
	return wait, nil
}

func (ws *Writes) gather(from *pagestate.Mention, agents bool) {
	if !agents {
		time.Sleep(ownGatherFor)
	} else if time.Sleep(GatherFor); from.Tab != nil {
		ws.Senders.AwaitSettled(context.Background(), from.Tab)
	}
}

// whileWanted lets a question outlast a page that gives up on its write. Nothing is sent on the page's behalf: an approval covers its retry.
func (ws *Writes) whileWanted(ctx context.Context, r *arbiter.Request, wait *arbiter.Wait) (stop func()) {
	if r.Method == payload.Message || wait.Background && r.Decoded.Memory() > maxKept {
		wait.Wanted, stop = context.WithCancel(ctx)
		return stop
	}
	var closed <-chan struct{}
	if wait.Background {
		wait.HoldEnds = time.After(ws.lanes.ownHold())
	} else if wait.From.Tab != nil {
		closed = wait.From.Tab.Closed()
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
	wait.Wanted, wait.Left = wanted, ctx.Done()
	return unwanted
}

// releaseOnAnswer keeps the tab waiting until the site has the write.
func (ws *Writes) releaseOnAnswer(r *arbiter.Request, from *pagestate.Mention, agents bool, release func(pagestate.Ending)) {
	done := sync.OnceFunc(func() {
		if agents && from.Tab != nil {
			ws.Senders.Extend(from.Tab, nextStepWithin)
		}
		release(pagestate.Ending{Decision: allowed})
	})
	late := time.AfterFunc(answerWithin, done)
	r.OnAnswer(func(*http.Response) { late.Stop(); done() })
}

func (ws *Writes) decided(r *arbiter.Request, d policy.Decision) {
	if d.Verdict != policy.Allow {
		return
	}
	if r.Header.Get("Upgrade") != "" && !d.Unjudged {
		ws.sockets.Store(r.ID, nil)
		ws.Senders.JudgedSockets.Add(1)
	}
	if r.Decoded != nil && r.Answered() {
		ws.Typing.Delivered(r.Decoded.Payload)
		ws.concludePress(r, d)
	}
}

func (ws *Writes) ended(id uint64) {
	if _, judged := ws.sockets.LoadAndDelete(id); judged {
		ws.Senders.JudgedSockets.Add(-1)
	}
}

func (ws *Writes) concludePress(r *arbiter.Request, d policy.Decision) {
	if r.From != nil && r.From.Commits() && r.From.Act.Pressed != nil {
		ws.OfPress(*r.From.Act.Pressed, d)
	}
}
