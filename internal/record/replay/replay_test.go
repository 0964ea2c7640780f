package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/testenv"
)

func TestTimelineSaysWhyItClicked(t *testing.T) {
	r := newRecord(t)
	r.add(audit.Event{Type: "cdp", Method: "Page.navigate", URL: shop})
	r.fetch("GET", shop, 200, object{"dest": "document"})
	r.fetch("GET", "https://shop.test/a.css", 200, object{})
	r.add(block("https://ads.test/1"), block("https://ads.test/2?x"))
	r.picture("")
	r.add(audit.Event{Type: "finding", Detail: object{"kind": "instruction", "severity": "high", "place": "hidden", "evidence": "Buy it"}})
	r.add(audit.Event{Type: "cdp", Method: "Input.insertText", Detail: object{"characters": 3}}, field("Item"))
	script := audit.Event{Type: "cdp", Method: "Runtime.evaluate"}
	r.add(script, field("Size"), script, script, click(), question("q1", "press"))
	r.picture("q1")
	r.add(answer("q1", "approved"), press("q1", "allowed", ""))
	r.fetch("POST", "https://shop.test/order", 303, object{"question": "q1"})
	r.fetch("GET", "https://shop.test/thanks", 200, object{"dest": "document"})
	r.add(click(), question("q2", "press"), answer("q2", "voided"), press("q2", "refused", "page_changed"))
	r.add(question("q3", "request"), answer("q3", "approved"))
	r.fetch("POST", "https://shop.test/api", 0, object{"question": "q3"})
	r.add(audit.Event{Type: "request", Verdict: "refused", Reason: "not_recorded", Method: "POST", URL: "https://shop.test/api", Detail: object{"request": r.requests}})
	by := object{"by": "bo"}
	typed := audit.Event{Type: "person", Method: "type", Detail: object{"by": "bo", "characters": 4, "name": "Code"}}
	r.add(audit.Event{Type: "takeover", Detail: by}, typed, audit.Event{Type: "person", Method: "key", Detail: object{"by": "bo", "key": "Enter"}})
	r.fetch("POST", "https://shop.test/code", 200, object{"by": "bo"})
	r.add(audit.Event{Type: "handback", Detail: by})
	r.add(audit.Event{Type: "pause", Detail: by}, audit.Event{Type: "stop", Detail: by}, audit.Event{Type: "from_the_future"})
	r.end()

	timeline := r.read(0)
	wantOutline(t, timeline, `
run sallyport The run started
navigate agent Opened shop.test/cart 000001.png reads=1 GET 200
blocked page Blocked ads.test host_not_declared x2
finding page Found hidden text that may steer the agent (instruction, high)
type agent Typed 3 characters into “Item”
type agent Changed “Size”
script agent Ran a script in the page x2
click agent Clicked button “Pay”
commit sallyport Asked: Pay findings=1 000002.png approved bo unchanged POST 303
navigate page The page went to shop.test/thanks GET 200
click agent Clicked button “Pay”
commit sallyport Asked: Pay page_changed findings=1 voided bo changed
commit sallyport Asked: Pay findings=1 approved bo POST 0 not_recorded
blocked page Blocked POST shop.test/api not_recorded
operator person bo took over from the agent
person person Typed 4 characters into “Code”
person person Pressed Enter
write person Sent POST shop.test/code POST 200
operator person bo handed back to the agent
operator person bo paused the run
operator person bo stopped the run
run sallyport The run ended`)
	if want := (Counts{Actions: 9, Questions: 3, Writes: 2, Reads: 3, Blocked: 4}); timeline.Counts != want {
		t.Errorf("counts %+v, want %+v", timeline.Counts, want)
	}
	if timeline.State != "ended" || timeline.Verification.State != Whole {
		t.Errorf("state %s, %+v", timeline.State, timeline.Verification)
	}
}

func TestLinesThatLeaveTheLinkUnsaid(t *testing.T) {
	r := newRecord(t)
	r.add(audit.Event{Type: "cdp", Method: "Page.navigate", URL: shop})
	r.fetch("GET", shop, 200, object{}) // as the first release wrote it
	r.add(audit.Event{Type: "cdp", Method: "Input.insertText", Detail: object{"characters": 1}})
	r.add(question("q1", "exfiltration"), answer("q1", "approved"), field("Item"))
	r.sync()
	wantOutline(t, r.read(1), `
navigate agent Opened shop.test/cart GET 200
type agent Typed 1 character into “Item”
commit sallyport Asked: Pay findings=0 approved bo`)
}

func TestALiveRunGivesWhatIsNewOrChanged(t *testing.T) {
	r := newRecord(t)
	r.add(click(), question("q1", "press"))
	r.sync()
	before := r.read(0)
	r.add(answer("q1", "declined"), audit.Event{Type: "takeover", Detail: object{"by": "bo"}})
	r.sync()
	var polls sync.WaitGroup
	for range 4 {
		polls.Go(func() { _, _ = Read(r.state, testRun, 1) })
	}
	polls.Wait()
	later := r.read(before.LastSeq)
	wantOutline(t, later, "\ncommit sallyport Asked: Pay findings=0 declined bo\noperator person bo took over from the agent")
	if later.State != "taken_over" || later.Verification.State != Live || before.Steps[2].Question.Outcome != "" {
		t.Errorf("before %+v, later %+v", before, later)
	}
	wantOutline(t, r.read(later.LastSeq), "")

	// A poll does not go back over signed lines. Opening the run does, and so does its end.
	r.edit(func(data []byte) []byte { return bytes.Replace(data, []byte(`"ana"`), []byte(`"eve"`), 1) })
	if v := r.read(later.LastSeq).Verification; v.State != Live {
		t.Errorf("a poll read the record again: %+v", v)
	}
	r.end()
	if v := r.read(later.LastSeq).Verification; v.State != Broken {
		t.Errorf("the edit went unseen at the end: %+v", v)
	}
}

func TestAnUnsignedTailIsNotBroken(t *testing.T) {
	r := newRecord(t)
	r.sync()
	headPath := filepath.Join(r.state, "heads", testRun)
	early, err := os.ReadFile(headPath)
	testenv.Check(t, err)
	r.add(click())
	r.sync()
	late, err := os.ReadFile(headPath)
	testenv.Check(t, err)
	for _, head := range [][]byte{early, late, early} {
		testenv.Check(t, os.WriteFile(headPath, head, 0o600))
		if timeline := r.read(1); timeline.Verification.State != Live || timeline.Counts.Actions != 1 {
			t.Errorf("live: %+v", timeline)
		}
	}
	testenv.Check(t, r.writer.Close())
	testenv.Check(t, os.WriteFile(headPath, early, 0o600))
	r.edit(func(data []byte) []byte { return append(data, `{"v":1,"se`...) })
	if timeline := r.read(1); timeline.Verification.State != Unfinished || timeline.State != "unfinished" {
		t.Errorf("killed: %+v", timeline)
	}
}

func TestABrokenRecordIsShownAndMarked(t *testing.T) {
	replace := func(old, with string) func(*record) {
		return func(r *record) {
			r.edit(func(data []byte) []byte { return bytes.Replace(data, []byte(old), []byte(with), 1) })
		}
	}
	for name, c := range map[string]struct {
		damage func(*record)
		steps  int
	}{
		"edited":      {replace(`"y":20`, `"y":210`), 3},
		"last edited": {replace(`run_end`, `run_gone`), 2},
		"garbled":     {replace(`{"v":1,"seq":3`, `?`), 2},
		"cut":         {func(r *record) { r.edit(func(d []byte) []byte { return d[:bytes.IndexByte(d, '\n')+1] }) }, 1},
		"added to":    {func(r *record) { r.edit(func(d []byte) []byte { return append(d, d...) }) }, 6},
		"no head":     {func(r *record) { testenv.Check(r, os.Remove(filepath.Join(r.state, "heads", testRun))) }, 3},
		"no record":   {func(r *record) { testenv.Check(r, os.Remove(r.path())) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRecord(t)
			r.add(click())
			r.end()
			r.read(0)
			c.damage(r)
			_, problem := records.Verify(r.state, testRun)
			for _, after := range []uint64{3, 0} {
				if v := r.read(after).Verification; v != verification(records.Report{}, problem) {
					t.Errorf("after %d: %+v, and Verify says %v", after, v, problem)
				}
			}
			if steps := r.read(0).Steps; len(steps) != c.steps {
				t.Errorf("%d steps, want %d", len(steps), c.steps)
			}
			testenv.Contains(t, r.html(true), "Broken record.")
		})
	}
}

func TestOnlyAPictureThatTheRecordNamesIsServed(t *testing.T) {
	r := newRecord(t)
	name, want := r.picture("")
	changed, _ := r.picture("")
	unnamed, _, err := r.pictures.Put("png", want)
	testenv.Check(t, err)
	r.end()
	if got, kind, err := Picture(r.state, testRun, name); err != nil || kind != "image/png" || !bytes.Equal(got, want) {
		t.Errorf("got %d bytes of %q, %v", len(got), kind, err)
	}
	for _, name := range []string{unnamed, "../audit.jsonl", ""} {
		if _, _, err := Picture(r.state, testRun, name); !errors.Is(err, ErrNoPicture) {
			t.Errorf("%q: %v", name, err)
		}
	}
	for _, run := range []string{"nothing", "../runs/" + testRun} {
		if _, _, err := Picture(r.state, run, name); !errors.Is(err, ErrNoRun) {
			t.Errorf("%q: %v", run, err)
		}
	}
	files, _ := filepath.Glob(filepath.Join(r.state, "runs", testRun, "*", changed))
	testenv.Check(t, os.WriteFile(files[0], want, 0o600))
	if _, _, err := Picture(r.state, testRun, changed); err == nil {
		t.Error("a replaced picture was served")
	}
	testenv.Contains(t, r.html(true), "is not the one that the record names")
}

func TestAFloodHidesNoQuestion(t *testing.T) {
	b := newBuilder(testRun, allowances)
	for i := range 12_000 {
		b.add(audit.Entry{Event: click()})
		b.add(audit.Entry{Event: block(fmt.Sprintf("https://%d.test/", i))})
	}
	b.add(audit.Entry{Event: question("q1", "press")})
	b.add(audit.Entry{Event: answer("q1", "approved")})
	timeline := b.since(0)
	last := timeline.Steps[len(timeline.Steps)-1]
	if len(timeline.Steps) != 15_001 || timeline.LeftOut != 9000 || timeline.Counts.Blocked != 12_000 || last.Question.Outcome != "approved" {
		t.Errorf("%d steps, %d left out, %+v, the last %+v", len(timeline.Steps), timeline.LeftOut, timeline.Counts, last)
	}
}

// busy adds about n lines: a click, a block and four reads, over and over.
func (r *record) busy(n int) {
	for range n / 10 {
		r.add(click(), block("https://ads.test/pixel"))
		for range 4 {
			r.fetch("GET", "https://shop.test/assets/picture.png?size=large", 200, object{"dest": "image", "mode": "no-cors"})
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	for _, lines := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			r := newRecord(b)
			r.busy(lines)
			r.end()
			for b.Loop() {
				_, err := json.Marshal(r.read(0))
				testenv.Check(b, err)
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc)/1e6, "MB-kept")
		})
	}
}

func BenchmarkPoll(b *testing.B) {
	r := newRecord(b)
	r.busy(10_000)
	r.sync()
	last := r.read(0).LastSeq
	for b.Loop() {
		r.read(last)
	}
}

// The first release recorded no destination for a request over plain http.
func TestANavigationWithoutADestinationKeepsItsStep(t *testing.T) {
	r := newRecord(t)
	r.add(audit.Event{Type: "cdp", Method: "Page.navigate", URL: "http://plain.test/"}, block("http://plain.test/"))
	r.end()
	testenv.Contains(t, outline(r.read(0)), "navigate agent Tried to open http://plain.test")
}
