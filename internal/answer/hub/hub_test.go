package hub

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"sallyport/internal/answer/control"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/rawsite"
)

const secret = "the-secret-of-the-hub"

var ana = Caller{Name: "ana", Means: "in a test", Role: "approver"}

func TestMain(m *testing.M) { testenv.Main(m) }

// fake is a server with fixed replies, by path. It notes each request that is not a GET.
type fake struct {
	*httptest.Server
	hung           atomic.Bool
	calls, changes atomic.Int32
}

func newFake(t *testing.T, address string, config *tls.Config, replies map[string]string) *fake {
	f := &fake{}
	l, err := net.Listen("tcp", address)
	testenv.Check(t, err)
	if config != nil {
		l = tls.NewListener(l, config)
	}
	f.Server = &httptest.Server{Listener: l, Config: &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.calls.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		path := strings.TrimPrefix(r.URL.Path, apiPrefix)
		reply, known := replies[path]
		switch {
		case f.hung.Load():
			<-r.Context().Done()
		case r.Method != http.MethodGet:
			f.changes.Add(1)
			if reply == "die" {
				panic(http.ErrAbortHandler)
			}
		case path == "/session":
			_, _ = io.WriteString(w, `{"name":"hub"}`)
		case path == "/events":
			_, _ = fmt.Fprintf(w, ":\n\ndata: %s\n\n", reply)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case known:
			_, _ = io.WriteString(w, reply)
		default:
			http.Error(w, `{"reason":"no_run"}`, http.StatusNotFound)
		}
	})}}
	f.Start()
	t.Cleanup(f.stop)
	return f
}

func plainFake(t *testing.T, replies map[string]string) *fake {
	return newFake(t, "127.0.0.1:0", nil, replies)
}

func (f *fake) stop()        { _ = f.Config.Close() }
func (f *fake) name() string { return f.Listener.Addr().String() }

type rig struct {
	*Fleet
	t       *testing.T
	reports testenv.Journal[string]
}

func start(t *testing.T, c Config, trust Trust, fakes ...*fake) *rig {
	r := &rig{t: t}
	for _, f := range fakes {
		c.Servers = append(c.Servers, &url.URL{Scheme: "http", Host: f.name()})
	}
	c.Interval, c.Report, trust.Secret = 10*time.Millisecond, func(s State) { r.reports.Add(s.String()) }, secret
	r.Fleet = Start(t.Context(), c, trust)
	return r
}

func await(t *testing.T, j *testenv.Journal[string], parts ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	found, err := j.Wait(ctx, func(text string) bool { return testenv.HasAll(text, parts...) })
	if err != nil {
		t.Fatalf("none of %q has %q", j.All(), parts)
	}
	return found
}

func (r *rig) follow() *testenv.Journal[string] {
	snapshots := new(testenv.Journal[string])
	go r.Follow(r.t.Context(), ana, func(snapshot any) {
		text, _ := json.Marshal(snapshot)
		snapshots.Add(string(text))
	})
	return snapshots
}

// reason is "" for a success.
func reason(response *http.Response, err error) string {
	if err != nil {
		return problemOf(err).Reason
	}
	_ = response.Body.Close()
	return ""
}

func (r *rig) answer(want, id, version string) {
	r.t.Helper()
	call := Call{Method: "POST", Path: "/questions/" + id + "/answer", Body: []byte(`{"version":"` + version + `"}`)}
	if got := reason(r.ToQuestion(r.t.Context(), ana, id, call)); got != want { //nolint:bodyclose // reason does.
		r.t.Errorf("the answer to %s of version %s gave %q, want %q", id, version, got, want)
	}
}

func ids(list List) string {
	var all []string
	for _, e := range list.Elements {
		all = append(all, e.id())
	}
	return strings.Join(all, " ")
}

func TestAnAddressIsCheckedAndNeverQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"https://Pods.test/": "https://pods.test:443", "http://127.0.0.2:1": "http://127.0.0.2:1", "http://[::1]:1": "http://[::1]:1", "http://localhost": "http://localhost:80",
		"http://pods.test:9224": "in the clear", "http://192.0.2.1:9224": "in the clear", "http://localhost.pods.test": "in the clear",
		"pods.test:9224": "give a scheme", "https://pods.test/canary": "no path", "https://a:canary@pods.test": "no path", "https://pods.test:99999": "give a port",
	} {
		address, err := ParseAddress(text, false)
		if got := fmt.Sprint(address, err); !strings.Contains(got, want) || strings.Contains(got, "canary") {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
	_, err := ParseAddress("http://pods.test", true)
	testenv.Check(t, err)
}

func TestAnAnswerReachesOnlyTheQuestionThatWasRead(t *testing.T) {
	t.Parallel()
	a := plainFake(t, map[string]string{"/questions": `[{"id":"same","version":"of-a"}]`, "/questions/closed/later": `{}`})
	b := plainFake(t, map[string]string{"/questions": `[{"id":"same","version":"of-b"}, {"id":"last","version":"v"}]`, "/questions/last/answer": "die"})
	r := start(t, Config{}, Trust{}, a, b)
	r.duplicateWait = testenv.Patience // A busy machine may be slow with one of the two replies.
	r.answer("ambiguous", "same", "other")
	r.answer("no_question", "closed", "v")
	for path, want := range map[string]string{"same/picture": "ambiguous", "closed/later": "", "never/later": "no_question"} {
		id, _, _ := strings.Cut(path, "/")
		if got := reason(r.ToQuestion(t.Context(), ana, id, get("/questions/"+path))); got != want { //nolint:bodyclose // reason does.
			t.Errorf("%s gave %q, want %q", path, got, want)
		}
	}
	for range 5 {
		r.answer("", "same", "of-b")
	}
	r.answer("no_reply", "last", "v")
	if a.changes.Load() != 0 || b.changes.Load() != 6 {
		t.Errorf("the servers got %d and %d answers", a.changes.Load(), b.changes.Load())
	}
	b.stop()
	r.answer("server_down", "last", "v")
}

func TestListsAreMergedInOrder(t *testing.T) {
	t.Parallel()
	a := plainFake(t, map[string]string{
		"/runs": `[{"id":"5"},{"id":"4"},{"id":"1"}]`, "/runs/6": `{"id":"6","state":"unfinished"}`,
		"/questions": `[{"id":"second","opened":"2026-01-01T00:00:00.5Z"},{"id":"own","background":true,"opened":"2025-01-01T00:00:00Z"}]`,
	})
	b := plainFake(t, map[string]string{
		"/runs": `[{"id":"6"},{"id":"4"},{"id":"3","resume":"3"}]`, "/runs/6": `{"id":"6","state":"running"}`,
		"/questions": `[{"id":"first","opened":"2026-01-01T00:00:00Z"}]`,
	})
	r := start(t, Config{}, Trust{}, a, b)
	for limit, want := range map[int]string{2: "6 5", 50: "6 5 4 3"} {
		if runs, err := r.Runs(t.Context(), ana, "", limit); ids(runs) != want {
			t.Errorf("got %q, %v; want %q", ids(runs), err, want)
		}
	}
	if questions, err := r.Questions(t.Context(), ana); ids(questions) != "first second own" {
		t.Errorf("got %q, %v", ids(questions), err)
	}
	if got := reason(r.ToRun(t.Context(), ana, "6", Call{Method: "POST", Path: "/runs/6/stop"})); got != "" || b.changes.Load() != 1 { //nolint:bodyclose // reason does.
		t.Errorf("the stop did not go to where the run is live: %q", got)
	}
}

func TestAHungServerHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	const question = `[{"id":"%s","version":"v","expires":"2999-01-01T00:00:00Z"}]`
	replies := func(id string) map[string]string {
		cards := fmt.Sprintf(question, id)
		return map[string]string{"/questions": cards, "/events": `{"now":"","questions":` + cards + `,"later":[{"of":"` + id + `"}]}`}
	}
	well, hung := plainFake(t, replies("well")), plainFake(t, replies("hung"))
	r := start(t, Config{}, Trust{}, well, hung)
	snapshots := r.follow()
	testenv.Contains(t, await(t, snapshots), `"id":"well"`, `"id":"hung"`, `{"of":"hung","server":"`+hung.name(), `"runs":[]`)

	hung.hung.Store(true)
	began := time.Now()
	if r.answer("", "well", "v"); time.Since(began) >= lagTime {
		t.Error("an answer waited for another server")
	}
	if list, err := r.Questions(t.Context(), ana); ids(list) != "well" || fmt.Sprint(list.Missing) != "["+hung.name()+"]" {
		t.Errorf("got %q without %v, %v", ids(list), list.Missing, err)
	}
	await(t, snapshots, `{"name":"`+hung.name()+`","up":false,"problem":{"reason":"no_reply"`, `"unreachable":"Its server is down`, `"id":"hung"`)
	began = time.Now()
	testenv.Contains(t, await(t, r.follow()), `"id":"well"`, `"up":false`)
	if r.answer("server_down", "hung", "v"); time.Since(began) >= lagTime {
		t.Error("a server that is known to be down was waited for")
	}

	hung.hung.Store(false)
	testenv.Eventually(t, "the server's return", func() bool {
		all := snapshots.All()
		return !strings.Contains(all[len(all)-1], `"unreachable":`)
	})
	r.answer("", "hung", "v")
}

// headless answers, as a cluster's DNS does for such a Service, with an A record for each pod.
func headless(t *testing.T, pods *atomic.Pointer[[]byte]) *net.Resolver {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	testenv.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for buffer := make([]byte, 2048); ; {
			n, from, err := conn.ReadFrom(buffer)
			var m dnsmessage.Message
			if err != nil || m.Unpack(buffer[:n]) != nil {
				return
			}
			last := *pods.Load()
			if m.Response, m.Authoritative, m.Additionals = true, true, nil; len(last) == 0 {
				m.RCode = dnsmessage.RCodeNameError
			}
			for _, pod := range last {
				if q := m.Questions[0]; q.Type == dnsmessage.TypeA {
					m.Answers = append(m.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, pod}}})
				}
			}
			packed, _ := m.Pack()
			_, _ = conn.WriteTo(packed, from)
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", conn.LocalAddr().String())
	}}
}

func TestAServicesPodsComeAndGoAndMustProveItsName(t *testing.T) {
	t.Parallel()
	root := (*rawsite.Certificate)(nil).Authority(t, "cluster")
	trust := Trust{Roots: x509.NewCertPool()}
	trust.Roots.AddCert(root.Certificate)
	pod := func(last int, certificate *rawsite.Certificate) *fake {
		config := certificate.Config()
		config.NextProtos = nil
		return newFake(t, fmt.Sprintf("127.0.0.%d:9224", last), config, map[string]string{"/events": fmt.Sprintf(`{"runs":[{"id":"on-%d"}]}`, last)})
	}
	pod(2, root.Leaf(t, "pods.test"))
	pod(3, root.Leaf(t, "pods.test"))
	misnamed, selfSigned := pod(4, root.Leaf(t, "other.test")), pod(5, (*rawsite.Certificate)(nil).Leaf(t, "pods.test"))
	var pods atomic.Pointer[[]byte]
	pods.Store(&[]byte{})
	r := start(t, Config{Services: []*url.URL{{Scheme: "https", Host: "pods.test:9224"}}, Resolver: headless(t, &pods)}, trust)
	snapshots := r.follow()
	await(t, snapshots, `"servers":[{"name":"pods.test:9224","up":false,"problem":{"reason":"not_resolved"`)
	pods.Store(&[]byte{2})
	await(t, snapshots, "on-2", `"servers":[{"name":"127.0.0.2:9224","up":true}]`)
	pods.Store(&[]byte{})
	await(t, snapshots, "on-2", `{"name":"127.0.0.2:9224","up":true},{"name":"pods.test:9224","up":false`)
	pods.Store(&[]byte{3})
	if left := await(t, snapshots, "on-3", `"servers":[{"name":"127.0.0.3:9224","up":true}]`); strings.Contains(left, "on-2") {
		t.Errorf("a pod that has gone is still shown: %s", left)
	}
	await(t, &r.reports, "pods.test:9224 is up")
	pods.Store(&[]byte{3, 4, 5})
	await(t, &r.reports, "127.0.0.4:9224 is down", "bad_certificate")
	await(t, &r.reports, "127.0.0.5:9224 is down", "bad_certificate")
	if misnamed.calls.Load()+selfSigned.calls.Load() > 0 {
		t.Error("the secret went to a peer that was not verified")
	}
}

func TestTheSecretFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	elsewhere := plainFake(t, nil)
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL+apiPrefix+"/session", http.StatusTemporaryRedirect))
	t.Cleanup(server.Close)
	r := start(t, Config{}, Trust{}, &fake{Server: server})
	if await(t, &r.reports, "is down", "not_a_console"); elsewhere.calls.Load() > 0 {
		t.Error("the redirect was followed")
	}
}

func TestAClientTellsALostAnswerFromOneNotSent(t *testing.T) {
	t.Parallel()
	f := plainFake(t, map[string]string{"/questions//answer": "die"})
	held := NewClient(&url.URL{Scheme: "http", Host: f.name()}, "token", nil).Held(Question{})
	if _, err := held.Answer(t.Context(), control.Answer{}); !errors.Is(err, control.ErrNoReply) {
		t.Errorf("got %v", err)
	}
	f.stop()
	if _, err := held.Answer(t.Context(), control.Answer{}); err == nil || errors.Is(err, control.ErrNoReply) {
		t.Errorf("got %v", err)
	}
}
