package arbiter

import (
	"context"
	"fmt"
	"sync"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

// hold asks a person about a decoded write. With a secret, the question is the write's own and names that secret.
func (a *Arbiter) hold(ctx context.Context, r *outgoing, secret *Secret) *policy.Decision {
	w, from := r.write, r.sender(ctx)
	alone := secret != nil || signsIn(from)
	wait, refusal := a.config.Waits.Begin(ctx, r.copy(), secret != nil, alone)
	if refusal != nil {
		return new(refusal.Decision())
	}
	defer wait.Close()
	picture := sync.OnceValue(func() []byte { return takePicture(pictureOf(wait.From, w)) })
	c := approval.Commit{
		Fingerprint: fmt.Sprint(secret != nil, w.Fingerprint(), w.judged.Rule), Placed: from.Settle,
		Background: wait.Background, Gather: wait.Gather, HoldEnds: wait.HoldEnds, Left: wait.Left,
		Describe: func(id string) approval.Question {
			q := a.describeWrite(w, wait.From)
			if r.FromAgent {
				q.Warnings = append(q.Warnings, "The agent's own program sends this, with the browser's login.")
			}
			if secret != nil {
				a.describeSecret(&q, *secret)
			} else if !alone {
				a.Answers.offerWrite(id, &q, w)
			}
			q.PNG = picture()
			return q
		},
		Extend: func(q *approval.Question) {
			a.addWrite(q, w, wait.From)
			a.Answers.offerWrite(q.ID, q, w)
		},
	}
	if wait.Gather != nil && !wait.Background && !alone { // The picture takes as long as the gathering.
		c.Gather = func() { go picture(); wait.Gather() }
	}
	if secret == nil {
		c.Group = wait.Group
	}
	if wait.From.Tab != nil {
		c.Scope = wait.From.Tab.Document()
	}
	if r.Method == payload.Message { // Two equal messages are two, and no page sends one again by mistake.
		c.Fingerprint += fmt.Sprint(r.ID)
	}
	result := a.await(wait.Wanted, c)
	if secret == nil && result.Outcome == approval.Joined { // A standing approval covers a twin as well.
		if standing, covered := a.Answers.of(w); covered {
			result = standing
		}
	}
	d := a.followAnswer(ctx, r, result)
	if fix := wait.End(result, *d); fix != "" {
		d.Fix = fix
	}
	return d
}

// await asks a question that the next take-over withdraws. No answer from before a take-over stands after it.
func (a *Arbiter) await(ctx context.Context, c approval.Commit) approval.Result {
	takeovers, begun := a.person.next()
	c.Fingerprint, c.Superseded = fmt.Sprint(takeovers, " ", c.Fingerprint), begun
	result := a.Queue.Await(ctx, c)
	select {
	case <-begun:
		return approval.Result{Outcome: approval.Withdrawn, ID: result.ID}
	default:
		return result
	}
}

// questionEvents passes the queue's news on to the journal, the standing answers and the guards.
type questionEvents struct{ *Arbiter }

func (a questionEvents) Holding(held bool) {
	if a.config.Holding != nil {
		a.config.Holding(held)
	}
}

func (a questionEvents) Opened(q approval.Question) error {
	operations, concern := a.Answers.askedIn(q.ID)
	err := a.config.Journal.Opened(cloneQuestion(q), cloneOperations(operations), concern)
	if err != nil {
		a.forget(q, approval.Withdrawn, approval.Answer{})
	}
	return err
}

func (a questionEvents) Closed(q approval.Question, outcome approval.Outcome, answer approval.Answer) error {
	err := a.config.Journal.Closed(q, outcome, answer)
	if err != nil && outcome == approval.Approved {
		outcome = approval.Withdrawn
	}
	a.forget(q, outcome, answer)
	return err
}

func (a questionEvents) forget(q approval.Question, outcome approval.Outcome, answer approval.Answer) {
	for _, g := range a.guards {
		if g.Closed != nil {
			g.Closed(q, outcome, answer)
		}
	}
	a.Answers.extend(q.ID, outcome, answer)
}
