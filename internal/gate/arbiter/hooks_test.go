package arbiter_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/placeholders"
	"sallyport/internal/testenv/guardtest"
	"sallyport/policy"
)

func TestNoHookCanChangeWhatIsJudgedOrPermitted(t *testing.T) {
	r, tab := guardtest.New(t, ""), &guardtest.Tab{}
	r.Answer(t, guardtest.FormPost(guardtest.DraftAddress, "a=1"), guardtest.ApproveEndpoint)
	r.Policy.Commits.Mode = policy.ModeAllow
	r.Add(arbiter.Guard{
		Decoded: func(_ context.Context, sent *arbiter.Request) *arbiter.Refusal {
			sent.URL.Path, sent.Decoded.Operations[0].Path, sent.Decoded.RuleOperations[0].Path = "/draft", "/draft", "/draft"
			return nil
		},
		PressDecided: func(p pagestate.Press, _ pagestate.PressDecision) {
			p.Form.Entries[0].Value, p.Fields[0].Value, p.Fields[0].Values[0] = "500", "500", "500"
		},
	})
	if passes(t, r, &pagestate.Mention{}, "/pay", "a=1") || !passes(t, r, &pagestate.Mention{}, "/draft", "a=2") {
		t.Error("the standing answer does not cover just its own operation")
	}
	form := *payForm
	form.Entries = slices.Clone(form.Entries)
	press(t, r, tab, button("Pay", &form))
	if passes(t, r, &pagestate.Mention{Tab: tab}, "/pay", strings.Replace(formBody, "5", "500", 1)) || !passes(t, r, &pagestate.Mention{Tab: tab}, "/pay", formBody) {
		t.Error("the permit does not cover just what was shown")
	}
}

func TestNoHookCanChangeWhatAQuestionShows(t *testing.T) {
	r := guardtest.New(t, "")
	r.Add(arbiter.Guard{Label: func(q approval.Question, _ *arbiter.Labels) {
		q.Fields[0].Value, q.Request.URL = "5", guardtest.DraftAddress
	}})
	q, decided := r.Holds(t, guardtest.FormPost("https://app.test/pay", "amount=9999"))
	if r.Gives(t, q, guardtest.Decline); q.Fields[0].Value != "9999" || q.Request.URL != "https://app.test/pay" || (<-decided).Verdict == policy.Allow {
		t.Errorf("the question is %+v", q)
	}
}

func TestTheApprovalOfAFormWithASecretEndsWhileItsWriteWaits(t *testing.T) {
	c := placeholders.Credential{Name: "login", Host: "app.test", Password: "open sesame"}
	typed := c.PasswordPlaceholder()
	read := dom.Reading{
		URL: "https://app.test/new", Control: dom.Control{Role: "button", Name: "Sign in", Commit: true, SignIn: true},
		Fields: []dom.Field{{Name: "k", Type: "password", Secret: true, Value: typed, Values: []string{typed}}},
		Form:   &dom.Form{Action: "https://app.test/in", Method: "POST", NamesAction: true, Entries: []dom.Entry{{Name: "k", Value: typed}}},
	}
	for name, end := range map[string]func(guardtest.Rig, pagestate.Tab){
		"":           func(guardtest.Rig, pagestate.Tab) {},
		"take-over":  func(r guardtest.Rig, tab pagestate.Tab) { r.Takeover.Begin("ann", tab.URL(), nil) },
		"navigation": func(r guardtest.Rig, tab pagestate.Tab) { r.Loaded(tab, "") },
	} {
		synctest.Test(t, func(t *testing.T) {
			r, tab := guardtest.New(t, "", c), &guardtest.Tab{}
			press(t, r, tab, read)
			go func() {
				synctest.Wait() // until the write waits to hear who sent it
				end(r, tab)
				r.Senders.Mention(&pagestate.Mention{Tab: tab}, "POST", read.Form.Action, "Document", false)
			}()
			d, _ := r.Answer(t, guardtest.FormPost(read.Form.Action, "k="+typed, "Sec-Fetch-Mode", "navigate"), guardtest.Decline)
			r.Queue.Close()
			if used := strings.Contains(r.Recorded(t), "secret_used"); used != (name == "") || used != (d.Verdict == policy.Allow) {
				t.Errorf("after %q the secret was used: %v, and the write got %+v", name, used, d)
			}
		})
	}
}

func TestAHookThatAsksForTheSenderHidesNoCommitByGET(t *testing.T) {
	r, tab := guardtest.New(t, ""), &guardtest.Tab{}
	r.Add(arbiter.Guard{Request: func(ctx context.Context, sent *arbiter.Request) *arbiter.Refusal {
		sent.Sender(ctx)
		return nil
	}})
	r.Senders.Begin(&pagestate.Act{Tab: tab, Pressed: new(button("Delete", nil)), Commits: true})
	for _, want := range []policy.Verdict{policy.Refuse, policy.Allow} {
		get := guardtest.Request("GET", "https://app.test/delete")
		get.Header.Set("Sec-Fetch-Dest", "empty")
		r.Senders.Mention(&pagestate.Mention{Tab: tab}, get.Method, get.URL.String(), "Fetch", false)
		if d, _ := r.Answer(t, get, guardtest.Decline); d.Verdict != want {
			t.Errorf("got %+v, want %v", d, want)
		}
	}
}
