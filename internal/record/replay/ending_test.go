package replay

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sallyport/audit"
	"sallyport/internal/testenv"
)

func TestAnEndingSaysWhatBecameOfTheWritesThatWereShown(t *testing.T) {
	r := newRecord(t)
	write := func(id int, verdict, reason string, later bool) audit.Event {
		return audit.Event{
			Type: "request", Method: "POST", URL: fmt.Sprint("https://shop.test/", id), Verdict: verdict, Reason: reason,
			Detail: object{"request": id, "question": "q", "standing": later},
		}
	}
	r.add(question("q", "request"), write(1, "refused", "unanswered", false), answer("q", "approved"),
		write(2, "allowed", "", false), write(3, "allowed", "", false), write(4, "allowed", "", false), write(5, "allowed", "", true),
		question("breaker", "exfiltration"), answer("breaker", "approved"),
		audit.Event{Type: "request", URL: "https://shop.test/6", Verdict: "allowed", Detail: object{"request": 6, "question": "breaker", "settled": "q"}},
		audit.Event{Type: "response", Status: 201, Detail: object{"request": 6}},
		audit.Event{Type: "response", Status: 422, Detail: object{"request": 2}},
		audit.Event{Type: "request", Verdict: "refused", Reason: "private_address", Detail: object{"request": 3}})
	r.sync()
	got, err := ReadEnding(r.state, testRun, "q")
	var requests string
	for _, sent := range got.Requests {
		requests += fmt.Sprintf("%s %d %s;", sent.URL[len("https://shop.test/"):], sent.Status, sent.Refused)
	}
	if err != nil || got.Outcome != "approved" || !got.Live || requests != "2 422 ;3 0 private_address;4 0 ;6 201 ;" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := ReadEnding(r.state, testRun, "other"); !errors.Is(err, ErrNoQuestion) {
		t.Errorf("an unknown question: %v", err)
	}
}

func TestAStandingAnswerIsToldFromAnAnswerToTheQuestionItself(t *testing.T) {
	r := newRecord(t)
	r.add(question("first", "request"), question("second", "request"),
		audit.Event{Type: "answer", Detail: object{"id": "first", "outcome": "approved", "by": "ana", "endpoint": true}},
		audit.Event{Type: "answer", Detail: object{"id": "second", "outcome": "approved", "by": "ana", "standing": "first"}},
		audit.Event{
			Type: "request", Method: "POST", URL: "https://shop.test/later", Verdict: "allowed", Write: true,
			Detail: object{"request": 1, "question": "first", "standing": true, "fields": []object{{"label": "item", "value": "green tea"}}},
		},
		audit.Event{Type: "standing_end", Detail: object{"id": "first-1", "question": "first", "by": "bo"}},
		audit.Event{Type: "standing_end", Detail: object{"id": "first-2", "question": "first", "by": "cy", "replaced_by": "third"}})
	r.sync()
	export, err := NewExport(r.state, testRun, false)
	testenv.Check(t, err)
	var page strings.Builder
	testenv.Check(t, export.WriteHTML(&page))
	ends := []string{"bo took back the standing answer first-1", "cy ended the standing approval first-2 with a standing refusal in question third"}
	testenv.Contains(t, page.String(), append(ends, "with the standing answer to question <code>first", "Allowed by the standing answer to question first", "green tea")...)
	testenv.Contains(t, export.Report.Text(), append(ends, "answered by ana, with the standing answer to first")...)
}
