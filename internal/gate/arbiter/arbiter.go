// Package arbiter is the one place where a run's requests and presses are decided.
//
// Start with decide.go: it lists every way in which a request can be let out. press.go does the same for a press,
// which can earn its write a permit. guard.go has all that code outside the core can do about either.
package arbiter

import (
	"context"
	"net/url"
	"time"

	"sallyport/cdpgate"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
	"sallyport/proxy"
)

// Config is what an Arbiter needs.
type Config struct {
	Run         string
	Policy      *policy.Policy
	Passwords   *mask.Passwords
	Journal     Journal
	Senders     Senders
	Waits       Waits
	Credentials Credentials
	// IsTyped recognises a value that was typed, which a standing answer leaves free. HoldsTyped labels one with typed text in it.
	IsTyped, HoldsTyped func(value string) bool
	// HoldFor says how long a press may wait, for a client that gives up after some time and whose clock cannot be stopped.
	HoldFor func(waits time.Duration) time.Duration
	// Holding, if set, is told when the agent's clock must stop and go on. It must not wait.
	Holding func(bool)
}

// Senders says what the browser knows of where a request came from.
type Senders interface {
	// Find is for a write, and never returns nil.
	Find(ctx context.Context, method, address string, page bool) *pagestate.Mention
	// FindFirst is for a read, and waits only while that could be the work of a press which commits.
	FindFirst(ctx context.Context, method, address string, page bool) *pagestate.Mention
}

// Journal records, counts and announces what the arbiter decides. An error in recording an Allow turns it into a refusal.
type Journal interface {
	// Request returns when the line of an allowed write is on disk. It may call chained once that line has its place.
	Request(r *Request, d policy.Decision, chained func()) error
	// Press is given the press as a question would show it, and the id of the one that did, if any.
	Press(p pagestate.Press, shown approval.Question, question string, d policy.Decision) error
	Attempt(cdpgate.Attempt, policy.Decision) error
	SecretUsed(*Request, Secret) error
	// Opened is given what a standing answer to the question would cover.
	Opened(q approval.Question, operations []policy.Operation, c Concern) error
	Closed(approval.Question, approval.Outcome, approval.Answer) error
	StandingEnded(ended approval.Standing, by, replacedBy string) error

	Redirected(r *Request, to string)
	Finished(id uint64, method string, address *url.URL, o proxy.Outcome)
	FetchesIssuer(host string, from *url.URL) error
}

// Arbiter serves both gates of one run.
type Arbiter struct {
	Queue   *approval.Queue
	Answers *StandingAnswers

	config  Config
	guards  []Guard
	permits permits
	// secretForms are the permits of forms that take a secret, which cover nothing else.
	secretForms permits
	repeats     repeats
	sockets     sockets
	person      person
}

// New returns the arbiter of one run. Close its Queue before its record.
func New(c Config) *Arbiter {
	c.Policy = new(*c.Policy) // Guards read the caller's.
	a := &Arbiter{config: c, person: person{begun: make(chan struct{})}}
	a.Queue = approval.NewQueue(c.Run, c.Policy.Commits.Timeout, questionEvents{a})
	a.Answers = newStandingAnswers(a.Queue, c)
	a.Queue.Standings, a.Queue.Annotate = settler{a.Answers}, a.label
	return a
}

// Add puts guards to work, in their order. Call it before the first request.
func (a *Arbiter) Add(guards ...Guard) { a.guards = append(a.guards, guards...) }

// Loaded says that a tab shows a new document, which ends its permits.
func (a *Arbiter) Loaded(tab pagestate.Tab, url string) {
	a.person.noteLoaded(tab)
	a.dropPermits(func(p *permit) bool { return p.tab == tab })
	for _, g := range a.guards {
		if g.Loaded != nil {
			g.Loaded(tab, url)
		}
	}
}

func (a *Arbiter) dropPermits(drop func(*permit) bool) {
	a.permits.drop(drop)
	a.secretForms.drop(drop)
}

// NotRecorded is the refusal of whatever the record could not take.
func NotRecorded() Refusal {
	return Refusal{
		Reason:  policy.ReasonNotRecorded,
		Message: "It could not be written to the audit record, so it was not let through.",
		Fix:     "Free space in the state folder, or mend its permissions.",
	}
}

// recorded returns an Allow only if record has taken it. Anything else is recorded, and returned, as a refusal.
func recorded(d policy.Decision, record func(policy.Decision) error) policy.Decision {
	if d.Verdict == policy.Allow {
		if record(d) == nil {
			return d
		}
		write := d.Write
		d = NotRecorded().Decision()
		d.Write = write
	}
	d.Verdict = policy.Refuse
	_ = record(d) // It is refused either way.
	return d
}
