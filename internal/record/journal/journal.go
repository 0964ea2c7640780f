// Package journal turns what the arbiter decides into lines of the record, metrics and notices, without passwords
// or what a person has typed. It decides nothing, but a line that cannot be written refuses what it was about.
package journal

import (
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/mask"
	"sallyport/internal/guard/typing"
	"sallyport/policy"
)

// The gate that a line is about.
const (
	layerNetwork = "network"
	layerCDP     = "cdp"
)

// Notices tells the person about refusals. It must not wait.
type Notices interface {
	Blocked(layer, what string, d policy.Decision)
	Failed(layer, what string, d policy.Decision)
	// SayOnce alone may wait, for a moment.
	SayOnce(format string, args ...any)
}

// Counters are the metrics of the run's policy.
type Counters interface {
	Blocked(layer string, reason policy.Reason)
	Request(allowed bool)
	RequestTook(time.Duration)
	Crashed(kind string)
	QuestionOpened()
	QuestionClosed(kind, outcome string)
	AnswerTook(time.Duration)
}

// Config is what a Journal needs.
type Config struct {
	Run       string
	Record    *audit.Writer
	Counters  Counters
	Notices   Notices
	Passwords *mask.Passwords
	Typing    *typing.Texts
	// InCharge names the person who has taken over, if one has.
	InCharge func() string
	// OwnTraffic, if set, recognises what Chromium requests for itself. That is refused and recorded,
	// and kept out of the agent's counters.
	OwnTraffic func(*url.URL, http.Header) bool
	// Asked, if set, is given the picture of each question that has one.
	Asked func(id string, png []byte)
}

// Journal keeps one run's account.
type Journal struct {
	config  Config
	allowed atomic.Int64
	flagged atomic.Bool
	typed   typedTexts
	keys    keyRuns
}

// New returns the journal of one run.
func New(c Config) *Journal {
	return &Journal{config: c, typed: typedTexts{live: func() bool { return c.InCharge() != "" }}}
}

// Masked is a text for the record or a log: without passwords, or what a person has typed.
func (j *Journal) Masked(text string) string { return j.typed.scrub(j.config.Passwords.Scrub(text)) }

// MaskedAddress is Masked for an address.
func (j *Journal) MaskedAddress(address string) string {
	return j.typed.scrub(j.config.Passwords.Address(address))
}

func (j *Journal) maskedEvent(e audit.Event) audit.Event {
	e.URL, e.Page, e.Message, e.Header = j.Masked(e.URL), j.Masked(e.Page), j.Masked(e.Message), e.Header.Clone()
	if len(j.typed.now()) > 0 && e.Detail != nil {
		e.Detail, _ = j.typed.detail(e.Detail).(map[string]any)
	}
	for _, values := range e.Header {
		for i, value := range values {
			values[i] = j.Masked(value)
		}
	}
	return e
}

// Record masks an event and adds it to the record.
func (j *Journal) Record(e audit.Event) error {
	_, err := j.config.Record.Record(j.maskedEvent(e))
	return err
}

// Add is Record for a line on which nothing depends. The writer itself accounts for any that it must turn away.
func (j *Journal) Add(e audit.Event) { _ = j.Record(e) }

// commit is Record that returns when the line is on disk.
func (j *Journal) commit(e audit.Event) error {
	_, err := j.config.Record.Commit(j.maskedEvent(e))
	return err
}

// block records, counts and announces a refusal.
func (j *Journal) block(e audit.Event, what string, d policy.Decision) {
	e.Verdict, e.Reason, e.Rule, e.Message, e.Write = "refused", string(d.Reason), d.Rule, d.Message, d.Write
	if e.Detail["operations"] != nil || !strings.Contains(d.Fix, "fields: {") { // Else it is a rule with values that the record may not keep.
		NoteFix(&e, j.Masked(d.Fix), j.Masked(d.Flag))
	}
	j.Add(e)
	j.config.Counters.Blocked(e.Layer, d.Reason)
	d.Message, d.Fix = j.typed.scrub(d.Message), j.typed.scrub(d.Fix)
	j.config.Notices.Blocked(e.Layer, j.Masked(what), d)
}

// NoteFix keeps with a refusal what its log line offers: what to do next, and the flag that would admit it.
func NoteFix(e *audit.Event, fix, flag string) {
	for key, text := range map[string]string{"fix": fix, "flag": flag} {
		if text == "" {
			continue
		}
		if e.Detail == nil {
			e.Detail = map[string]any{}
		}
		e.Detail[key] = text
	}
}
