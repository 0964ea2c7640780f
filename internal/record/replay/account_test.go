package replay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sallyport/audit"
	"sallyport/internal/gate/dom"
	"sallyport/internal/record/journal"
	"sallyport/internal/record/report"
	"sallyport/internal/record/screenshots"
	"sallyport/internal/run/notice"
	"sallyport/internal/testenv"
)

func (r *record) summary() Summary {
	r.Helper()
	if s := Summarize(r.Context(), r.state, testRun); s != nil {
		return *s
	}
	r.Fatal("no summary")
	return Summary{}
}

func TestEachTotalIsTheSumOfItsSteps(t *testing.T) {
	r := newRecord(t)
	r.add(click(), question("q1", "press"), press("q1", "refused", "unanswered"), answer("q1", "declined"), press("q1", "refused", "declined"))
	r.add(question("q2", "exfiltration"), answer("q2", "approved"))
	r.fetch("GET", "https://docs.test/?q=1", 200, object{"question": "q2"})
	r.fetch("GET", "https://docs.test/socket", 101, object{"question": "q2", "unjudged": true})
	for range maxRequests + 2 {
		r.fetch("POST", "https://shop.test/beat", 200, object{})
	}
	r.fetch("POST", "https://shop.test/late", 0, object{})
	r.add(audit.Event{Type: "request", Verdict: "refused", Reason: "private_address", Detail: object{"request": r.requests}})
	r.add(block("https://ads.test/"), block("https://ads.test/"), audit.Event{Type: "browser_request", Verdict: "refused"})
	r.end()

	timeline := r.read(0)
	var sum Counts
	unlisted := 0
	for _, s := range timeline.Steps {
		sum.add(s.Counts)
		unlisted += s.Unlisted
	}
	want := Counts{Actions: 1, Questions: 2, Writes: maxRequests + 3, Reads: 1, Blocked: 5}
	if sum != want || timeline.Counts != want || r.summary().Counts != want || unlisted != 2 {
		t.Errorf("steps %+v, totals %+v, list %+v, %d unlisted; want %+v", sum, timeline.Counts, r.summary().Counts, unlisted, want)
	}
	if c := report.Build(r.state, testRun).Counts; c.Sent != want.Writes || c.Held != want.Questions || c.Refused != want.Blocked {
		t.Errorf("the report has %+v", c)
	}
}

func TestABlockSaysWhatWouldAdmitIt(t *testing.T) {
	r := newRecord(t)
	want := []notice.Remedy{{Line: "hosts: {read: [a.test]}", Flag: "--read a.test"}, {Line: "hosts: {write: [a.test]}"}, {Advice: "Check the address."}}
	for _, fix := range [][2]string{{want[0].Line, want[0].Flag}, {want[1].Line, "--write $(reboot)"}, {want[2].Advice, ""}} {
		e := block("https://a.test/")
		journal.NoteFix(&e, fix[0], fix[1])
		r.add(e)
	}
	r.end()
	var got []notice.Remedy
	for _, s := range r.read(0).Steps[1:4] {
		got = append(got, s.Fix)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	testenv.Contains(t, r.html(false), want[0].Line, want[0].Flag, want[1].Line, want[2].Advice)
}

func TestWhatARuleAllowedShowsItsFields(t *testing.T) {
	r := newRecord(t)
	values := func(value string) []any { return []any{object{"label": "Item", "value": value}} }
	pressed := press("", "allowed", "")
	pressed.Detail["fields"] = values("green tea")
	r.add(click(), pressed)
	r.fetch("POST", shop, 200, object{"fields": values("oolong")})
	r.fetch("POST", shop, 200, object{"fields": values("sencha")})
	r.end()
	testenv.Contains(t, r.html(false), "green tea", "oolong", "sencha")

	room := allowances
	room[classFields].bytes = 0
	full := newReader(r.state, testRun, room)
	testenv.Check(t, full.advance())
	if got := full.since(0).Steps[2].Requests[1].Fields; !slices.Equal(got, noRoomForFields) {
		t.Errorf("with no room: %v", got)
	}
}

func TestALargeQuestionKeepsItsAnswer(t *testing.T) {
	r := newRecord(t)
	large := question("q1", "request")
	large.Detail["fields"] = slices.Repeat([]any{object{"label": "Text", "value": strings.Repeat("tea ", 2000)}}, 5)
	r.add(large, answer("q1", "approved"))
	r.end()
	if q := r.read(0).Steps[1].Question; q.ID != "q1" || q.Summary != "Pay" || q.Outcome != "approved" {
		t.Errorf("question %q, %q, is %q", q.ID, q.Summary, q.Outcome)
	}
}

func TestEveryViewGivesOneVerdict(t *testing.T) {
	const picture = "pictures/000001.png"
	alter := func(path string) error { return os.WriteFile(path, []byte("{}"), 0o600) }
	for _, c := range []struct {
		file   string
		damage func(string) error
		says   string
	}{
		{"forms.json", alter, "forms.json is not the file that the record vouches for"},
		{"forms.json", os.Remove, "a forms file that cannot be read"},
		{picture, alter, "picture 000001.png was altered"},
		{picture, os.Remove, "picture 000001.png is missing"},
		{"audit.jsonl", alter, "the record was cut"},
		{"../../heads/" + testRun, os.Remove, "the signed head is missing"},
	} {
		t.Run(c.says, func(t *testing.T) {
			r := newRecord(t)
			r.picture("")
			forms, err := report.SaveForms(r.state, testRun, []dom.FormState{{Touched: true}}, nil)
			testenv.Check(t, err)
			r.add(forms)
			r.end()
			before := r.read(0)
			if s := r.summary(); before.Verification.State != Whole || s.Verification != Whole || s.Label != before.Verdict.Label {
				t.Fatalf("before: %+v, and in the list %+v", before, s)
			}

			testenv.Check(t, c.damage(filepath.Join(filepath.Dir(r.path()), c.file)))
			_, err = report.Verify(r.state, testRun)
			if s := r.summary(); s.Verification != Broken || s.Label != "Broken record" {
				t.Errorf("the list has %+v", s)
			}
			for _, text := range []string{
				fmt.Sprint(err), report.Build(r.state, testRun).Record.Problem, r.read(before.LastSeq).Verification.Message,
				r.read(0).Verification.Message, r.html(false),
			} {
				testenv.Contains(t, text, c.says)
			}
		})
	}
}

func TestALiveRunsPictureIsWatched(t *testing.T) {
	r := newRecord(t)
	name, _ := r.picture("")
	r.sync()
	before := r.read(0)
	if s := r.summary(); before.Verification.State != Live || s.Label != "" {
		t.Fatalf("%+v, %+v", before.Verification, s)
	}
	testenv.Check(t, os.WriteFile(filepath.Join(screenshots.Folder(r.state, testRun), name), nil, 0o600))
	_, _, err := Picture(r.state, testRun, name)
	if v, s := r.read(before.LastSeq).Verification, r.summary(); v.State != Broken || s.Verification != Broken || !errors.Is(err, ErrAltered) {
		t.Errorf("%+v, in the list %+v, and the picture: %v", v, s, err)
	}
}

func TestOnlyARunThatIsOverKeepsItsSummary(t *testing.T) {
	r := newRecord(t)
	spent, cancel := context.WithCancel(t.Context())
	cancel()
	for want := range 2 {
		r.sync()
		if s := r.summary(); s.Counts.Actions != want || Summarize(spent, r.state, testRun) != nil {
			t.Errorf("live: %+v", s)
		}
		r.add(click())
	}
	r.end()
	if read, kept := r.summary(), Summarize(spent, r.state, testRun); kept == nil || *kept != read || read.Counts.Actions != 2 {
		t.Errorf("read %+v, and with no time to read %+v", read, kept)
	}
}
