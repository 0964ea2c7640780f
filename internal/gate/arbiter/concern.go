package arbiter

import (
	"context"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// Concern is why a guard asks a person: data from some sources could go to a host.
// The answer goes to that guard alone, and can only lift the refusal that the guard would give.
type Concern struct {
	Host    string   // "" if it cannot be told, and then no answer can stand
	Sources []string // not empty
	Warning string
	// Offer is what an answer for the rest of the run would cover.
	Offer approval.Operation
	// Settle returns the index of the answer for Host that stands for this question too, or -1. It must not wait.
	Settle func([]HostAnswer) int
	// Detail is for the question's line in the record.
	Detail map[string]any
}

// HostAnswer is a standing answer to a Concern.
type HostAnswer struct {
	Approve bool
	Sources []string
}

// GuardQuestion is a guard's question about something that is no request, such as text that the agent types.
type GuardQuestion struct {
	Concern
	Key      string // equal for questions that one answer may stand for
	Describe func() approval.Question
	HoldEnds <-chan time.Time
}

// Ask puts a guard's question to a person, unless an answer stands.
func (a *Arbiter) Ask(ctx context.Context, g GuardQuestion) approval.Result {
	if result, answered := a.Answers.ofConcern(g.Concern); answered {
		return result
	}
	return a.await(ctx, approval.Commit{Fingerprint: "guard " + g.Key, HoldEnds: g.HoldEnds, Describe: func(id string) approval.Question {
		q := g.Describe()
		q.Kind, q.Warnings = approval.KindExfiltration, append(q.Warnings, g.Warning)
		a.Answers.offerConcern(id, &q, g.Concern)
		return q
	}})
}

// Ask puts a guard's question about a request to a person. It must have been decoded. why ends the summary, and tab may be nil.
func (r *Request) Ask(ctx context.Context, c Concern, why string, tab pagestate.Tab) approval.Result {
	a, w := r.original.arbiter, r.original.write
	result := a.Ask(ctx, GuardQuestion{Concern: c, Key: w.Fingerprint(), Describe: func() approval.Question {
		from := &pagestate.Mention{Tab: tab}
		q := a.describeWrite(w, from)
		if q.Summary += why; w.judged.Verdict == policy.Allow { // Its rule is not what asks.
			q.Rule = ""
		}
		q.PNG = takePicture(pictureOf(from, w))
		return q
	}})
	if result.ID != "" {
		r.original.answeredBy(result)
	}
	return result
}
