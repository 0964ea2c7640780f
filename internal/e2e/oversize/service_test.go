package oversize

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

// endless reads as one byte, without end.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	if len(p) > 0 {
		p[0] = byte(e)
	}
	for filled := 1; filled < len(p); filled *= 2 {
		copy(p[filled:], p[:filled])
	}
	return len(p), nil
}

// gzipBomb unpacks to 40 MiB.
func gzipBomb() []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = io.CopyN(w, endless('a'), 40*mib)
	_ = w.Close()
	return packed.Bytes()
}

type service struct {
	*cdptest.Serve
	origin *testenv.Origin
	person *operator.Operator
}

func startService(t *testing.T) service {
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/bomb":
			_, _ = w.Write(gzipBomb())
			return
		case "/long-headers":
			w.Header().Set("X-Long", strings.Repeat("x", 2*mib))
		}
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, "<title>app</title>")
	}))
	applyCap := memoryCap(t, 640*mib) // Browsers count too, where they get no cgroup of their own.
	serve := cdptest.StartServe(t, fmt.Sprintf("%sbrowser: {path: %q}\nqueries: [{host: app.test, path: /graphql/**, graphql: true}]\ncommits: {hold: 1m}\n%s",
		smallPolicy, testenv.HeadlessShell(t), origin.Upstream("app.test")), "--console", "127.0.0.1:0")
	applyCap(serve.Process.Pid)
	return service{serve, origin, operator.At(t, serve.StateDir)}
}

func TestServiceRefusesOversizeInputAndGoesOn(t *testing.T) {
	s := startService(t)
	page := s.Connect(t).NewPage(t, "https://app.test/")
	t.Run("ports", s.ports)
	t.Run("requests", func(t *testing.T) { s.requests(t, page) })
	t.Run("held bodies", func(t *testing.T) { s.heldBodies(t, page) })
	t.Run("CDP message", s.cdpMessage)

	for _, tab := range []*cdptest.Session{page, s.Connect(t).NewPage(t, "https://app.test/")} {
		if got := tab.Eval(t, `fetch("/graphql", {method: "POST", headers: {"Content-Type": "application/graphql"}, body: "{a}"}).then(r => r.status)`); got != 200.0 {
			t.Errorf("afterwards a query gets %v", got)
		}
	}
	for _, arrival := range s.origin.Arrivals() {
		if strings.Contains(fmt.Sprint(arrival), "oversize") {
			t.Errorf("%.200s reached the origin", fmt.Sprint(arrival))
		}
	}
}

func TestLargeMessagesPassBothWays(t *testing.T) {
	serve := cdptest.StartServe(t, fmt.Sprintf("%sbrowser: {path: %q}", smallPolicy, testenv.HeadlessShell(t)))
	size := 20_000_000
	if testenv.Full() {
		size = 100_000_000 // Nearly the most that Chromium takes.
	}
	text := strings.Repeat("x", size)
	if got := serve.Connect(t).NewPage(t, "").Eval(t, "'"+text+"'"); got != text {
		t.Error("the text did not come back whole")
	}
}

func (s service) ports(t *testing.T) {
	link, err := s.person.Try("console")
	testenv.Check(t, err)
	console, _, _ := strings.Cut(link, "/sign-in")
	token, err := s.person.Try("token", "create", "test", "--policy", "p", "--role", "author")
	testenv.Check(t, err)
	long := http.Header{"X-Long": {strings.Repeat("x", 80*kib)}}
	for _, c := range []struct {
		name, url string
		header    http.Header
		size      int64
		want      string
	}{
		{"headers to the service", s.URL + "/json/version", long, 0, "431 Request Header Fields Too Large"},
		{"headers to the console", console + "/api/v1/session", long, 0, "431 Request Header Fields Too Large"},
		{"MCP body", s.URL + "/mcp", http.Header{"Authorization": {"Bearer " + strings.TrimSpace(token)}}, mib + 1, "at most 1 MiB"},
		{"console body", console + "/api/v1/session", http.Header{"Content-Type": {"application/json"}}, 256*kib + 1, "larger than 256 KiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
			defer cancel()
			// The body never ends, so only a refusal at the limit brings an answer.
			rest, stall := io.Pipe()
			context.AfterFunc(ctx, func() { _ = stall.Close() })
			r, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, io.MultiReader(io.LimitReader(endless(' '), c.size), rest))
			testenv.Check(t, err)
			r.Header = c.header
			response, err := http.DefaultClient.Do(r)
			testenv.Check(t, err)
			defer func() { _ = response.Body.Close() }()
			answer, _ := io.ReadAll(response.Body)
			testenv.Contains(t, string(answer), c.want)
		})
	}
}

func (s service) requests(t *testing.T, page *cdptest.Session) {
	for name, c := range map[string]struct{ fetch, want string }{
		"request headers":  {`"/oversize", {headers: {"X-Long": "x".repeat(3 << 20)}}`, "TypeError"},
		"response headers": {`"/long-headers"`, "TypeError"},
	} {
		t.Run(name, func(t *testing.T) {
			got := page.Eval(t, `fetch(`+c.fetch+`).then(async r => r.status + " " + await r.text(), String)`)
			testenv.Contains(t, fmt.Sprint(got), c.want)
		})
	}
}

// A body past a limit is neither taken for a query nor shown as if it were whole.
func (s service) heldBodies(t *testing.T, page *cdptest.Session) {
	const partly, unread = "not all of it is shown", "cannot be decoded"
	for i, c := range []struct{ name, path, mediaType, coding, body, want string }{
		{"GraphQL size", "graphql", "application/graphql", "identity", `"{a}" + " ".repeat(1 << 20)`, "{a}"},
		{"GraphQL depth", "graphql", "application/graphql", "identity", `"{a".repeat(300000)`, "{a{a"},
		{"text", "save", "text/plain", "identity", `new Blob(Array(33).fill("x".repeat(1 << 20)))`, unread},
		{"decompression", "save", "text/plain", "gzip", `await (await fetch("/bomb")).blob()`, unread},
		{"JSON depth", "save", "application/json", "identity", `"[".repeat(101) + "1" + "]".repeat(101)`, partly},
		{"fields", "save", "application/x-www-form-urlencoded", "identity", `"a=1&".repeat(1 << 20)`, partly},
	} {
		t.Run(c.name, func(t *testing.T) {
			address := fmt.Sprintf("/%s/oversize%d", c.path, i)
			// Made apart, since a write that is slow to follow its script is not the agent's.
			page.Eval(t, `(async () => { window.payload = `+c.body+` })()`)
			page.Eval(t, fmt.Sprintf(`(async () => {
				const headers = {"Content-Type": %q}, coding = %q;
				if (coding !== "identity") headers["Content-Encoding"] = coding;
				window.sent = fetch(%q, {method: "POST", headers, body: payload}).then(r => r.status);
			})()`, c.mediaType, c.coding, address))
			person := operator.At(t, s.StateDir)
			question := person.Await(func(q operator.Question) bool { return strings.Contains(q.Request.URL, address) })
			if !strings.Contains(question.Raw, c.want) {
				t.Errorf("the question lacks %q: %.2000s", c.want, question.Raw)
			}
			person.Decline(question.ID)
			if status := page.Eval(t, "sent"); status != 403.0 {
				t.Errorf("the page got %v", status)
			}
		})
	}
}

func (s service) cdpMessage(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, s.NewAddress(t), nil)
	testenv.Check(t, err)
	defer func() { _ = conn.CloseNow() }()
	message, err := conn.Writer(ctx, websocket.MessageText)
	testenv.Check(t, err)
	go func() { _, _ = io.Copy(message, endless(' ')) }()
	if _, _, err := conn.Read(ctx); err == nil || ctx.Err() != nil {
		t.Fatalf("the connection goes on: %v", err)
	}
	s.WaitRecord(t, func(l cdptest.Line) bool {
		return l.Reason == "limit" && strings.Contains(l.Message, "larger than 256 MiB")
	})
}
