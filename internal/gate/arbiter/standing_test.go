package arbiter_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/guardtest"
	"sallyport/policy"
)

func TestAStandingAnswerSettlesTheQuestionsThatItCovers(t *testing.T) {
	for outcome, answer := range map[approval.Outcome]approval.Answer{approval.Approved: guardtest.ApproveEndpoint, approval.Declined: guardtest.DeclineEndpoint} {
		r := guardtest.New(t, "")
		first, _ := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress, "a=1"))
		covered, decided := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress, "a=2"))
		other, _ := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress, "a=3&b=4"))
		ending := r.Queue.Follow(covered.ID)
		r.Gives(t, first, answer)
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
		testenv.Contains(t, r.Recorded(t), `"standing":"`+first.ID+`"`, `"question":"`+covered.ID+`"`)
	}
}

func TestASettledPressEarnsNoMoreThanTheStandingAnswer(t *testing.T) {
	r, tab := guardtest.New(t, ""), &guardtest.Tab{}
	read := dom.Reading{
		URL: tab.URL(), Control: dom.Control{Role: "button", Name: "Save", Commit: true},
		Form: &dom.Form{Action: guardtest.DraftAddress, Method: "POST", Entries: []dom.Entry{{Name: "a", Value: "2"}}},
	}
	first, _ := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress, "a=1"))
	ruled := make(chan pagestate.PressDecision)
	r.Opens(func() {
		ruled <- r.DecidePress(t.Context(), pagestate.Press{Reading: read, Tab: tab, ClockPausable: true})
	})
	r.Gives(t, first, guardtest.ApproveEndpoint)
	if decision := <-ruled; decision.Verdict != policy.Allow {
		t.Fatalf("the press got %+v", decision)
	}
	testenv.Check(t, r.Answers.TakeBack(first.ID+"-1", "test"))
	if d, kind := r.Answer(t, guardtest.FormPost(guardtest.DraftAddress, "a=2", "Sec-Fetch-Dest", "document"), guardtest.Decline); d.Verdict == policy.Allow || kind == "" {
		t.Errorf("its write asked %q and got %+v", kind, d)
	}
}

func TestTheExfiltrationGuardStillAsksAboutASettledWrite(t *testing.T) {
	r := guardtest.New(t, "")
	first, _ := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress, "a=1"))
	settled, decided := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress, "a=private"))
	r.Exfiltration.Alarm()
	r.Exfiltration.Scripted(guardtest.ScriptedBrowser{})
	q := r.Opens(func() { _, _ = r.Queue.Answer(first.ID, guardtest.ApproveEndpoint) })
	if r.Gives(t, q, guardtest.Decline); q.Kind != approval.KindExfiltration || (<-decided).Reason != policy.ReasonExfiltration {
		t.Errorf("the question was %+v", q)
	}
	r.Queue.Close()
	testenv.Contains(t, r.Recorded(t), `"settled":"`+settled.ID+`"`)
}

func TestWhatIsTakenBackAsksAgain(t *testing.T) {
	for _, answer := range []approval.Answer{guardtest.ApproveEndpoint, guardtest.DeclineEndpoint} {
		r := guardtest.New(t, "")
		r.Answer(t, guardtest.FormPost(guardtest.DraftAddress, "a=1"), answer)
		id := r.Answers.Standing()[0].ID
		testenv.Check(t, r.Answers.TakeBack(id, "ann"))
		if _, kind := r.Answer(t, guardtest.FormPost(guardtest.DraftAddress, "a=1"), guardtest.Decline); kind == "" || len(r.Answers.Standing()) > 0 {
			t.Errorf("after %+v was taken back, nobody was asked", answer)
		}
		if err := r.Answers.TakeBack(id, "ann"); !errors.Is(err, approval.ErrNoStanding) {
			t.Errorf("taking it back again: %v", err)
		}
		testenv.Contains(t, r.Recorded(t), `"type":"standing_end"`, `"by":"ann"`)
	}
}

func TestAQuestionSaysWhatItsStandingAnswerWouldDoToAnother(t *testing.T) {
	r := guardtest.New(t, "")
	first, _ := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress, "a=1"))
	stale, _ := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress, "a=1&b=2"))
	apart, _ := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress+"s", "a=1"))
	r.Gives(t, first, guardtest.ApproveEndpoint)
	if _, err := r.Queue.Answer(stale.ID, approval.Answer{Endpoint: true, Version: stale.Version}); !errors.Is(err, approval.ErrChanged) {
		t.Fatalf("an answer that knew of no overlap got %v", err)
	}
	if now, _, _ := r.Queue.Question(apart.ID); now.Version != apart.Version || now.Operations[0].Ends != "" {
		t.Errorf("another operation's question became %+v", now)
	}
	wider, _, _ := r.Queue.Question(stale.ID)
	testenv.Contains(t, wider.Operations[0].Ends, "would end the approval given in question "+first.ID+" by test")
	r.Gives(t, wider, guardtest.DeclineEndpoint)
	if all := r.Answers.Standing(); len(all) != 1 || all[0].Approve {
		t.Errorf("these stand: %+v", all)
	}
	widest, _ := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress, "a=1&b=2&c=3"))
	testenv.Contains(t, widest.Operations[0].Leaves, "give way to the refusal given in question "+wider.ID)
	r.Gives(t, widest, guardtest.ApproveEndpoint)
	for body, want := range map[string]policy.Reason{"a=5": policy.ReasonDeclined, "c=5": ""} {
		if d, kind := r.Answer(t, guardtest.FormPost(guardtest.DraftAddress, body), guardtest.Decline); d.Reason != want || kind != "" {
			t.Errorf("%s asked %q and got %+v", body, kind, d)
		}
	}
	testenv.Check(t, r.Answers.TakeBack(wider.ID+"-1", "ann"))
	if d, kind := r.Answer(t, guardtest.FormPost(guardtest.DraftAddress, "a=6&b=7"), guardtest.Decline); d.Verdict == policy.Allow || kind == "" {
		t.Errorf("with the refusal taken back, what it covered asked %q and got %+v", kind, d)
	}
	r.Queue.Close()
	testenv.Contains(t, r.Recorded(t), `"id":"`+widest.ID+`-1"`, `"replaced_by":"`+wider.ID+`"`)
}

func TestACopiedRuleAnswersInThePersonsPlace(t *testing.T) {
	for want, answer := range map[policy.Reason]approval.Answer{"": guardtest.ApproveEndpoint, policy.ReasonDeniedAction: guardtest.DeclineEndpoint} {
		r := guardtest.New(t, "")
		r.Answer(t, guardtest.FormPost(guardtest.DraftAddress, "action=save&text=1"), answer)
		rule := r.Answers.Standing()[0].Rule
		next := guardtest.New(t, rule)
		if d, kind := next.Answer(t, guardtest.FormPost(guardtest.DraftAddress, "action=save&text=2"), guardtest.Decline); d.Reason != want || kind != "" {
			t.Errorf("under %s it asked %q and got %+v", rule, kind, d)
		}
		if _, kind := next.Answer(t, guardtest.FormPost(guardtest.DraftAddress, "action=drop&text=2"), guardtest.Decline); kind == "" {
			t.Errorf("under %s another function did not ask", rule)
		}
	}
	r := guardtest.New(t, "actions: [{name: drafts, verdict: ask, request: {path: /draft}}]")
	r.Answer(t, guardtest.FormPost(guardtest.DraftAddress, "a=1"), guardtest.ApproveEndpoint)
	if got := r.Answers.Standing()[0]; strings.Contains(got.Rule, "allow") || got.AskedBy != "drafts" {
		t.Errorf("no allow rule outranks an ask rule, yet: %+v", got)
	}
}

func TestAQuestionWarnsWhileARefusalCoversPartOfIt(t *testing.T) {
	r := guardtest.New(t, "")
	first, _ := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress, "a=1"))
	mixed, _ := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress+"s", "b=2"))
	r.Answers.AddWritesOf(mixed.ID, first.ID)
	r.Gives(t, first, guardtest.DeclineEndpoint)
	warned, _, _ := r.Queue.Question(mixed.ID)
	testenv.Check(t, r.Answers.TakeBack(first.ID+"-1", "ann"))
	after, _, _ := r.Queue.Question(mixed.ID)
	if !slices.Contains(warned.Warnings, arbiter.OverrulesRefusal) || warned.Version == mixed.Version || slices.Contains(after.Warnings, arbiter.OverrulesRefusal) {
		t.Errorf("with the refusal: %+v\nwithout it: %+v", warned, after)
	}
}
