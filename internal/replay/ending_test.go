package replay

import (
	"errors"
	"fmt"
	"testing"

	"sallyport/audit"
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
		audit.Event{Type: "response", Status: 422, Detail: object{"request": 2}},
		audit.Event{Type: "request", Verdict: "refused", Reason: "private_address", Detail: object{"request": 3}})
	r.sync()
	got, err := ReadEnding(r.state, testRun, "q")
	var requests string
	for _, sent := range got.Requests {
		requests += fmt.Sprintf("%s %d %s;", sent.URL[len("https://shop.test/"):], sent.Status, sent.Refused)
	}
	if err != nil || got.Outcome != "approved" || !got.Live || requests != "2 422 ;3 0 private_address;4 0 ;" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := ReadEnding(r.state, testRun, "other"); !errors.Is(err, ErrNoQuestion) {
		t.Errorf("an unknown question: %v", err)
	}
}
