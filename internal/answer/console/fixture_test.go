package console

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/internal/answer/control"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/approval"
	"sallyport/internal/testenv"
)

const (
	liveID = "20260102-000000-000live"
	png    = "\x89PNG\r\n\x1a\nrest"
)

var (
	ana     = control.Person{Name: "ana", UID: 1001, Means: "in the console"}
	starter = control.Person{Name: "sam", UID: 1002, Means: "in the console"}
)

// fakeRun counts all that is done to it.
type fakeRun struct {
	done, watchers atomic.Int32
	frames         chan liveinput.Frame
}

func (f *fakeRun) count() error                                                    { f.done.Add(1); return nil }
func (f *fakeRun) Pause(string) error                                              { return f.count() }
func (f *fakeRun) Resume(string) error                                             { return f.count() }
func (f *fakeRun) Stop(string) error                                               { return f.count() }
func (f *fakeRun) TakeOver(string) error                                           { return f.count() }
func (f *fakeRun) HandBack(string) error                                           { return f.count() }
func (f *fakeRun) Input(context.Context, string, []liveinput.Input) error          { return f.count() }
func (f *fakeRun) TakeBack(string, string) error                                   { return f.count() }
func (*fakeRun) Standing() []approval.Standing                                     { return nil }
func (*fakeRun) Holding(bool)                                                      {}
func (*fakeRun) Opened(approval.Question) error                                    { return nil }
func (*fakeRun) Closed(approval.Question, approval.Outcome, approval.Answer) error { return nil }

func (f *fakeRun) Watch(ctx context.Context, see func(liveinput.Frame)) error {
	f.watchers.Add(1)
	defer f.watchers.Add(-1)
	for {
		select {
		case frame := <-f.frames:
			see(frame)
		case <-ctx.Done():
			return nil
		}
	}
}

type fixture struct {
	*Server
	t      testing.TB
	socket *control.Server
	fake   *fakeRun
	queue  *approval.Queue
	url    string
}

func newFixture(t testing.TB, tune ...func(*Server)) *fixture {
	state := t.TempDir()
	socket, err := control.Listen(state, nil)
	testenv.Check(t, err)
	listener := httptest.NewUnstartedServer(nil)
	public := &url.URL{Scheme: "http", Host: listener.Listener.Addr().String()}
	s, err := New(&socket.Registry, state, public)
	testenv.Check(t, err)
	testenv.Check(t, socket.OfferConsole(s.Link))
	for _, change := range tune {
		change(s)
	}
	listener.Config.Handler = s
	listener.Start()
	f := &fixture{Server: s, t: t, socket: socket, fake: &fakeRun{frames: make(chan liveinput.Frame)}, url: listener.URL}
	f.queue = approval.NewQueue(liveID, time.Minute, f.fake)
	remove := socket.Add(control.Run{ID: liveID, Policy: "shop", Caller: "sam (uid 1002)", BarStarter: true, Queue: f.queue, Controls: f.fake, Screen: f.fake, Answers: f.fake})
	t.Cleanup(func() { f.queue.Close(); remove(); listener.Close(); socket.Close() })
	return f
}

// record starts a run's record.
func (f *fixture) record(id string) *audit.Writer {
	w, err := audit.Create(f.state, id, encode.Event)
	testenv.Check(f.t, err)
	_, err = w.Record(audit.Event{Type: "run_start", Detail: map[string]any{"policy": "shop"}})
	testenv.Check(f.t, err)
	f.t.Cleanup(func() { _ = w.Close() })
	return w
}

func (f *fixture) ended(id string, lines int) {
	w := f.record(id)
	for range lines {
		_, _ = w.Record(audit.Event{Type: "request", Method: "GET", URL: "https://shop.test/"})
	}
	_, err := w.Record(audit.Event{Type: "run_end", Reason: "why"})
	testenv.Check(f.t, err)
	testenv.Check(f.t, w.Close())
}

// ask opens a question on an empty queue.
func (f *fixture) ask(picture string) (approval.Question, <-chan approval.Result) {
	_, changed := f.queue.Questions()
	result := make(chan approval.Result, 1)
	go func() {
		result <- f.queue.Await(f.t.Context(), approval.Commit{Describe: func(string) approval.Question {
			return approval.Question{Kind: approval.KindPress, Summary: "Pay", Picture: "/state/picture.png", PNG: []byte(picture)}
		}})
	}()
	<-changed
	open, _ := f.queue.Questions()
	return open[0], result
}

func (f *fixture) untouched(questions int) {
	f.t.Helper()
	if open, _ := f.queue.Questions(); len(open) != questions || f.fake.done.Load() != 0 {
		f.t.Errorf("%d questions are open, and the run was operated %d times", len(open), f.fake.done.Load())
	}
}

// caller sends its headers with each request.
type caller struct {
	*fixture
	headers []string
}

func (f *fixture) with(headers ...string) caller { return caller{f, headers} }

func (c caller) and(headers ...string) caller {
	return caller{c.fixture, append(append([]string{}, c.headers...), headers...)}
}

func (f *fixture) code(p control.Person, viewer bool) string {
	link, err := f.Link(p, viewer)
	testenv.Check(f.t, err)
	_, code, _ := strings.Cut(link, "#")
	return `{"code":"` + code + `"}`
}

func (f *fixture) as(p control.Person, viewer bool) caller { return f.with().enter(f.code(p, viewer)) }

func (c caller) enter(body string) caller {
	c.t.Helper()
	response := c.send("POST", apiPrefix+"/session", body)
	defer func() { _ = response.Body.Close() }()
	var session sessionReply
	if err := json.NewDecoder(response.Body).Decode(&session); err != nil || session.Token == "" {
		c.t.Fatalf("sign-in: %s, %v", response.Status, err)
	}
	cookie := response.Cookies()[0]
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode {
		c.t.Errorf("cookie %s", cookie)
	}
	return c.and("Cookie", cookie.Name+"="+cookie.Value, tokenHeader, session.Token)
}

func (c caller) send(method, path, body string) *http.Response {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), testenv.Patience)
	c.t.Cleanup(cancel)
	r, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	testenv.Check(c.t, err)
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(c.headers); i += 2 {
		r.Header.Set(c.headers[i], c.headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(r)
	testenv.Check(c.t, err)
	for name, want := range safetyHeaders {
		if got := response.Header.Get(name); got != want {
			c.t.Errorf("%s %s: %s is %q", method, path, name, got)
		}
	}
	return response
}

// want calls "METHOD /path" of the API, and expects a refusal's reason, or with "" success.
func (c caller) want(reason, route, body string) string {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	response := c.send(method, apiPrefix+path, body)
	defer func() { _ = response.Body.Close() }()
	var text []byte
	if response.Header.Get("Content-Type") != "text/event-stream" {
		text, _ = io.ReadAll(response.Body)
	}
	var got refusal
	if response.StatusCode >= 300 && (json.Unmarshal(text, &got) != nil || got.Reason == "" || got.Fix == "") || got.Reason != reason {
		c.t.Errorf("%s: %s %.200s; want %q", route, response.Status, text, reason)
	}
	return string(text)
}

// follow returns a stream's next event, or "" at its end.
func (c caller) follow(path string) (next func() string) {
	response := c.send("GET", apiPrefix+path, "")
	c.t.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewReader(response.Body)
	return func() string {
		for {
			line, err := lines.ReadString('\n')
			if data, ok := strings.CutPrefix(line, "data: "); ok || err == io.EOF {
				return data
			}
			testenv.Check(c.t, err)
		}
	}
}

func approve(q approval.Question) (route, body string) {
	return "POST /questions/" + q.ID + "/answer", `{"approve":true,"version":"` + q.Version + `"}`
}
