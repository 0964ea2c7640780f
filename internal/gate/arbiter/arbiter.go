// Package arbiter is the one place where a run's requests and attempts are decided, recorded and counted.
// It asks a person about commits, and issues the permits that let their writes out.
package arbiter

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/placeholders"
	"sallyport/policy"
)

const (
	layerNetwork = "network"
	layerCDP     = "cdp"
)

// Notices tells the person about refusals. It must not wait.
type Notices interface {
	Blocked(layer, what string, d policy.Decision)
	Failed(layer, what string, d policy.Decision)
	Planted(page, evidence string)
	// Say and SayOnce alone may wait, for a moment.
	Say(format string, args ...any)
	SayOnce(format string, args ...any)
}

// Counters are the metrics of the run's policy.
type Counters interface {
	Blocked(layer string, reason policy.Reason)
	Request(allowed bool)
	RequestTook(time.Duration)
	Crashed(kind string)
	Finding(kind, severity string)
	QuestionOpened()
	QuestionClosed(kind, outcome string)
	AnswerTook(time.Duration)
}

// Config is what an Arbiter needs.
type Config struct {
	Run      string
	Policy   *policy.Policy
	Record   *audit.Writer
	Counters Counters
	Notices  Notices
	// OwnTraffic recognises what Chromium requests for itself. That is refused and recorded,
	// and kept out of the agent's counters.
	OwnTraffic func(*url.URL, http.Header) bool
	// WriteOfPress, if set, hears what became of the write of a press that was not asked about itself.
	WriteOfPress func(dom.Reading, policy.Decision)
	// Pictures is a private folder for links to the pictures of open questions.
	Pictures string
	// Asked, if set, is given the picture of each question that has one.
	Asked func(id string, png []byte)
	// Credentials are the policy's secrets, from the vault.
	Credentials []placeholders.Credential
	// Hold, if set, is told when the agent's clock must stop and go on. It must not wait.
	Hold func(bool)
	// Unpaused, if set, waits while the run is paused or taken over.
	Unpaused func(context.Context)
}

// Arbiter serves both gates of one run.
type Arbiter struct {
	Config
	Queue *approval.Queue

	allowed       atomic.Int64
	filled        sync.Map // a *seal.Scrubber for each password that a page was given
	flagged       atomic.Bool
	toldOfCookies sync.Once
	pictures      sync.Map // the *os.File of each open question's picture, by id
	senders       pagestate.Senders
	typing        typing
	lanes         lanes
	standing      standingAnswers
	repeats       repeats
	persisted     persistedQueries
	sockets       sockets
	secrets       secrets
	sealing       sealing
	breaker       breaker
	earlier       earlierQuestions
	entrusted     entrusted
	findings      findings
	person        person

	mu        sync.Mutex
	permits   []*permit
	forms     []dom.FormState
	lastPress time.Time
}

// New returns the arbiter of one run. Close its Board before its record.
func New(c Config) *Arbiter {
	a := &Arbiter{Config: c}
	a.breaker.init()
	a.standing.init()
	a.person.begun = make(chan struct{})
	a.Queue = approval.NewQueue(c.Run, c.Policy.Commits.Timeout, discreetWitness{witness{a}})
	a.Queue.Standings, a.Queue.Annotate = settler{a}, func(q *approval.Question) {
		q.Findings = a.findings.next()
		a.compareWithEarlier(q)
	}
	return a
}

// Senders is where both gates speak of a request.
func (a *Arbiter) Senders() *pagestate.Senders { return &a.senders }

// Loaded ends a tab's permits.
func (a *Arbiter) Loaded(tab pagestate.Tab, url string) {
	a.visited(tab, url)
	a.sealing.leave(tab)
	a.shownToPerson(tab)
	a.typing.leave(tab)
	a.dropPermits(func(p *permit) bool { return p.tab == tab })
}

// Allowed is the number of requests let out so far.
func (a *Arbiter) Allowed() int { return int(a.allowed.Load()) }

var notRecorded = policy.Decision{
	Reason:  policy.ReasonNotRecorded,
	Message: "It could not be written to the audit record, so it was not let through.",
	Fix:     "Free space in the state folder, or mend its permissions.",
}

// block records, counts and announces a refusal.
func (a *Arbiter) block(e audit.Event, what string, d policy.Decision) {
	e.Verdict, e.Reason, e.Rule, e.Message, e.Write = "refused", string(d.Reason), d.Rule, d.Message, d.Write
	if e.Detail["operations"] != nil || !strings.Contains(d.Fix, "fields: {") { // Else it is a rule with values that the record may not keep.
		e.NoteFix(a.secrets.unspoken(d.Fix), a.secrets.unspoken(d.Flag))
	}
	a.record(e)
	a.Counters.Blocked(e.Layer, d.Reason)
	d.Message, d.Fix = a.secrets.typed.scrub(d.Message), a.secrets.typed.scrub(d.Fix)
	a.Notices.Blocked(e.Layer, a.secrets.unspoken(what), d)
}

// record is for lines on which nothing depends. The writer itself accounts for any that it must turn away.
func (a *Arbiter) record(e audit.Event) { _, _ = a.Record.Record(a.secrets.scrubbed(e)) }
