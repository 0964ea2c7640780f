package arbiter_test

import (
	"os"
	"strings"
	"testing"

	"sallyport/cdpgate"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/testenv/guardtest"
	"sallyport/policy"
)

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

// press decides a control, approves its question if there is one, and returns that.
func press(t *testing.T, r guardtest.Rig, tab pagestate.Tab, read dom.Reading) (asked approval.Question) {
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
func passes(t *testing.T, r guardtest.Rig, from *pagestate.Mention, path, body string) bool {
	r.Senders.Mention(from, "POST", "https://app.test"+path, "Fetch", false)
	defer r.Senders.Forget(from)
	d, _ := r.Answer(t, guardtest.FormPost("https://app.test"+path, body), guardtest.Decline)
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
			r, tab := guardtest.New(t, rules), &guardtest.Tab{}
			for _, s := range c.sends {
				if passes(t, r, &pagestate.Mention{Tab: tab}, s.path, s.body) {
					t.Errorf("%s %s passed before the press", s.path, s.body)
				}
			}
			if q := press(t, r, tab, c.read); (q.ID != "") != c.asks {
				t.Errorf("the question is %+v", q)
			}
			for _, s := range c.sends {
				if got := passes(t, r, &pagestate.Mention{Tab: tab}, s.path, s.body); got != s.passes {
					t.Errorf("%s %s passed: %v", s.path, s.body, got)
				}
			}
		})
	}
}

func TestAPermitEndsWithItsDocumentAndItsTime(t *testing.T) {
	for name, end := range map[string]func(guardtest.Rig, *guardtest.Tab){
		"":           func(guardtest.Rig, *guardtest.Tab) {},
		"navigation": func(r guardtest.Rig, tab *guardtest.Tab) { r.Loaded(tab, "") },
		"time":       func(r guardtest.Rig, _ *guardtest.Tab) { r.ExpireFirstPermit() },
	} {
		r, tab := guardtest.New(t, ""), &guardtest.Tab{}
		press(t, r, tab, button("Pay", payForm))
		end(r, tab)
		if got := passes(t, r, &pagestate.Mention{Tab: tab}, "/pay", formBody); got != (name == "") {
			t.Errorf("after %q the write passed: %v", name, got)
		}
	}
}

func TestARulesPermitIsForThePagesOwnScript(t *testing.T) {
	r, tab := guardtest.New(t, "actions: [{name: draft, verdict: allow, press: {name: Save draft}, request: {path: /drafts}}]"), &guardtest.Tab{}
	press(t, r, tab, button("Save draft", nil))
	for from, want := range map[*pagestate.Mention]bool{{Tab: tab}: true, {Tab: &guardtest.Tab{}}: false, {Tab: tab, ByAgent: true}: false} {
		if got := passes(t, r, from, "/drafts", ""); got != want {
			t.Errorf("from the tab: %v, by the agent: %v; passed: %v", from.Tab == tab, from.ByAgent, got)
		}
	}
}

func TestAQuestionHidesPasswordsAndTheRecordCutsCards(t *testing.T) {
	r := guardtest.New(t, "actions: [{name: in, verdict: allow, request: {path: /in}}]")
	read := button("Pay", payForm)
	read.Title = "Welcome, hunter22"
	q := press(t, r, &guardtest.Tab{}, read)
	if len(q.Fields) != 3 || q.Fields[1].Value != mask.Withheld || q.Fields[2].Value != "4111 1111 1111 1111" || strings.Contains(q.Title, "hunter22") {
		t.Errorf("the question is %+v", q)
	}
	r.Pages.SecretsRead("page", []string{"open sésame!@"})
	leak := guardtest.Request("GET", "https://app.test/in?a=open+s%C3%A9same%21%40&b=open%20s%c3%a9same!%40")
	leak.Header.Set("Referer", leak.URL.String())
	r.Decide(t.Context(), leak)
	r.Journal.Note(cdpgate.Attempt{What: "click", Page: leak.URL.String()}, "")
	leak.Method = "POST"
	r.Decide(t.Context(), leak)
	stored, _ := os.ReadFile(r.RecordFile)
	if text := string(stored); strings.Contains(text, "hunter22") || strings.Contains(text, "same") || strings.Contains(text, "4111 1111") || !strings.Contains(text, `1111"`) {
		t.Errorf("the record is %s", text)
	}
}
