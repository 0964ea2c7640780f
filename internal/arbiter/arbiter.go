// Package arbiter is the one place where a run's requests and attempts are decided, recorded and counted.
package arbiter

import (
	"net/http"
	"net/url"
	"sync/atomic"

	"sallyport/audit"
	"sallyport/policy"
)

const (
	layerNetwork = "network"
	layerCDP     = "cdp"
)

// Notices tells the person about refusals. It must not wait.
type Notices interface {
	Blocked(layer, what string, d policy.Decision)
}

// Counters are the metrics of the run's policy.
type Counters interface {
	Blocked(layer string, reason policy.Reason)
	Request(allowed bool)
}

// Config is what an Arbiter needs.
type Config struct {
	Policy   *policy.Policy
	Record   *audit.Writer
	Counters Counters
	Notices  Notices
	// OwnTraffic recognises what Chromium requests for itself. That is refused and recorded,
	// and kept out of the agent's counters.
	OwnTraffic func(*url.URL, http.Header) bool
}

// Arbiter serves both gates of one run.
type Arbiter struct {
	Config
	allowed atomic.Int64
}

// New returns the arbiter of one run.
func New(c Config) *Arbiter { return &Arbiter{Config: c} }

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
	a.record(e)
	a.Counters.Blocked(e.Layer, d.Reason)
	a.Notices.Blocked(e.Layer, what, d)
}

// record is for lines on which nothing depends. The writer itself accounts for any that it must turn away.
func (a *Arbiter) record(e audit.Event) { _, _ = a.Record.Record(e) }
