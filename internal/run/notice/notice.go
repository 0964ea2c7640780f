// Package notice tells the person at the terminal, or a log, what was blocked and what would admit it.
package notice

import (
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"sync"

	"sallyport/audit/redact"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const (
	prefix   = "sallyport: "
	maxKinds = 100  // kinds of block that are printed //limit:logged-kinds
	maxSaid  = 500  // distinct things that are said once
	maxWhat  = 160  // runes of what was blocked
	maxText  = 400  // runes of a reason or a fix
	maxLine  = 2000 // runes of any line
)

var hostInURL = regexp.MustCompile(`://(?:[^/?#\s]*@)?([^/?#\s]*)`)

// A kind of block is printed once. Its subject is a host, or else a method.
type kind struct {
	layer, subject string
	reason         policy.Reason
}

// A Printer writes Sallyport's own messages, each line behind "sallyport: ". It is safe for concurrent use.
type Printer struct {
	out         *output
	structured  bool // out belongs to a Log
	run, policy string

	mu       sync.Mutex
	seen     map[kind]bool
	said     map[string]bool
	overflow bool // there were more than maxKinds
	tally    tally
}

// New returns a Printer that writes to w, from one goroutine at a time. If w is a [Log], each message
// keeps its level and fields.
func New(w io.Writer) *Printer {
	if log, ok := w.(*Log); ok {
		return &Printer{out: &log.out, structured: true, seen: map[kind]bool{}}
	}
	// There is nowhere else to report a broken stderr.
	write := func(m message) { _, _ = io.WriteString(w, m.text()) }
	return &Printer{out: &output{write: write, limit: maxQueued}, seen: map[kind]bool{}}
}

// About returns a Printer to the same place, with counts of its own, whose messages name a run and a
// policy in a Log. Either may be empty.
func (p *Printer) About(run, policy string) *Printer {
	return &Printer{out: p.out, structured: p.structured, run: run, policy: policy, seen: map[kind]bool{}}
}

// Blocked counts a refusal, and prints it if it is the first of its kind. what is a URL, a method and a
// URL, or a CDP method. Blocked never waits for the writer, so a gate may call it.
func (p *Printer) Blocked(layer, what string, d policy.Decision) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tally.add(d)
	p.sayOnce("blocked", layer, what, d)
}

// Failed is Blocked for a request that was allowed, and that its site did not answer. It is not counted.
func (p *Printer) Failed(layer, what string, d policy.Decision) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sayOnce("could not fetch", layer, what, d)
}

func (p *Printer) sayOnce(verb, layer, what string, d policy.Decision) {
	what = redact.Text(what)
	k := kind{layer: layer, reason: d.Reason, subject: subject(what)}
	if d.Reason == policy.ReasonUpstream {
		k.subject += d.Fix // A host can fail in several ways.
	}
	switch {
	case p.seen[k] || p.overflow:
	case len(p.seen) == maxKinds:
		p.overflow = true
		p.send(slog.LevelWarn, fmt.Sprintf("more than %d kinds of block; the rest are only counted and recorded", maxKinds))
	default:
		p.seen[k] = true
		m := p.message(slog.LevelWarn, describe(verb, what, d))
		m.layer, m.reason = layer, string(d.Reason)
		p.out.send(m)
	}
}

// Say prints a message, and waits a bounded time for it and all before it to be written. Each of its lines
// gets the prefix and is made safe for a terminal; pass untrusted text through plaintext.Line first, so
// that it cannot start a line.
func (p *Printer) Say(format string, args ...any) {
	p.send(slog.LevelInfo, split(fmt.Sprintf(format, args...))...)
	p.Flush()
}

// SayOnce is Say for a message that is not worth repeating.
func (p *Printer) SayOnce(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); p.FirstTime(text) {
		p.Say("%s", text)
	}
}

// FirstTime is true once for each subject, and never after 500 of them.
func (p *Printer) FirstTime(subject string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.said[subject] || len(p.said) == maxSaid {
		return false
	}
	if p.said == nil {
		p.said = map[string]bool{}
	}
	p.said[subject] = true
	return true
}

// Warn is Say for a failure, which a Log ranks as an error.
func (p *Printer) Warn(format string, args ...any) {
	p.send(slog.LevelError, split(fmt.Sprintf(format, args...))...)
	p.Flush()
}

// Event notes a step in the life of a service or a run. Only a Log gets it, and it never waits.
func (p *Printer) Event(format string, args ...any) {
	if p.structured {
		p.send(slog.LevelInfo, split(fmt.Sprintf(format, args...))...)
	}
}

// Summary prints the run's counts and what would admit its blocks, and waits as Say does.
func (p *Printer) Summary(run string, allowed int) {
	p.mu.Lock()
	p.send(slog.LevelInfo, p.tally.summary(run, allowed)...)
	p.mu.Unlock()
	p.Flush()
}

// Flush waits a bounded time for all messages to be written.
func (p *Printer) Flush() { p.out.wait() }

func (p *Printer) send(level slog.Level, lines ...string) { p.out.send(p.message(level, lines)) }

func (p *Printer) message(level slog.Level, lines []string) message {
	m := newMessage(level, lines...)
	m.run, m.policy = p.run, p.policy
	return m
}

func subject(what string) string {
	if match := hostInURL.FindStringSubmatch(what); match != nil {
		what = strings.ToLower(match[1])
	}
	return plaintext.Line(what, maxText)
}

func describe(verb, what string, d policy.Decision) []string {
	first := fmt.Sprintf("%s %s (%s)", verb, plaintext.Line(what, maxWhat), d.Reason)
	if d.Message != "" {
		first += ": " + plaintext.Line(redact.Text(d.Message), maxText)
	}
	remedy := RemedyOf(plaintext.Line(redact.Text(d.Fix), maxText), d.Flag)
	fix := remedy.Advice
	if remedy.Line != "" {
		fix = "in the policy, " + remedy.Line
	}
	if remedy.Flag != "" && fix != "" {
		fix = remedy.Flag + "  or, " + fix
	} else if remedy.Flag != "" {
		fix = remedy.Flag
	}
	if fix == "" {
		return []string{first}
	}
	return []string{first, "  fix: " + fix}
}

// FirstTimes lists, safe to print, those names for which FirstTime holds.
func (p *Printer) FirstTimes(names []string) string {
	var fresh []string
	for _, name := range names {
		if p.FirstTime(name) {
			fresh = append(fresh, plaintext.Line(name, 80))
		}
	}
	return strings.Join(fresh, " ")
}
