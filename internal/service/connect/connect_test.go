package connect

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

const token = "0123456789abcdef-token"

func TestLocate(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte(token+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		Options
		want     string // the address, or a part of the error
		hasToken bool
	}{
		{Options{URL: "http://127.0.0.1:9222"}, "http://127.0.0.1:9222/", false},
		{Options{URL: "ws://localhost:9222/" + token + "/p/shop"}, "http://localhost:9222/p/shop/", true},
		{Options{URL: "https://gate.test/p/shop/" + token + "/"}, "https://gate.test/p/shop/", true},
		{Options{URL: "http://[::1]:1/p/p", TokenFile: file}, "http://[::1]:1/p/p/", true},
		{Options{URL: "http://gate.test/" + token, PlainHTTP: true}, "http://gate.test/", true},
		{Options{URL: "http://gate.test/" + token}, "in the clear", false},
		{Options{URL: "http://127.0.0.1.gate.test", TokenFile: file}, "in the clear", false},
		{Options{URL: "http://localhost/" + token, TokenFile: file}, "keep only --token-file", false},
		{Options{URL: "http://localhost", CAFile: file}, "no use with http", false},
		{Options{URL: "https://gate.test", CAFile: file}, "holds no certificate", false},
		{Options{URL: "https://gate.test", PlainHTTP: true}, "no use with https", false},
		{Options{URL: "https://" + token + "@gate.test"}, "needs an address", false},
		{Options{URL: "https://gate.test/?token=" + token}, "needs an address", false},
		{Options{URL: "https://gate.test/shop"}, "needs an address", false},
		{Options{URL: "https://gate.test/" + token + "/%zz"}, "needs an address", false},
		{Options{URL: "127.0.0.1:9222"}, "needs an address", false},
		{Options{}, "needs an address", false},
	} {
		s, err := Locate(c.Options)
		if err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), token) || strings.Contains(c.want, "://")) ||
			err == nil && (s.String() != c.want || s.Reveals("a"+token) != c.hasToken) {
			t.Errorf("%+v gave %v, %v; want %s", c.Options, s, err, c.want)
		}
	}
}

// pair returns the two ends of a WebSocket.
func pair(t *testing.T) (near, far *websocket.Conn) {
	accepted := make(chan *websocket.Conn, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _ := websocket.Accept(w, r, nil)
		accepted <- conn
	}))
	t.Cleanup(server.Close)
	near, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // The library does.
	if err != nil {
		t.Fatal(err)
	}
	far = <-accepted
	t.Cleanup(func() { _, _ = near.CloseNow(), far.CloseNow() })
	return near, far
}

func TestOnlySilenceEndsAnIdleLink(t *testing.T) {
	const silence = 500 * time.Millisecond
	near, _ := pair(t)
	if err := newLink(near, silence/20, silence).Receive(&Down{}); !errors.Is(err, errSilent) {
		t.Errorf("a silent peer gave %v", err)
	}
	near, far := pair(t)
	beating := newLink(far, silence/20, silence)
	time.AfterFunc(2*silence, func() { _ = beating.Send(Down{Say: "hello"}) })
	var m Down
	if err := newLink(near, silence/20, silence).Receive(&m); err != nil || m.Say != "hello" {
		t.Errorf("a beating peer gave %+v, %v", m, err)
	}
}

func TestABadMessageClosesTheLink(t *testing.T) {
	for _, text := range []string{`{"approve":"q1"}`, `{"exit":{"status":"0"}}`, `{"failed":"a"} {}`, `{"failed":"` + strings.Repeat("a", maxMessage) + `"}`} {
		near, far := pair(t)
		go func() {
			_ = far.Write(t.Context(), websocket.MessageText, []byte(text))
			far.CloseRead(t.Context())
		}()
		link := NewLink(near)
		if link.Receive(&Up{}) == nil || link.Send(Down{Say: "hello"}) == nil {
			t.Errorf("%.40s was taken", text)
		}
	}
}

func TestAStreamEndsOneDirectionAtATime(t *testing.T) {
	near, far := pair(t)
	client, server := newStream(near, func() {}), newStream(far, func() {})
	sent := strings.Repeat("data", 100_000)
	go func() {
		_, _ = io.WriteString(client, sent)
		_ = client.CloseWrite()
	}()
	go func() {
		all, _ := io.ReadAll(server)
		_, _ = server.Write(all)
		_ = server.CloseWrite()
	}()
	if back, err := io.ReadAll(client); err != nil || string(back) != sent {
		t.Errorf("%d of %d bytes came back: %v", len(back), len(sent), err)
	}
}
