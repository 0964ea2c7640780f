package arbiter_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/guardtest"
	"sallyport/policy"
	"sallyport/policy/policyfile"
	"sallyport/proxy"
)

func TestAMessageThatIsCutOffAfterItsLineIsRefusedAsAWrite(t *testing.T) {
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if c, err := websocket.Accept(w, req, nil); err == nil {
			if _, text, err := c.Read(context.Background()); err == nil {
				t.Errorf("%q has left", text)
			}
			_ = c.CloseNow()
		}
	}))
	defer origin.Close()
	rules := fmt.Sprintf("version: 1\nname: p\nhosts: {write: [%q]}\nallow: {websockets: [%[1]q]}\ncommits: {mode: allow}\n"+
		"upstream: {allow_private: [127.0.0.1/32]}", origin.URL)
	r := guardtest.WithPolicy(t, rules)
	p, err := policyfile.Parse("p.yaml", []byte(rules))
	testenv.Check(t, err)
	gate, err := proxy.New(proxy.Config{Policy: p, Arbiter: r.Arbiter, SpoolDir: t.TempDir()})
	testenv.Check(t, err)
	r.Record.Tee(func(line []byte) {
		if bytes.Contains(line, []byte(`"write":true`)) { // The socket ends while the message waits for the disk.
			gate.Restrict(policy.Empty(policyfile.Extras{}))
		}
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	go func() { _ = gate.Serve(l) }()

	browser := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: l.Addr().String()})}}
	c, _, err := websocket.Dial(t.Context(), origin.URL, &websocket.DialOptions{HTTPClient: browser})
	testenv.Check(t, err)
	testenv.Check(t, c.Write(t.Context(), websocket.MessageText, []byte("save this")))
	_, _, _ = c.Read(t.Context()) // until the socket ends
	testenv.Check(t, gate.Close())

	record := r.Recorded(t)
	_, refusal, _ := strings.Cut(record, `"verdict":"refused"`)
	if refusal, _, _ = strings.Cut(refusal, "\n"); !strings.Contains(refusal, `"reason":"websocket"`) || !strings.Contains(refusal, `"write":true`) {
		t.Errorf("no write is refused for its closed socket in\n%s", record)
	}
}
