package arbiter

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/testenv"
	"sallyport/policy"
	"sallyport/proxy"
)

const draftAddress = "https://app.test/draft"

var declineEndpoint = approval.Answer{Endpoint: true, By: "test"}

// opens starts something that asks, and returns its question.
func (r rig) opens(start func()) approval.Question {
	known := r.openNow()
	go start()
	for {
		open, changed := r.Queue.Questions()
		for _, q := range open {
			if !known[q.ID] {
				return q
			}
		}
		<-changed
	}
}

func (r rig) openNow() map[string]bool {
	open, _ := r.Queue.Questions()
	ids := map[string]bool{}
	for _, q := range open {
		ids[q.ID] = true
	}
	return ids
}

// holds has the agent send a request from outside any page, so that each gets a question of its own.
func (r rig) holds(t *testing.T, req *proxy.Request) (approval.Question, <-chan policy.Decision) {
	decided := make(chan policy.Decision, 1)
	r.senders.Mention(&pagestate.Mention{Script: true}, req.Method, req.URL.String(), "Fetch", false)
	return r.opens(func() { decided <- r.Decide(t.Context(), req) }), decided
}

func (r rig) gives(t *testing.T, q approval.Question, answer approval.Answer) {
	t.Helper()
	_, err := r.Queue.Answer(q.ID, answer)
	testenv.Check(t, err)
}

func (r rig) recorded(t *testing.T) string {
	testenv.Check(t, r.Record.Close())
	text, err := os.ReadFile(r.record)
	testenv.Check(t, err)
	return string(text)
}

func TestAStandingAnswerSettlesTheQuestionsThatItCovers(t *testing.T) {
	for outcome, answer := range map[approval.Outcome]approval.Answer{approval.Approved: approveEndpoint, approval.Declined: declineEndpoint} {
		r := newRig(t, "")
		first, _ := r.holds(t, formPost(draftAddress, "a=1"))
		covered, decided := r.holds(t, formPost(draftAddress, "a=2"))
		other, _ := r.holds(t, formPost(draftAddress, "a=3&b=4"))
		ending := r.Queue.Follow(covered.ID)
		r.gives(t, first, answer)
		if got := ending(); got.Outcome != outcome || got.Answer.Standing != first.ID || got.Answer.By != "test" {
			t.Errorf("the covered question ended %+v", got)
		}
		if d := <-decided; (d.Verdict == policy.Allow) != answer.Approve {
			t.Errorf("its write was %s, and got %+v", outcome, d)
		}
		if open, _ := r.Queue.Questions(); len(open) != 1 || open[0].ID != other.ID {
			t.Errorf("still open: %+v", open)
		}
		r.Queue.Close()
		testenv.Contains(t, r.recorded(t), `"standing":"`+first.ID+`"`, `"question":"`+covered.ID+`"`)
	}
}

func TestASettledPressEarnsNoMoreThanTheStandingAnswer(t *testing.T) {
	r, tab := newRig(t, ""), &fakeTab{}
	read := dom.Reading{
		URL: tab.URL(), Control: dom.Control{Role: "button", Name: "Save", Commit: true},
		Form: &dom.Form{Action: draftAddress, Method: "POST", Entries: []dom.Entry{{Name: "a", Value: "2"}}},
	}
	first, _ := r.holds(t, formPost(draftAddress, "a=1"))
	ruled := make(chan pagestate.PressDecision)
	r.opens(func() {
		ruled <- r.DecidePress(t.Context(), pagestate.Press{Reading: read, Tab: tab, ClockPausable: true})
	})
	r.gives(t, first, approveEndpoint)
	if decision := <-ruled; decision.Verdict != policy.Allow {
		t.Fatalf("the press got %+v", decision)
	}
	testenv.Check(t, r.TakeBack(first.ID+"-1", "test"))
	if d, kind := r.answer(t, formPost(draftAddress, "a=2", "Sec-Fetch-Dest", "document"), decline); d.Verdict == policy.Allow || kind == "" {
		t.Errorf("its write asked %q and got %+v", kind, d)
	}
}

func TestTheBreakerStillAsksAboutASettledWrite(t *testing.T) {
	r := newRig(t, "")
	first, _ := r.holds(t, formPost(draftAddress, "a=1"))
	settled, decided := r.holds(t, formPost(draftAddress, "a=private"))
	r.Alarm()
	r.Scripted(scriptedBrowser{})
	q := r.opens(func() { _, _ = r.Queue.Answer(first.ID, approveEndpoint) })
	if r.gives(t, q, decline); q.Kind != approval.KindExfiltration || (<-decided).Reason != policy.ReasonExfiltration {
		t.Errorf("the question was %+v", q)
	}
	r.Queue.Close()
	testenv.Contains(t, r.recorded(t), `"settled":"`+settled.ID+`"`)
}

func TestWhatIsTakenBackAsksAgain(t *testing.T) {
	for _, answer := range []approval.Answer{approveEndpoint, declineEndpoint} {
		r := newRig(t, "")
		r.answer(t, formPost(draftAddress, "a=1"), answer)
		id := r.Standing()[0].ID
		testenv.Check(t, r.TakeBack(id, "ann"))
		if _, kind := r.answer(t, formPost(draftAddress, "a=1"), decline); kind == "" || len(r.Standing()) > 0 {
			t.Errorf("after %+v was taken back, nobody was asked", answer)
		}
		if err := r.TakeBack(id, "ann"); !errors.Is(err, approval.ErrNoStanding) {
			t.Errorf("taking it back again: %v", err)
		}
		testenv.Contains(t, r.recorded(t), `"type":"standing_end"`, `"by":"ann"`)
	}
}

func TestAQuestionSaysWhatItsStandingAnswerWouldDoToAnother(t *testing.T) {
	r := newRig(t, "")
	first, _ := r.holds(t, formPost(draftAddress, "a=1"))
	stale, _ := r.holds(t, formPost(draftAddress, "a=1&b=2"))
	apart, _ := r.holds(t, formPost(draftAddress+"s", "a=1"))
	r.gives(t, first, approveEndpoint)
	if _, err := r.Queue.Answer(stale.ID, approval.Answer{Endpoint: true, Version: stale.Version}); !errors.Is(err, approval.ErrChanged) {
		t.Fatalf("an answer that knew of no overlap got %v", err)
	}
	if now, _, _ := r.Queue.Question(apart.ID); now.Version != apart.Version || now.Operations[0].Ends != "" {
		t.Errorf("another operation's question became %+v", now)
	}
	wider, _, _ := r.Queue.Question(stale.ID)
	testenv.Contains(t, wider.Operations[0].Ends, "would end the approval given in question "+first.ID+" by test")
	r.gives(t, wider, declineEndpoint)
	if all := r.Standing(); len(all) != 1 || all[0].Approve {
		t.Errorf("these stand: %+v", all)
	}
	widest, _ := r.holds(t, formPost(draftAddress, "a=1&b=2&c=3"))
	testenv.Contains(t, widest.Operations[0].Leaves, "give way to the refusal given in question "+wider.ID)
	r.gives(t, widest, approveEndpoint)
	for body, want := range map[string]policy.Reason{"a=5": policy.ReasonDeclined, "c=5": ""} {
		if d, kind := r.answer(t, formPost(draftAddress, body), decline); d.Reason != want || kind != "" {
			t.Errorf("%s asked %q and got %+v", body, kind, d)
		}
	}
	testenv.Check(t, r.TakeBack(wider.ID+"-1", "ann"))
	if d, kind := r.answer(t, formPost(draftAddress, "a=6&b=7"), decline); d.Verdict == policy.Allow || kind == "" {
		t.Errorf("with the refusal taken back, what it covered asked %q and got %+v", kind, d)
	}
	r.Queue.Close()
	testenv.Contains(t, r.recorded(t), `"id":"`+widest.ID+`-1"`, `"replaced_by":"`+wider.ID+`"`)
}

func TestACopiedRuleAnswersInThePersonsPlace(t *testing.T) {
	for want, answer := range map[policy.Reason]approval.Answer{"": approveEndpoint, policy.ReasonDeniedAction: declineEndpoint} {
		r := newRig(t, "")
		r.answer(t, formPost(draftAddress, "action=save&text=1"), answer)
		rule := r.Standing()[0].Rule
		next := newRig(t, rule)
		if d, kind := next.answer(t, formPost(draftAddress, "action=save&text=2"), decline); d.Reason != want || kind != "" {
			t.Errorf("under %s it asked %q and got %+v", rule, kind, d)
		}
		if _, kind := next.answer(t, formPost(draftAddress, "action=drop&text=2"), decline); kind == "" {
			t.Errorf("under %s another function did not ask", rule)
		}
	}
	r := newRig(t, "actions: [{name: drafts, verdict: ask, request: {path: /draft}}]")
	r.answer(t, formPost(draftAddress, "a=1"), approveEndpoint)
	if got := r.Standing()[0]; strings.Contains(got.Rule, "allow") || got.AskedBy != "drafts" {
		t.Errorf("no allow rule outranks an ask rule, yet: %+v", got)
	}
}

func TestAQuestionWarnsWhileARefusalCoversPartOfIt(t *testing.T) {
	r := newRig(t, "")
	first, _ := r.holds(t, formPost(draftAddress, "a=1"))
	mixed, _ := r.holds(t, formPost(draftAddress+"s", "b=2"))
	held := r.standing.asked[mixed.ID]
	held.writes = append(held.writes, r.standing.asked[first.ID].writes...)
	r.gives(t, first, declineEndpoint)
	warned, _, _ := r.Queue.Question(mixed.ID)
	testenv.Check(t, r.TakeBack(first.ID+"-1", "ann"))
	after, _, _ := r.Queue.Question(mixed.ID)
	if !slices.Contains(warned.Warnings, overrulesRefusal) || warned.Version == mixed.Version || slices.Contains(after.Warnings, overrulesRefusal) {
		t.Errorf("with the refusal: %+v\nwithout it: %+v", warned, after)
	}
}
