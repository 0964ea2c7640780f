// Package guard puts together one run's arbiter and the features around it. None of those is core:
// each has its own state, and through arbiter.Guard it can only watch, label, ask or refuse.
package guard

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/budget"
	"sallyport/internal/guard/credentials"
	"sallyport/internal/guard/exfiltration"
	"sallyport/internal/guard/placeholders"
	"sallyport/internal/guard/typing"
	"sallyport/internal/guard/waiting"
	"sallyport/internal/record/journal"
	"sallyport/policy"
)

// Notices tells the person what happens. It must not wait.
type Notices interface {
	journal.Notices
	Injection(page, evidence string)
	// Say may wait, for a moment.
	Say(format string, args ...any)
}

// Counters are the metrics of the run's policy.
type Counters interface {
	journal.Counters
	Finding(kind, severity string)
}

// Config is what a Set needs.
type Config struct {
	Run      string
	Policy   *policy.Policy
	Record   *audit.Writer
	Counters Counters
	Notices  Notices
	// Credentials are the policy's secrets, from the vault.
	Credentials []placeholders.Credential
	// Ledger is the folder in which runs count their policy's retries together.
	Ledger string
	// Pictures, if set, is a private folder for links to the pictures of open questions.
	Pictures string
	// OwnTraffic and Asked are as for the journal, and Hold as Holding for the arbiter.
	OwnTraffic func(*url.URL, http.Header) bool
	Asked      func(id string, png []byte)
	Hold       func(bool)
	// Unpaused, if set, waits while the run is paused or taken over.
	Unpaused func(context.Context)
}

// Set is a run's arbiter with its guards. Close the arbiter's Queue before the record.
type Set struct {
	// Policy is the guards' copy of the run's. No verdict of the arbiter's comes from it.
	Policy       *policy.Policy
	Arbiter      *arbiter.Arbiter
	Journal      *journal.Journal
	Senders      *pagestate.Senders
	Budget       *budget.Guard
	Credentials  *credentials.Guard
	Attempts     Attempts
	Presses      Presses
	Exfiltration Exfiltration
	Findings     *Findings
	Pages        *Pages
	Takeover     Takeover
}

// New returns the set of one run.
func New(c Config) *Set {
	c.Policy = new(*c.Policy)
	s, passwords, typed := &Set{Policy: c.Policy, Senders: &pagestate.Senders{}}, &mask.Passwords{}, &typing.Texts{}
	inCharge := func() string { return s.Arbiter.InCharge() }
	s.Journal = journal.New(journal.Config{
		Run: c.Run, Record: c.Record, Counters: c.Counters, Notices: c.Notices, Passwords: passwords, Typing: typed,
		InCharge: inCharge, OwnTraffic: c.OwnTraffic, Asked: c.Asked,
	})
	s.Budget = budget.New(c.Policy, s.Journal, c.Ledger)
	s.Pages = &Pages{typed: typed, passwords: passwords, journal: s.Journal, inCharge: inCharge}
	s.Credentials = credentials.New(c.Credentials, s.Pages.Forms)
	waits := &waiting.Writes{
		Senders: s.Senders, Typing: typed, Passwords: passwords, Journal: s.Journal, Suggest: c.Policy.Suggest,
		Submitted: s.Pages.Pressed, OfPress: s.Budget.WriteOfPress,
	}
	s.Arbiter = arbiter.New(arbiter.Config{
		Run: c.Run, Policy: c.Policy, Passwords: passwords, Journal: s.Journal, Senders: s.Senders, Waits: waits, Credentials: s.Credentials,
		IsTyped:    func(value string) bool { return typed.Is(value) || s.Journal.Masked(value) != value },
		HoldsTyped: typed.Holds, HoldFor: func(waits time.Duration) time.Duration { return c.Policy.Commits.HoldFor(waits) }, Holding: c.Hold,
	})
	crossings := exfiltration.New(exfiltration.Config{
		Policy: c.Policy, Arbiter: s.Arbiter, Answers: s.Arbiter.Answers.ForHost, Journal: s.Journal, Passwords: passwords,
	})
	s.Attempts, s.Presses = Attempts{s.Journal, s.Arbiter}, Presses{s.Arbiter, s.Senders}
	s.Exfiltration = Exfiltration{crossings, s.Budget}
	s.Findings = &Findings{policy: c.Policy, journal: s.Journal, counters: c.Counters, notices: c.Notices, alarm: crossings.Alarm}
	s.Takeover = Takeover{s.Arbiter, s.Journal, s.Credentials, crossings}
	s.Arbiter.Add(
		s.Budget.Hooks(),
		(&agentRequests{unpaused: c.Unpaused, journal: s.Journal, notices: c.Notices, exfiltration: crossings}).hooks(),
		s.Credentials.Hooks(),
		(&persistedQueries{}).hooks(),
		crossings.Hooks(),
		waits.Hooks(),
		arbiter.Guard{Submitted: s.Pages.Pressed},
		arbiter.Guard{Label: func(_ approval.Question, l *arbiter.Labels) { l.Findings = s.Findings.next() }},
		(&earlierQuestions{masked: s.Journal.Masked}).hooks(),
		(&pictureLinks{folder: c.Pictures}).hooks(),
	)
	return s
}
