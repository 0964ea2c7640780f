package arbiter

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"sallyport/cdpgate"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

type fakeTab struct{ _ int } // Two of no size could be one.

func (*fakeTab) URL() string                    { return "https://app.test/new" }
func (*fakeTab) Document() string               { return "one" }
func (*fakeTab) AgentModified() bool            { return false }
func (*fakeTab) Supplied() bool                 { return false }
func (*fakeTab) Picture(context.Context) []byte { return nil }
func (*fakeTab) Closed() <-chan struct{}        { return nil }
func (*fakeTab) CatchUp(context.Context) bool   { return true }
func (*fakeTab) Hold() func(pagestate.Ending)   { return func(pagestate.Ending) {} }
func (*fakeTab) Banner(string)                  {}

func button(name string, form *dom.Form) dom.Reading {
	return dom.Reading{
		Page: "https://app.test/new", URL: "https://app.test/new", Form: form,
		Control: dom.Control{Role: "button", Name: name, Commit: true},
		Fields: []dom.Field{
			{Name: "amount", Label: "Amount", Value: "5", Values: []string{"5"}},
			{Name: "k", Label: "Code word", Value: "hunter22", Values: []string{"hunter22"}, Secret: true},
			{Name: "n", Label: "Card", Value: "4111 1111 1111 1111", Values: []string{"4111 1111 1111 1111"}},
		},
	}
}

const formBody = "amount=5&k=hunter22&n=4111+1111+1111+1111"

var payForm = &dom.Form{Action: "https://app.test/pay", Method: "POST", NamesAction: true, Entries: []dom.Entry{
	{Name: "amount", Value: "5"}, {Name: "k", Value: "hunter22"}, {Name: "n", Value: "4111 1111 1111 1111"},
}}

// press weighs a control, approves its question if there is one, and returns that.
func (r rig) press(t *testing.T, tab pagestate.Tab, read dom.Reading) (asked approval.Question) {
	t.Helper()
	ruled := make(chan pagestate.PressDecision)
	go func() {
		ruled <- r.DecidePress(t.Context(), pagestate.Press{Reading: read, Tab: tab, ClockPausable: true})
	}()
	for {
		open, changed := r.Queue.Questions()
		for _, asked = range open {
			_, _ = r.Queue.Answer(asked.ID, approval.Answer{Approve: true, By: "test"})
		}
		select {
		case <-changed:
		case decision := <-ruled:
			if decision.Verdict != policy.Allow {
				t.Fatalf("the press was refused: %+v", decision.Decision)
			}
			return asked
		}
	}
}

// passes is true if a write that the browser puts down to a sender leaves with no question.
func (r rig) passes(t *testing.T, from *pagestate.Mention, path, body string) bool {
	r.senders.Mention(from, "POST", "https://app.test"+path, "Fetch", false)
	defer r.senders.Forget(from)
	d, _ := r.answer(t, formPost("https://app.test"+path, body), decline)
	return d.Verdict == policy.Allow
}

func TestAPermitCoversWhatWasShownAndNoMore(t *testing.T) {
	const rules = `actions:
  - {name: draft, verdict: allow, press: {name: Save draft}, request: {path: /drafts/*}}
  - {name: open, verdict: allow, press: {name: Delete}}
  - {name: order, verdict: ask, press: {name: Order}, request: {path: /orders/*}}
  - {name: bank, verdict: deny, request: {path: /bank}}`
	type send struct {
		path, body string
		passes     bool
	}
	supplied := button("Save draft", nil)
	supplied.Supplied = true
	for name, c := range map[string]struct {
		read  dom.Reading
		asks  bool
		sends []send
	}{
		"form": {button("Pay", payForm), true, []send{
			{"/pay", formBody + "&to=evil", false}, {"/pay", strings.Replace(formBody, "5", "500", 1), false}, {"/other", formBody, false},
			{"/pay", formBody, true}, {"/pay", formBody, false},
		}},
		"scripted": {button("Pay", nil), false, []send{{"/bank", "amount=5", false}, {"/api", "amount=5", false}}},
		"ask rule": {button("Order", nil), true, []send{
			{"/api", "", false}, {"/orders/1", "amount=6", false}, {"/orders/1", "", true}, {"/orders/2", "", true}, {"/orders/1", "", false},
		}},
		"allow rule":        {button("Save draft", nil), false, []send{{"/pay", "", false}, {"/drafts/1", "", true}}},
		"press alone":       {button("Delete", nil), false, []send{{"/delete", "", false}}},
		"supplied document": {supplied, false, []send{{"/drafts/1", "", false}}},
	} {
		t.Run(name, func(t *testing.T) {
			r, tab := newRig(t, rules), &fakeTab{}
			for _, s := range c.sends {
				if r.passes(t, &pagestate.Mention{Tab: tab}, s.path, s.body) {
					t.Errorf("%s %s passed before the press", s.path, s.body)
				}
			}
			if q := r.press(t, tab, c.read); (q.ID != "") != c.asks {
				t.Errorf("the question is %+v", q)
			}
			for _, s := range c.sends {
				if got := r.passes(t, &pagestate.Mention{Tab: tab}, s.path, s.body); got != s.passes {
					t.Errorf("%s %s passed: %v", s.path, s.body, got)
				}
			}
		})
	}
}

func TestAPermitEndsWithItsDocumentAndItsTime(t *testing.T) {
	for name, end := range map[string]func(rig, *fakeTab){
		"":           func(rig, *fakeTab) {},
		"navigation": func(r rig, tab *fakeTab) { r.Loaded(tab, "") },
		"time":       func(r rig, _ *fakeTab) { r.permits[0].issued = time.Now().Add(-permitLasts) },
	} {
		r, tab := newRig(t, ""), &fakeTab{}
		r.press(t, tab, button("Pay", payForm))
		end(r, tab)
		if got := r.passes(t, &pagestate.Mention{Tab: tab}, "/pay", formBody); got != (name == "") {
			t.Errorf("after %q the write passed: %v", name, got)
		}
	}
}

func TestARulesPermitIsForThePagesOwnScript(t *testing.T) {
	r, tab := newRig(t, "actions: [{name: draft, verdict: allow, press: {name: Save draft}, request: {path: /drafts}}]"), &fakeTab{}
	r.press(t, tab, button("Save draft", nil))
	for from, want := range map[*pagestate.Mention]bool{{Tab: tab}: true, {Tab: &fakeTab{}}: false, {Tab: tab, ByAgent: true}: false} {
		if got := r.passes(t, from, "/drafts", ""); got != want {
			t.Errorf("from the tab: %v, by the agent: %v; passed: %v", from.Tab == tab, from.ByAgent, got)
		}
	}
}

func TestAQuestionHidesPasswordsAndTheRecordCutsCards(t *testing.T) {
	r := newRig(t, "")
	read := button("Pay", payForm)
	read.Title = "Welcome, hunter22"
	q := r.press(t, &fakeTab{}, read)
	if len(q.Fields) != 3 || q.Fields[1].Value != withheld || q.Fields[2].Value != "4111 1111 1111 1111" || strings.Contains(q.Title, "hunter22") {
		t.Errorf("the question is %+v", q)
	}
	r.SecretsRead("page", []string{"open sésame!@"})
	leak := request("GET", "https://app.test/in?a=open+s%C3%A9same%21%40&b=open%20s%c3%a9same!%40")
	leak.Header.Set("Referer", leak.URL.String())
	r.Decide(t.Context(), leak)
	r.Note(cdpgate.Attempt{What: "click", Page: leak.URL.String()}, "")
	r.Policy.Commits.Mode, leak.Method = policy.ModeAllow, "POST"
	r.Decide(t.Context(), leak)
	stored, _ := os.ReadFile(r.record)
	if text := string(stored); strings.Contains(text, "hunter22") || strings.Contains(text, "same") || strings.Contains(text, "4111 1111") || !strings.Contains(text, `1111"`) {
		t.Errorf("the record is %s", text)
	}
}
