package replay

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/internal/record/screenshots"
	"sallyport/internal/testenv"
)

const (
	testRun = "20260101-000000-test"
	shop    = "https://shop.test/cart"
)

type object = map[string]any

// record writes a real record and its pictures.
type record struct {
	testing.TB
	state    string
	writer   *audit.Writer
	pictures *screenshots.Store
	requests int
}

func newRecord(t testing.TB) *record {
	r := &record{TB: t, state: t.TempDir()}
	var err error
	r.writer, err = audit.Create(r.state, testRun, encode.Event)
	testenv.Check(t, err)
	t.Cleanup(func() { _ = r.writer.Close() })
	r.pictures = screenshots.New(r.state, testRun)
	r.add(audit.Event{Type: "run_start", Detail: object{"policy": "shop", "commits": "ask", "started_by": "ana"}})
	return r
}

func (r *record) add(events ...audit.Event) {
	for _, e := range events {
		seq, err := r.writer.Record(e)
		testenv.Check(r, err)
		if seq%5000 == 0 { // lest the writer's buffer fill
			r.sync()
		}
	}
}

// sync adds a line that makes no step, and waits until it is signed.
func (r *record) sync() {
	_, err := r.writer.Commit(audit.Event{Type: "browser_start"})
	testenv.Check(r, err)
}

func (r *record) end() {
	r.add(audit.Event{Type: "run_end"})
	testenv.Check(r, r.writer.Close())
}

func (r *record) read(after uint64) Timeline {
	r.Helper()
	timeline, err := Read(r.state, testRun, after)
	testenv.Check(r, err)
	return timeline
}

func (r *record) path() string { return filepath.Join(r.state, "runs", testRun, "audit.jsonl") }

func (r *record) edit(change func([]byte) []byte) {
	data, err := os.ReadFile(r.path())
	testenv.Check(r, err)
	testenv.Check(r, os.WriteFile(r.path(), change(data), 0o600))
}

// fetch adds an allowed request, and its answer unless status is 0.
func (r *record) fetch(method, url string, status int, detail object) {
	r.requests++
	detail["request"] = r.requests
	r.add(audit.Event{Type: "request", Verdict: "allowed", Method: method, URL: url, Write: method != "GET", Detail: detail})
	if status != 0 {
		r.add(audit.Event{Type: "response", Status: status, Detail: object{"request": r.requests}})
	}
}

func (r *record) picture(question string) (name string, data []byte) {
	var encoded bytes.Buffer
	testenv.Check(r, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 8, 8))))
	name, digest, err := r.pictures.Put(screenshots.Question, encoded.Bytes())
	testenv.Check(r, err)
	r.add(audit.Event{Type: "picture", Detail: object{"name": name, "sha256": digest, "question": question}})
	return name, encoded.Bytes()
}

func click() audit.Event {
	return audit.Event{Type: "cdp", Method: "Input.dispatchMouseEvent", Page: shop, Detail: object{"x": 10.4, "y": 20}}
}

func field(name string) audit.Event {
	return audit.Event{Type: "cdp", Method: "field", Detail: object{"name": name}}
}

func question(id, kind string) audit.Event {
	return audit.Event{Type: "question", Page: shop, Detail: object{
		"id": id, "kind": kind, "summary": "Pay", "fields": []any{object{"label": "Item", "value": "tea"}},
	}}
}

func answer(id, outcome string) audit.Event {
	return audit.Event{Type: "answer", Detail: object{"id": id, "outcome": outcome, "by": "bo"}}
}

func press(id, verdict, reason string) audit.Event {
	return audit.Event{Type: "press", Verdict: verdict, Reason: reason, Detail: object{"role": "button", "name": "Pay", "question": id}}
}

func block(url string) audit.Event {
	return audit.Event{Type: "request", Verdict: "refused", Reason: "host_not_declared", Method: "GET", URL: url}
}

// outline gives a line for each step.
func outline(timeline Timeline) string {
	var lines []string
	for _, s := range timeline.Steps {
		parts := []string{s.Kind, s.Actor, s.Title, s.Reason, s.Picture}
		if s.Count > 0 {
			parts = append(parts, fmt.Sprint("x", s.Count))
		}
		if s.Reads > 0 {
			parts = append(parts, fmt.Sprint("reads=", s.Reads))
		}
		if q := s.Question; q != nil {
			parts = append(parts, fmt.Sprint("findings=", len(q.Findings)), q.Picture, q.Outcome, q.By, q.Recheck)
		}
		for _, r := range s.Requests {
			parts = append(parts, r.Method, fmt.Sprint(r.Status), r.Refused)
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
	}
	return strings.Join(lines, "\n")
}

func wantOutline(t *testing.T, timeline Timeline, want string) {
	t.Helper()
	if got := outline(timeline); got != strings.TrimSpace(want) {
		t.Errorf("got:\n%s\nwant:%s", got, want)
	}
}
