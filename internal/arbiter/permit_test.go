package arbiter

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"sallyport/cdpgate"
	"sallyport/internal/approval"
	"sallyport/internal/scene"
	"sallyport/policy"
)

type fakeTab struct {
	scene.Tab
	foreign bool // requests come from another tab, or from the agent's own script
	aside   bool
}

func (*fakeTab) Closed() <-chan struct{}                             { return nil }
func (*fakeTab) Trace(context.Context, time.Duration)                {}
func (*fakeTab) Banner(string)                                       {}
func (f *fakeTab) Sent(context.Context, string, string) (bool, bool) { return !f.foreign, f.aside }

func button(name string, form *scene.Form) scene.Reading {
	return scene.Reading{
		Page: "https://app.test/new", URL: "https://app.test/new", Form: form,
		Control: scene.Control{Role: "button", Name: name, Commit: true},
		Fields: []scene.Field{
			{Name: "amount", Label: "Amount", Value: "5", Values: []string{"5"}},
			{Name: "k", Label: "Code word", Value: "hunter22", Values: []string{"hunter22"}, Secret: true},
			{Name: "n", Label: "Card", Value: "4111 1111 1111 1111", Values: []string{"4111 1111 1111 1111"}},
		},
	}
}

const formBody = "amount=5&k=hunter22&n=4111+1111+1111+1111"

var payForm = &scene.Form{Action: "https://app.test/pay", Method: "POST", NamesAction: true, Entries: []scene.Entry{
	{Name: "amount", Value: "5"}, {Name: "k", Value: "hunter22"}, {Name: "n", Value: "4111 1111 1111 1111"},
}}

// press weighs a control, approves its question if there is one, and returns that.
func (r rig) press(t *testing.T, tab scene.Tab, read scene.Reading) (asked approval.Question) {
	t.Helper()
	ruled := make(chan scene.Ruling)
	go func() { ruled <- r.Weigh(t.Context(), scene.Press{Reading: read, Tab: tab, Patient: true}) }()
	for {
		open, changed := r.Board.Questions()
		for _, asked = range open {
			_, _ = r.Board.Answer(asked.ID, approval.Answer{Approve: true, By: "test"})
		}
		select {
		case <-changed:
		case ruling := <-ruled:
			if ruling.Verdict != policy.Allow {
				t.Fatalf("the press was refused: %+v", ruling.Decision)
			}
			return asked
		}
	}
}

// passes is true if a write leaves with no question. No tab has acted, so none is asked.
func (r rig) passes(t *testing.T, path, body string) bool {
	write := request("POST", "https://app.test"+path)
	write.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	write.Body = []byte(body)
	return r.Decide(t.Context(), write).Verdict == policy.Allow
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
		read  scene.Reading
		asks  bool
		sends []send
	}{
		"form": {button("Pay", payForm), true, []send{
			{"/pay", formBody + "&to=evil", false}, {"/pay", strings.Replace(formBody, "5", "500", 1), false}, {"/other", formBody, false},
			{"/pay", formBody, true}, {"/pay", formBody, false},
		}},
		"scripted": {button("Pay", nil), true, []send{
			{"/bank", "amount=5", false}, {"/api", "amount=500", false}, {"/api", "amount=5.00", true}, {"/api", "amount=5", false},
		}},
		"ask rule": {button("Order", nil), true, []send{
			{"/api", "", false}, {"/orders/1", "amount=6", false}, {"/orders/1", "", true}, {"/orders/2", "", true}, {"/orders/1", "", false},
		}},
		"allow rule":        {button("Save draft", nil), false, []send{{"/pay", "", false}, {"/drafts/1", "", true}}},
		"press alone":       {button("Delete", nil), false, []send{{"/delete", "", false}}},
		"supplied document": {supplied, true, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, rules)
			for _, s := range c.sends {
				if r.passes(t, s.path, s.body) {
					t.Errorf("%s %s passed before the press", s.path, s.body)
				}
			}
			clear(r.activity.recurring)
			if q := r.press(t, &fakeTab{}, c.read); (q.ID != "") != c.asks {
				t.Errorf("the question is %+v", q)
			}
			for _, s := range c.sends {
				if got := r.passes(t, s.path, s.body); got != s.passes {
					t.Errorf("%s %s passed: %v", s.path, s.body, got)
				}
			}
		})
	}
}

func TestAPermitEndsWithItsDocumentAndItsTime(t *testing.T) {
	for name, end := range map[string]func(rig, *fakeTab){
		"":            func(rig, *fakeTab) {},
		"another tab": func(_ rig, tab *fakeTab) { tab.foreign = true },
		"navigation":  func(r rig, tab *fakeTab) { r.Loaded(tab, "") },
		"time":        func(r rig, _ *fakeTab) { r.permits[0].issued = time.Now().Add(-permitLasts) },
	} {
		r, tab := newRig(t, ""), &fakeTab{}
		r.press(t, tab, button("Pay", payForm))
		end(r, tab)
		if got := r.passes(t, "/pay", formBody); got != (name == "") {
			t.Errorf("after %q the write passed: %v", name, got)
		}
	}
}

func TestAScriptedPermitIsForThePressAlone(t *testing.T) {
	r, tab := newRig(t, ""), &fakeTab{aside: true}
	r.press(t, tab, button("Pay", nil))
	if r.passes(t, "/autosave", "") {
		t.Error("a write from before the click, or after the next act, passed")
	}
	tab.aside = false
	for body, want := range []bool{false, true} {
		form := request("POST", "https://app.test/pay")
		form.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		form.Header.Set("Sec-Fetch-Mode", "navigate")
		form.Body = []byte([]string{"to=evil", "id=7&amount=5"}[body])
		if got := r.Decide(t.Context(), form).Verdict == policy.Allow; got != want {
			t.Errorf("the form %s passed: %v", form.Body, got)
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
