package arbiter_test

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/guard/waiting"
	"sallyport/internal/testenv/guardtest"
	"sallyport/policy"
)

// A guess is one thing that a clock, a stack trace or a word list tells the arbiter. Here each is drawn at random,
// whatever the page really did: what the control is named, who sent a write and when, and what was typed.
type guess struct {
	Move                                                   string
	Commit, Form, Listened, SignIn, Step, Unprompted, Busy bool
	Script, Mentioned, Approve, Stands                     bool
	Method, Mode, Name, Value                              string
	Wait                                                   time.Duration
}

var anyGuess = rapid.Custom(func(t *rapid.T) guess {
	flag := func() bool { return rapid.Bool().Draw(t, "flag") }
	word := func(words ...string) string { return rapid.SampledFrom(words).Draw(t, "word") }
	return guess{
		word("write", "write", "write", "answer", "answer", "press", "press and send", "type", "load", "wait"),
		flag(), flag(), flag(), flag(), flag(), flag(), flag(), flag(), flag(), flag(), flag(),
		word("POST", "POST", "DELETE", payload.Message), word("cors", "no-cors", "navigate"),
		// Names and values that the lists take for a function, for data, or for neither.
		word("action", "title", "was"), word("list", "drop", "7"),
		rapid.SampledFrom([]time.Duration{time.Millisecond, pagestate.ActWindow, arbiter.PermitLasts, waiting.OwnHold, waiting.RecursFor}).Draw(t, "wait"),
	}
})

// observer knows only what the questions showed, and what came of each write.
type observer struct {
	guardtest.Rig
	t        *testing.T
	recorder approval.Recorder
	tab      *guardtest.Tab
	waits    sync.WaitGroup

	mu                sync.Mutex
	approved          map[string]int // writes that were shown and approved, and have not left
	standing          []approval.Operation
	shown, operations map[string]bool
	sent              uint64
	left, refused     int
}

func (o *observer) Holding(bool) {}

func (o *observer) Closed(q approval.Question, outcome approval.Outcome, answer approval.Answer) error {
	o.mu.Lock()
	if outcome == approval.Approved && answer.Standing == "" {
		for _, w := range writesIn(q) {
			o.approved[w]++
		}
		if answer.Endpoint {
			o.standing = append(o.standing, q.Operations...)
		}
	}
	o.mu.Unlock()
	return o.recorder.Closed(q, outcome, answer)
}

func (o *observer) Opened(q approval.Question) error {
	o.mu.Lock()
	for _, w := range writesIn(q) {
		o.shown[w] = true
	}
	for _, operation := range q.Operations {
		o.operations[operation.Name] = true
	}
	o.mu.Unlock()
	return o.recorder.Opened(q)
}

// writesIn spells each write of a question as "METHOD name=value".
func writesIn(q approval.Question) (writes []string) {
	held := q.Held
	if held == nil && q.Request != nil {
		held = []approval.Request{*q.Request}
	}
	fields := slices.DeleteFunc(slices.Clone(q.Fields), func(f approval.Field) bool { return f.Heads })
	for i, r := range held {
		writes = append(writes, fmt.Sprintf("%s %s=%s", r.Method, fields[i].Name, fields[i].Value))
	}
	return writes
}

func (o *observer) press(g guess) {
	read := dom.Reading{
		URL: o.tab.URL(), Listened: g.Listened, Fields: []dom.Field{{Name: g.Name, Value: g.Value, Values: []string{g.Value}}},
		Control: dom.Control{Role: "button", Name: g.Value, Commit: g.Commit, SignIn: g.SignIn, Step: g.Step},
	}
	if g.Form {
		read.Form = &dom.Form{Action: "https://app.test/a", Method: "POST", Entries: []dom.Entry{{Name: g.Name, Value: g.Value}}}
	}
	o.waits.Go(func() {
		decision := o.DecidePress(o.t.Context(), pagestate.Press{Reading: read, Tab: o.tab, ClockPausable: true, Unprompted: g.Unprompted})
		if decision.Verdict == policy.Allow {
			o.Senders.Begin(&pagestate.Act{Tab: o.tab, Pressed: &read, Commits: decision.Unasked, Waits: g.Busy})
			if g.Move == "press and send" {
				o.write(g)
			}
		}
	})
}

func (o *observer) write(g guess) {
	r := guardtest.FormPost("https://app.test/a", url.Values{g.Name: {g.Value}}.Encode(), "Sec-Fetch-Mode", g.Mode)
	if r.Method = g.Method; g.Method == payload.Message {
		r.Body = fmt.Appendf(nil, `{%q:%q}`, g.Name, g.Value)
		r.Header.Del("Content-Type")
	}
	if g.Mentioned {
		o.Senders.Mention(&pagestate.Mention{Tab: o.tab, Script: g.Script, ByAgent: g.Script && g.Step}, r.Method, r.URL.String(), "Fetch", g.Busy)
	}
	o.mu.Lock()
	o.sent++
	r.ID = o.sent
	o.mu.Unlock()
	d := o.Decide(o.t.Context(), r)

	o.mu.Lock()
	defer o.mu.Unlock()
	spelled, operation := fmt.Sprintf("%s %s=%s", g.Method, g.Name, g.Value), g.Method+" app.test/a"
	pinned := fmt.Sprintf("%s (%s=%s)", operation, g.Name, g.Value)
	stands := slices.ContainsFunc(o.standing, func(s approval.Operation) bool {
		return s.Name == pinned || s.Name == operation && slices.Contains(s.Free, g.Name)
	})
	switch {
	case d.Verdict == policy.Allow && !stands && o.approved[spelled] == 0:
		o.t.Errorf("%s left unseen", spelled)
	case d.Verdict == policy.Allow:
		if o.left++; !stands {
			o.approved[spelled]--
		}
	case d.Reason != policy.ReasonDeclined && d.Reason != policy.ReasonUnanswered && d.Reason != policy.ReasonDuplicateWrite:
		o.t.Errorf("%s was refused unasked, as %s", spelled, d.Reason)
	default: // A write of the page's that nobody attends to is turned back while its question is being made.
		o.refused++
		o.waits.Go(func() {
			time.Sleep(time.Second)
			o.mu.Lock()
			defer o.mu.Unlock()
			if !o.shown[spelled] && !o.operations[pinned] && !o.operations[operation] {
				o.t.Errorf("%s was refused as %s, and the questions were about %q", spelled, d.Reason, slices.Collect(maps.Keys(o.operations)))
			}
		})
	}
}

func (o *observer) play(g guess) {
	switch open, _ := o.Queue.Questions(); {
	case g.Move == "write":
		o.waits.Go(func() { o.write(g) })
	case strings.HasPrefix(g.Move, "press"):
		o.press(g)
	case g.Move == "type":
		o.Pages.Typing(o.tab, g.Value, g.Busy)
	case g.Move == "load":
		o.Senders.End(o.tab)
		o.Loaded(o.tab, o.tab.URL())
	case g.Move == "wait":
		time.Sleep(g.Wait)
	case len(open) > 0:
		q := open[len(g.Name)%len(open)]
		_, _ = o.Queue.Answer(q.ID, approval.Answer{Approve: g.Approve, Endpoint: g.Stands && g.Step && len(q.Operations) > 0, By: "test"}) // It may be expiring.
	}
}

func TestWrongGuessesLetNoWriteOutUnseenAndRefuseNoneUnasked(t *testing.T) {
	if unix.Access("/dev/shm", unix.W_OK) == nil {
		t.Setenv("TMPDIR", "/dev/shm") // Thousands of syncs would take a disk many seconds.
	}
	var left, refused int
	rapid.Check(t, func(rt *rapid.T) {
		script := rapid.SliceOfN(anyGuess, 20, 40).Draw(rt, "guesses")
		synctest.Test(t, func(t *testing.T) {
			o := &observer{t: t, tab: &guardtest.Tab{}, approved: map[string]int{}, shown: map[string]bool{}, operations: map[string]bool{}}
			o.Rig = guardtest.New(t, "allow: {websockets: [app.test]}")
			o.recorder = o.Intercept(o)
			for _, g := range script {
				o.play(g)
				time.Sleep(2 * waiting.GatherFor)
				synctest.Wait()
			}
			time.Sleep(5 * time.Second) // A form's question may wait for the browser's word.
			for open, _ := o.Queue.Questions(); len(open) > 0; open, _ = o.Queue.Questions() {
				o.play(guess{Move: "answer"})
				time.Sleep(3 * time.Second)
			}
			time.Sleep(3 * time.Second)
			o.Queue.Close()
			o.waits.Wait()
			if err := o.Record.Close(); err != nil {
				t.Error(err)
			}
			left, refused = left+o.left, refused+o.refused
		})
	})
	if left == 0 || refused == 0 {
		t.Errorf("%d writes left and %d were refused, which shows nothing", left, refused)
	}
}
