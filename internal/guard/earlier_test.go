package guard_test

import (
	"fmt"
	"slices"
	"testing"

	"sallyport/internal/gate/approval"
	"sallyport/internal/testenv/guardtest"
)

func asksAboutJSON(t *testing.T, r guardtest.Rig, body string) approval.Question {
	q, decided := r.Holds(t, guardtest.FormPost(guardtest.DraftAddress, body, "Content-Type", "application/json"))
	r.Gives(t, q, approval.Answer{Approve: true})
	<-decided
	return q
}

func TestJSONKeepsItsKeysAndTypes(t *testing.T) {
	var got []string
	for _, f := range asksAboutJSON(t, guardtest.New(t, ""), `{"a.b":"1","a":{"b":1},"0":[null,"null",true,[],{},"{}"]}`).Fields {
		if f.JSON != nil {
			got = append(got, fmt.Sprintf("%#v %s %s", f.JSON.Path, f.JSON.Type, f.Value)[len("[]interface {}"):])
		}
	}
	if want := []string{
		`{"a.b"} string 1`, `{"a", "b"} number 1`, `{"0", 0} null null`, `{"0", 1} string null`, `{"0", 2} boolean true`,
		`{"0", 3} array []`, `{"0", 4} object {}`, `{"0", 5} string {}`,
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAQuestionMarksWhatDiffersFromTheLastOfItsOperation(t *testing.T) {
	r := guardtest.New(t, "")
	first := asksAboutJSON(t, r, `{"action":"pay","to":"Ann","amount":1,"memo":"x","old":"x"}`)
	if other := asksAboutJSON(t, r, `{"action":"list"}`); first.Earlier != nil || other.Earlier != nil {
		t.Errorf("compared with %+v and %+v", first.Earlier, other.Earlier)
	}
	second := asksAboutJSON(t, r, `{"action":"pay","to":"Eve","amount":"1","memo":"x","rush":2}`)
	if e := second.Earlier; e == nil || e.ID != first.ID || e.Outcome != approval.Approved || !slices.Equal(e.Gone, []string{"old"}) || e.Other != nil {
		t.Fatalf("compared with %+v", e)
	}
	var marks []string
	for _, f := range second.Fields {
		if f.Was != nil {
			marks = append(marks, f.Name+" was "+*f.Was)
		} else if f.New {
			marks = append(marks, f.Name+" is new")
		}
	}
	if !slices.Equal(marks, []string{`to was "Ann"`, "amount was 1", "rush is new"}) {
		t.Errorf("marked %q", marks)
	}
	if pinned := asksAboutJSON(t, r, `{"action":"refund","to":"Eve","amount":"1","memo":"x","rush":2}`); pinned.Earlier == nil || pinned.Fields[0].Was == nil {
		t.Errorf("a pinned value differs unmarked: %+v", pinned)
	}
}
