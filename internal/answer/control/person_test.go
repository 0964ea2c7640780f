package control

import (
	"context"
	"errors"
	"testing"
	"time"

	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/approval"
)

type screen struct{ inputs int }

func (*screen) Watch(context.Context, func(liveinput.Frame)) error { return nil }
func (*screen) TakeOver(string) error                              { return nil }
func (*screen) HandBack(string) error                              { return nil }
func (s *screen) Input(context.Context, string, []liveinput.Input) error {
	s.inputs++
	return nil
}

func TestTheStarterIsBarredAndAnAnswerIsForOneVersion(t *testing.T) {
	g, queue := &Registry{}, approval.NewQueue("run", time.Minute, silent{})
	t.Cleanup(g.Add(Run{ID: "run", Caller: "token ci, sent by agent (uid 1001)", BarStarter: true, Queue: queue, Screen: &screen{}}))
	t.Cleanup(queue.Close)
	hold(t, queue, "press", true)
	seen := g.Questions()[0]
	approve := func(p Person, version string) error {
		_, err := g.AnswerAs(t.Context(), seen.ID, approval.Answer{Approve: true, Version: version}, p)
		return err
	}
	for _, starter := range []Person{{UID: 1001}, {Name: "Agent", UID: -1}, {Name: "agent@example.com", UID: -1}} {
		_, err := g.TakeOver("run", PersonSession{Person: starter})
		if !errors.Is(approve(starter, ""), ErrSelfApproval) || !errors.Is(err, ErrSelfApproval) {
			t.Errorf("%v was not barred", starter)
		}
	}
	other := Person{Name: "approver", UID: 100}
	if err := queue.Note(seen.ID, "the total is unusual"); err != nil {
		t.Fatal(err)
	}
	if err := approve(other, seen.Version); !errors.Is(err, approval.ErrChanged) {
		t.Errorf("approving without having seen the note: %v", err)
	}
	if err := approve(other, g.Questions()[0].Version); err != nil {
		t.Errorf("approving what was seen: %v", err)
	}
}

func TestOnlyWhoeverTookOverGivesInput(t *testing.T) {
	g, page := &Registry{}, &screen{}
	t.Cleanup(g.Add(Run{ID: "run", Queue: approval.NewQueue("run", time.Minute, silent{}), Screen: page}))
	first, second := Person{Name: "first", UID: -1}, Person{Name: "second", UID: -1}
	before := g.Input(t.Context(), "run", PersonSession{Person: first}, nil)
	if status, err := g.TakeOver("run", PersonSession{Person: first}); err != nil || status.State != TakenOver {
		t.Fatalf("%+v, %v", status, err)
	}
	_, stolen := g.TakeOver("run", PersonSession{Person: second})
	own, others := g.Input(t.Context(), "run", PersonSession{Person: first}, nil), g.Input(t.Context(), "run", PersonSession{Person: second}, nil)
	if status, err := g.HandBack("run", second); err != nil || status.State != Running {
		t.Fatalf("%+v, %v", status, err)
	}
	after := g.Input(t.Context(), "run", PersonSession{Person: first}, nil)
	if before == nil || own != nil || others == nil || after == nil || !errors.Is(stolen, ErrTakenOver) || page.inputs != 1 {
		t.Errorf("before %v, own %v, another's %v, after %v, a second take-over %v, %d inputs", before, own, others, after, stolen, page.inputs)
	}
}

func TestAPauseOutlastsATakeOver(t *testing.T) {
	g, person := &Registry{}, Person{Name: "second", UID: -1}
	t.Cleanup(g.Add(Run{ID: "run", Queue: approval.NewQueue("run", time.Minute, silent{}), Screen: &screen{}, Controls: &fakeControls{worked: make(chan string, 1)}}))
	_, paused := g.Pause("run", "first")
	_, taken := g.TakeOver("run", PersonSession{Person: person})
	status, err := g.HandBack("run", person)
	if err := errors.Join(paused, taken, err); err != nil || status.State != Paused || status.By != "first" {
		t.Errorf("%+v, %v", status, err)
	}
}
