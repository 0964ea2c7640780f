package console

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/answer/control"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/approval"
	"sallyport/internal/testenv"
)

func TestAnAnswerIsBoundToItsVersion(t *testing.T) {
	f := newFixture(t)
	c := f.as(ana, false)
	q, result := f.ask(png)
	route, stale := approve(q)
	testenv.Check(t, f.queue.Note(q.ID, "the total is high"))
	q, _, _ = f.queue.Question(q.ID)
	_, fresh := approve(q)
	c.want("page_changed", route, stale)
	for _, body := range []string{
		"", "null", `{"approve":true}`, `{"version":"` + q.Version + `"}`, fresh + fresh, `{"by":"the boss",` + fresh[1:], `{"endpoint":true,` + fresh[1:],
		`{"note":"` + strings.Repeat("x", maxNote+1) + `",` + fresh[1:],
	} {
		c.want("bad_request", route, body)
	}
	c.and("Content-Type", "text/plain").want("bad_request", route, fresh)
	c.want("too_large", route, fresh+strings.Repeat(" ", maxBody))
	f.untouched(1)
	c.want("", "POST /runs/"+liveID+"/pause", "")
	c.want("paused", route, fresh)
	c.want("", "POST /runs/"+liveID+"/resume", "")
	c.want("", route, fresh)
	if got := <-result; got.Outcome != approval.Approved || got.Answer.By != ana.String() {
		t.Errorf("%+v", got)
	}
	c.want("no_question", route, fresh)
}

func TestEventsFollowTheQuestions(t *testing.T) {
	f := newFixture(t)
	next := f.as(ana, true).follow("/events")
	testenv.Contains(t, next(), `"questions":[]`, liveID)
	q, _ := f.ask(png)
	event := next()
	for event != "" && !strings.Contains(event, q.Version) {
		event = next()
	}
	testenv.Contains(t, event, `"has_picture":true`, `"policy":"shop"`, `"fields":[]`, `"barred":"A viewer`)
	if strings.Contains(event, q.Picture) {
		t.Error("a card names a file")
	}
}

func TestASlowWatcherHoldsNothingUp(t *testing.T) {
	f := newFixture(t)
	c := f.as(ana, true)
	next := c.follow("/runs/" + liveID + "/live")
	const frames = 500
	picture := make([]byte, 256<<10)
	for i := range frames {
		f.fake.frames <- liveinput.Frame{JPEG: picture, Title: fmt.Sprint("frame ", i+1)}
	}
	for seen := 1; !strings.Contains(next(), fmt.Sprint("frame ", frames)); seen++ {
		if seen >= frames-1 {
			t.Fatal("no frame was skipped, or the last was")
		}
	}
	c.want("", "DELETE /session", "")
	testenv.Eventually(t, "the watch to end", func() bool { return f.fake.watchers.Load() == 0 })
}

func TestATakeOverOutlastsItsSession(t *testing.T) {
	f := newFixture(t)
	const run, typed = "POST /runs/" + liveID, `{"events":[{"type":"text","text":"x"}]}`
	first, second, other := f.as(ana, false), f.as(ana, false), f.as(control.Person{Name: "bo", UID: 7}, false)
	first.want("not_taken_over", run+"/input", typed)
	first.want("", run+"/takeover", "")
	first.want("", run+"/input", typed)
	first.want("bad_request", run+"/input", `{"events":[{"kind":"text"}]}`)
	second.want("not_taken_over", run+"/input", typed)
	other.want("taken_over", run+"/takeover", "")
	first.want("", "DELETE /session", "")
	testenv.Contains(t, other.want("", "GET /runs/"+liveID, ""), `"taken_over"`)
	second.want("", run+"/takeover", "")
	second.want("", run+"/input", typed)
	testenv.Contains(t, other.want("", run+"/handback", ""), `"running"`)
	second.want("not_taken_over", run+"/input", typed)
	if got := f.fake.done.Load(); got != 4 {
		t.Errorf("the run was operated %d times", got)
	}
}

func TestPicturesAndReportsCannotBecomePages(t *testing.T) {
	f := newFixture(t)
	f.ended("old", 0)
	c := f.as(ana, true)
	q, _ := f.ask("<svg><script>alert(1)</script></svg>")
	c.want("no_picture", "GET /questions/"+q.ID+"/picture", "")
	response := c.send("GET", apiPrefix+"/runs/old/report", "")
	testenv.Check(t, response.Body.Close())
	testenv.Contains(t, response.Header.Get("Content-Disposition"), "attachment", "sallyport-old.html")
	for _, run := range []string{"none", "..%2Fruns%2Fold", "a%20b"} {
		for _, part := range []string{"", "/timeline", "/report", "/live", "/pictures/1.jpg"} {
			c.want("no_run", "GET /runs/"+run+part, "")
		}
	}
}

func TestRunsArePagedNewestFirst(t *testing.T) {
	f := newFixture(t)
	f.record(liveID)
	f.record("20260103-elsewhere")
	f.ended("20260104", 0)
	f.ended("20260101", 3000)
	testenv.Check(t, f.record("20251231").Close())
	c := f.as(ana, true)
	for query, want := range map[string]string{
		"":                          "20260104 ended why," + liveID + " running ,20260101 ended why,20251231 unfinished ,",
		"?limit=1":                  "20260104 ended why,",
		"?limit=1&before=20260104":  liveID + " running ,",
		"?limit=1&before=" + liveID: "20260101 ended why,",
		"?before=2":                 "",
	} {
		var runs []control.Status
		testenv.Check(t, json.Unmarshal([]byte(c.want("", "GET /runs"+query, "")), &runs))
		got := ""
		for _, run := range runs {
			got += fmt.Sprintf("%s %s %s,", run.ID, run.State, run.Reason)
		}
		if got != want {
			t.Errorf("%q: %s", query, got)
		}
	}
	c.want("bad_request", "GET /runs?limit=0", "")
}

// The old runs are empty folders, which is all that a listing sees of them.
func BenchmarkRunsOf100000(b *testing.B) {
	f := newFixture(b)
	for i := range usualRuns {
		f.ended(fmt.Sprint("2026-", i), 2000)
	}
	for i := range 100_000 {
		id := fmt.Sprintf("20250101-%06d-000abcdef", i)
		testenv.Check(b, os.Mkdir(filepath.Join(f.state, "runs", id), 0o700))
	}
	c := f.as(ana, true)
	for b.Loop() {
		c.want("", "GET /runs", "")
	}
}

func apiDocs(t *testing.T) string {
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "reference", "api.md"))
	testenv.Check(t, err)
	return string(text)
}

func TestTheDocsListExactlyTheRoutes(t *testing.T) {
	var listed, served []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([A-Z]+ /.*?)` \\| (\\w+)").FindAllStringSubmatch(apiDocs(t), -1) {
		listed = append(listed, row[1]+" "+row[2])
	}
	for _, r := range newFixture(t).routes() {
		who := map[audience]string{byMethod: "approver", anySession: "viewer", noSession: "anyone"}[r.audience]
		if r.method == "GET" && r.audience == byMethod {
			who = "viewer"
		}
		served = append(served, r.method+" "+apiPrefix+r.path+" "+who)
	}
	if !slices.Equal(listed, served) {
		t.Errorf("listed %q\nserved %q", listed, served)
	}
	for _, r := range refusals {
		testenv.Contains(t, apiDocs(t), "`"+r.Reason+"`")
	}
}

func TestTheDocsExampleApproves(t *testing.T) {
	for _, program := range []string{"curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(t, program)
		}
	}
	f := newFixture(t)
	_, result := f.ask(png)
	link, err := f.Link(ana, false)
	testenv.Check(t, err)
	example := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(apiDocs(t))[1]
	shell := exec.CommandContext(t.Context(), "sh", "-ec", `sallyport() { echo "$LINK"; }; `+example)
	shell.Dir, shell.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "LINK=" + link}
	if output, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(output), `"outcome":"approved"`) {
		t.Fatalf("%v: %s", err, output)
	}
	testenv.Contains(t, (<-result).Answer.By, "ana")
}
