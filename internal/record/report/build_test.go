package report

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sallyport/audit"
	"sallyport/audit/encode"
)

type details = map[string]any

// record starts the record of a run called "run" with these events, and leaves it open.
func record(t *testing.T, start details, events ...audit.Event) (state string, w *audit.Writer) {
	t.Helper()
	state = t.TempDir()
	w, err := audit.Create(state, "run", encode.Event)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	events = append([]audit.Event{{Type: "run_start", Detail: start}}, events...)
	for i, e := range events {
		store := w.Record
		if i%500 == 0 || i == len(events)-1 {
			store = w.Commit
		}
		if _, err := store(e); err != nil {
			t.Fatal(err)
		}
	}
	return state, w
}

func write(id int, verdict, url string) audit.Event {
	return audit.Event{Type: "request", Verdict: verdict, Method: "POST", URL: url, Write: true, Detail: details{"request": id}}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestTheAccountOfALiveRun(t *testing.T) {
	const escape = "\x1b[2J\nSent: 0\u202e"
	tracker := func(path string) audit.Event {
		return audit.Event{Type: "request", Verdict: "refused", Reason: "host_not_declared", Method: "GET", URL: "https://t.test/" + path}
	}
	state, _ := record(t, details{"policy": "p", "commits": "ask", "expect": 1},
		audit.Event{Type: "request", Verdict: "allowed", Method: "GET", URL: "https://a.test/"},
		audit.Event{Type: "browser_request", Verdict: "refused"},
		write(1, "allowed", "https://a.test/sent"), audit.Event{Type: "response", Status: 204, Detail: details{"request": 1}},
		write(2, "allowed", "https://a.test/private"), write(2, "refused", "https://a.test/private"),
		tracker("a"), tracker("b?c"),
		audit.Event{Type: "question", Detail: details{"id": "q1", "summary": "Pay" + escape, "fields": []any{details{"label": escape, "value": escape}}}},
		audit.Event{Type: "question", Detail: details{"id": "q2"}},
		audit.Event{Type: "answer", Detail: details{"id": "q1", "outcome": "declined", "by": "root"}},
		audit.Event{Type: "note", Message: "Odd" + escape, Detail: details{"by": "reviewer"}},
	)
	r := Build(state, "run")
	if r.State != Live || r.Status != Running || r.Counts != (Counts{Sent: 1, Held: 2, Refused: 3}) || len(r.Sent) != 1 || r.Held[1].Outcome != "open" {
		t.Errorf("got %+v", r)
	}
	contains(t, r.Text(), "still running", "POST https://a.test/sent -> 204", "declined, answered by root", "2× host_not_declared: GET https://t.test\n", "reviewer: Odd")
	if shown := r.Text() + r.Brief(); strings.ContainsAny(shown, "\x1b\u202e") || strings.Contains(shown, "\nSent: 0") {
		t.Errorf("a page's text steers the terminal: %q", shown)
	}
}

func TestWhatWasTypedOrApprovedAndDidNotLeave(t *testing.T) {
	typed := func(id int, reason string) audit.Event {
		e := write(id, "refused", "https://a.test/save")
		e.Reason, e.Detail["typed"] = reason, true
		return e
	}
	told := audit.Event{Type: "told", Detail: details{"request": 1}}
	asked := audit.Event{Type: "question", Detail: details{"id": "q1", "summary": "Send", "sends": true, "typed": true}}
	approved := audit.Event{Type: "answer", Detail: details{"id": "q1", "outcome": "approved"}}
	left := write(2, "allowed", "https://a.test/save")
	left.Detail["question"], left.Detail["typed"] = "q1", true
	for name, c := range map[string]struct {
		events    []audit.Event
		status    string
		succeeded bool
		says      string
	}{
		"unanswered":            {[]audit.Event{typed(1, "unanswered")}, Unsent, false, "unanswered: POST https://a.test/save"},
		"the agent was told":    {[]audit.Event{typed(1, "unanswered"), told}, Unsent, true, "Typed, and not sent: 1"},
		"declined":              {[]audit.Event{typed(1, "declined")}, Unsent, true, "declined: POST"},
		"a retry left":          {[]audit.Event{typed(1, "unanswered"), left}, OK, true, "Sent: 1"},
		"another write left":    {[]audit.Event{typed(1, "unanswered"), write(2, "allowed", "https://a.test/save")}, Unsent, false, "Sent: 1"},
		"a dry run":             {[]audit.Event{typed(1, "dry_run")}, OK, true, "dry_run"},
		"nothing typed":         {[]audit.Event{write(1, "refused", "https://a.test/beat")}, OK, true, "/beat"},
		"approved, never sent":  {[]audit.Event{asked, approved}, Unsent, false, "approved, never sent"},
		"approved, and it left": {[]audit.Event{asked, approved, left}, OK, true, "(approved in q1)"},
	} {
		if r := ended(t, nil, slices.Concat([]audit.Event{browserStart}, c.events, []audit.Event{answer(2, 200), exited(0)})...); r.Status != c.status || r.Succeeded() != c.succeeded || !strings.Contains(r.Text(), c.says) {
			t.Errorf("%s: succeeded %v:\n%s", name, r.Succeeded(), r.Text())
		}
	}
}

func TestAKilledRunCannotPassItsChecks(t *testing.T) {
	live, _ := record(t, details{"expect": 1}, write(1, "allowed", "https://a.test/sent"))
	state := filepath.Join(t.TempDir(), "copy") // No writer holds the copy, as after a kill.
	if err := os.CopyFS(state, os.DirFS(live)); err != nil {
		t.Fatal(err)
	}
	if r := Build(state, "run"); r.State != Killed || !r.Record.Verified || r.Status != Unconfirmed || Failed(r.Expect) != 1 || r.Counts.Sent != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestFloodsAreCountedAndHideNoCommit(t *testing.T) {
	var events []audit.Event
	for i := range maxListed + 50 {
		address := fmt.Sprint("https://a.test/", i)
		events = append(events, write(i, "allowed", address), audit.Event{Type: "request", Verdict: "refused", Method: "GET", URL: address})
	}
	approved := write(-1, "allowed", "https://a.test/pay")
	approved.Detail["question"] = "q1"
	state, _ := record(t, nil, append(events, approved, audit.Event{Type: "press", Verdict: "refused", Reason: "dry_run", Detail: details{"name": "Pay"}})...)
	r := Build(state, "run")
	if r.Counts != (Counts{Sent: maxListed + 51, Refused: maxListed + 51}) || len(r.Sent) != maxListed+1 || len(r.Refused) != maxListed+1 {
		t.Errorf("got %+v, with %d and %d listed", r.Counts, len(r.Sent), len(r.Refused))
	}
	contains(t, r.Text(), "/pay -> no answer recorded (approved in q1)\n  and 50 more", `dry_run:  "Pay"`)
}

func TestAMessageThatIsCutOffAfterAFloodIsNotCountedAsSent(t *testing.T) {
	const sent = 10 * maxListed
	var events []audit.Event
	message := func(id int, verdict string) {
		e := write(id, verdict, "wss://a.test/")
		e.Method = "MESSAGE"
		events = append(events, e)
	}
	for id := range sent + 2 {
		message(id, "allowed")
	}
	message(sent-maxListed, "refused")
	message(sent+1, "refused")
	state, _ := record(t, nil, events...)
	if got := Build(state, "run").Counts; got != (Counts{Sent: sent, Messages: sent, Refused: 2}) {
		t.Errorf("got %+v", got)
	}
}

func TestFormsAreMaskedPrivateAndBoundToTheRecord(t *testing.T) {
	state, w := record(t, details{"expect": 1})
	line, err := SaveForms(state, "run", sampleForms, Compare([]Expectation{{"total", []string{"2"}}}, sampleForms))
	if err == nil {
		_, err = w.Commit(line)
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	r := Build(state, "run")
	contains(t, r.Text(), "expect_failed: 1 check", "| Card number: ****1111", "| Word: (not shown)", `FAILED  total: expected "2", found "1.10"`)
	path := formsPath(state, "run")
	stored, _ := os.ReadFile(path)
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || strings.Contains(string(stored), "4111") || strings.Contains(string(stored), "sekrit") {
		t.Errorf("%v, %v: %s", info, err, stored)
	}

	for _, file := range []string{path, filepath.Join(filepath.Dir(path), "audit.jsonl")} {
		before, _ := os.ReadFile(file)
		edited := strings.NewReplacer(`"ok":false`, `"ok":true`, `"failed":1`, `"failed":0`).Replace(string(before))
		if err := os.WriteFile(file, []byte(edited), 0o600); err != nil {
			t.Fatal(err)
		}
		if r := Build(state, "run"); r.Record.Verified || r.Status != NeedsReview || !strings.Contains(r.Text(), "BROKEN") {
			t.Errorf("after an edit of %s: %s", file, r.Text())
		}
		if err := os.WriteFile(file, before, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
