package arbiter

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"sync"
	"unicode/utf8"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

const (
	maxRun       = 16 << 10 // bytes of keys in one line of the record
	maxDocuments = 4096     // shown to the person
)

// person is the state of a take-over.
type person struct {
	mu  sync.Mutex
	by  string // "" unless a person has the page
	key []byte // of the digests

	turns int
	begun chan struct{} // closed by the next take-over

	home    string // the host that they began on; "" if the breaker was armed by then
	run     keyRun
	runs    int
	typedIn map[string]bool // documents
	fresh   map[string]bool // documents that were loaded for them, and have not posted themselves
}

// keyRun is what has been typed since the last click, Tab or Enter.
type keyRun struct {
	text, page, label string
	keys              int
	secret            bool
}

var takenOver = policy.Decision{
	Verdict: policy.Refuse, Reason: policy.ReasonTakenOver,
	Message: "A person took the page over, and nothing was sent.", Fix: "Look at the page again before you retry.",
}

// TakeOver withdraws the open questions and ends every permit. page is where the person begins.
func (a *Arbiter) TakeOver(by, page string, key []byte) {
	host, p := hostOf(page), &a.person
	home := host
	if a.GuardActive() {
		home = ""
	}
	p.mu.Lock()
	p.by, p.key, p.home, p.typedIn, p.fresh = by, key, home, map[string]bool{}, map[string]bool{}
	close(p.begun)
	p.turns, p.begun = p.turns+1, make(chan struct{})
	p.mu.Unlock()
	a.secrets.typed.setLive(true)
	a.dropPermits(func(*permit) bool { return true })
	a.sealing.mu.Lock()
	clear(a.sealing.attempts)
	a.sealing.mu.Unlock()
	a.confide(host)
}

// Typed records the last run of keys, and returns all that people have typed in the run.
func (a *Arbiter) Typed() []pagestate.Typed {
	a.endRun()
	return a.secrets.typed.all()
}

// HandBack ends the person's permits.
func (a *Arbiter) HandBack() {
	a.dropPermits(func(*permit) bool { return true })
	a.person.mu.Lock()
	a.person.by = ""
	a.person.mu.Unlock()
	a.secrets.typed.setLive(false)
}

// inCharge names the person who has the page, if one does.
func (a *Arbiter) inCharge() string {
	a.person.mu.Lock()
	defer a.person.mu.Unlock()
	return a.person.by
}

// await asks a question that the next take-over withdraws. No answer from before a take-over stands after it.
func (a *Arbiter) await(ctx context.Context, c approval.Commit) approval.Result {
	a.person.mu.Lock()
	turns, begun := a.person.turns, a.person.begun
	a.person.mu.Unlock()
	c.Fingerprint, c.Superseded = fmt.Sprint(turns, " ", c.Fingerprint), begun
	result := a.Queue.Await(ctx, c)
	select {
	case <-begun:
		return approval.Result{Outcome: approval.Withdrawn, ID: result.ID}
	default:
		return result
	}
}

// PersonActs records a click, a key or the like.
func (a *Arbiter) PersonActs(d pagestate.PersonAction) policy.Decision {
	a.endRun()
	d.Detail["by"] = a.inCharge()
	e := audit.Event{Type: "person", Layer: layerCDP, Method: d.Method, Page: d.Page, Detail: d.Detail}
	if _, err := a.Record.Record(a.secrets.scrubbed(e)); err != nil {
		return notRecorded
	}
	return allowed
}

// PersonTypes adds to the run of keys. A digest of each key would spell the text out to whoever holds the key.
func (a *Arbiter) PersonTypes(_ context.Context, t pagestate.Typing) {
	p, page := &a.person, t.Tab.URL()
	p.mu.Lock()
	run := &p.run
	if run.keys++; run.keys == 1 {
		p.runs, run.page, run.label = p.runs+1, page, t.Field.Label
	}
	if run.text += t.Text; t.Text == "" {
		_, size := utf8.DecodeLastRuneInString(run.text)
		run.text = run.text[:len(run.text)-size]
	}
	run.secret = run.secret || t.Field.Secret
	if len(p.typedIn) < maxDocuments {
		p.typedIn[t.Document] = true
	}
	id, typed := fmt.Sprint("run ", p.runs), pagestate.Typed{Text: run.text, Secret: run.secret}
	p.mu.Unlock()
	a.noteTyped(id, typed)
	if t.Code {
		a.permitCode(t, typed.Text)
	}
	if len(typed.Text) >= maxRun {
		a.endRun()
	}
}

// FieldHolds keeps a field's value out of the record. After an edit it differs from the keys.
func (a *Arbiter) FieldHolds(field pagestate.TypedField, value string) {
	a.noteTyped(field.ID, pagestate.Typed{Text: value, Secret: field.Secret})
}

func (a *Arbiter) noteTyped(id string, t pagestate.Typed) {
	// One box of a code is no secret, and would hide every equal value from a question.
	if a.secrets.typed.note(id, t); t.Secret && len(t.Text) > 1 {
		a.secrets.note(id, []string{t.Text})
	}
}

func (a *Arbiter) endRun() {
	p := &a.person
	p.mu.Lock()
	run, by, digest := p.run, p.by, hmac.New(sha256.New, p.key)
	p.run = keyRun{}
	p.mu.Unlock()
	if run.keys == 0 {
		return
	}
	digest.Write([]byte(a.Run + "\x00" + run.text))
	a.record(audit.Event{Type: "person", Layer: layerCDP, Method: "type", Page: run.page, Detail: map[string]any{
		"by": by, "role": "textbox", "name": run.label,
		"characters": utf8.RuneCountInString(run.text), "digest": hex.EncodeToString(digest.Sum(nil)),
	}})
}
