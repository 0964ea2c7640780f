package webhook

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/testenv"
	"sallyport/policy/policyfile"
)

const secretPath = "/services/hush-path?token=hush-query"

func key(fill string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(fill, 32)))
}

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	testenv.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func load(rest string) ([]*Target, error) {
	p, err := policyfile.Parse("policy.yaml", []byte("version: 1\nname: shop\nhosts: {read: [shop.test]}\n"+rest+"\n"))
	if err != nil {
		return nil, err
	}
	return Load(p)
}

func await[T any](t *testing.T, j *testenv.Journal[T], n int) []T {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	if _, err := j.Wait(ctx, func(T) bool { return len(j.All()) >= n }); err != nil {
		t.Fatalf("%d of %d entries came", len(j.All()), n)
	}
	return j.All()
}

type arrival struct {
	header http.Header
	body   []byte
	at     time.Time
}

type receiver struct {
	*httptest.Server
	got testenv.Journal[arrival]
}

// receive answers with each handler in turn, and then stays with the last.
func receive(t *testing.T, answers ...http.HandlerFunc) *receiver {
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.got.Add(arrival{request.Header, body, time.Now()})
		answers[min(len(r.got.All()), len(answers))-1](w, request)
	}))
	t.Cleanup(r.Close)
	return r
}

func status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, r.URL.String())
	}
}

func silence(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func slackAt(addresses ...string) string {
	text := "notify:\n"
	for _, address := range addresses {
		text += fmt.Sprintf("- {url: %q, format: slack}\n", address+secretPath)
	}
	return text
}

// rig is a queue with a notifier on it.
type rig struct {
	targets      []*Target
	stop         func()
	results, log testenv.Journal[string]

	mu      sync.Mutex
	open    []approval.Question
	changed chan struct{}
}

func newRig(t *testing.T, rest string) *rig {
	t.Helper()
	targets, err := load(rest)
	testenv.Check(t, err)
	for _, target := range targets {
		target.retryTiming = retryTiming{try: time.Hour, firstWait: 10 * time.Millisecond, longestWait: 80 * time.Millisecond}
	}
	r := &rig{targets: targets, changed: make(chan struct{})}
	say := func(format string, args ...any) { r.log.Add(fmt.Sprintf(format, args...)) }
	r.stop = Start(Config{
		Targets: targets, Queue: r, Policy: "shop", ConsoleURL: func() string { return "https://console.test/" },
		Count: r.results.Add, Warn: say, Say: say,
	})
	t.Cleanup(func() {
		r.stop()
		for _, line := range r.log.All() {
			if strings.Contains(line, "hush") || strings.Contains(line, "127.0.0.1") {
				t.Errorf("the log names the address: %s", line)
			}
		}
	})
	return r
}

func (r *rig) Questions() ([]approval.Question, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.open, r.changed
}

func (r *rig) show(open ...approval.Question) {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.changed)
	r.open, r.changed = open, make(chan struct{})
}

func question(id string) approval.Question {
	const private = "PRIVATE"
	opened := time.Date(2026, 3, 4, 5, 6, 7, 8, time.UTC)
	return approval.Question{
		ID: id, Run: "r1", Kind: approval.KindPress, Site: "shop.test:8443", Opened: opened, Expires: opened.Add(5 * time.Minute),
		Summary: private, Page: private, Title: private, Rule: private, Picture: private, Warnings: []string{private}, Notes: []string{private},
		Control: &approval.Control{Name: private}, Request: &approval.Request{URL: private},
		Fields: []approval.Field{{Label: private, Value: private}}, Facts: []approval.Fact{{Value: private}},
	}
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if strings.Join(got, " ") != strings.Join(want, " ") {
		t.Errorf("got %q, want %q", got, want)
	}
}
