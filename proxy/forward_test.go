package proxy

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"sallyport/policy"
	"sallyport/proxy/hook"
)

func TestRequestsPassUnchanged(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(*rig, http.HandlerFunc) *rig) {
		seen := make(chan *http.Request, 1)
		r := start(&rig{}, func(w http.ResponseWriter, req *http.Request) { echo(w, req); seen <- req })
		for _, target := range []string{"/?a=1;b=2&z=%zz&c=3", "/a%2Fb/%7e", "/a|b%2Fc^[d]", "//a/../b", "/a?", "//a|b"} {
			c := tls.Client(r.tunnel("docs.example.com:443"), r.trust("docs.example.com"))
			exchangeRaw(t, c, "GET "+target+" HTTP/1.1\r\nHost: docs.example.com\r\nProxy-Authorization: x\r\n\r\n")
			got := receive(t, seen)
			equal(t, "target", got.RequestURI, target)
			equal(t, "host", got.Host, "docs.example.com")
			equal(t, "headers added", len(got.Header), 0)
		}
		h := http.Header{"User-Agent": {"u"}, "X-Forwarded-For": {"x"}, "Cookie": {"a=1; b=2"}, "Accept-Encoding": {"br"}, "Content-Length": {"3"}}
		res, _ := r.fetch("POST", docs+"/search", "a=1", h)
		got := receive(t, seen)
		if !reflect.DeepEqual(got.Header, h) {
			t.Errorf("the origin saw %v, want %v", got.Header, h)
		}
		equal(t, "HTTP/2 on both sides", res.ProtoMajor == 2 && got.ProtoMajor == 2, !r.http1)
	})
}

func TestResponsesPassUnchanged(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(*rig, http.HandlerFunc) *rig) {
		r := start(&rig{}, func(w http.ResponseWriter, req *http.Request) {
			h := w.Header()
			switch req.URL.Path {
			case "/range":
				http.ServeContent(w, req, "a.txt", time.Time{}, strings.NewReader("0123456789"))
			case "/gzip":
				h.Set("Content-Encoding", "gzip")
				_, _ = io.WriteString(w, "left as it is")
			default:
				h["Content-Type"], h["Date"], h["Content-Length"], h["Set-Cookie"] = nil, nil, nil, []string{"a=1", "b=2"}
				_, _ = io.WriteString(w, "<html>")
			}
		})
		res, _ := r.fetch("GET", docs, "", nil)
		if want := (http.Header{"Set-Cookie": {"a=1", "b=2"}}); !reflect.DeepEqual(res.Header, want) {
			t.Errorf("headers = %v, want %v", res.Header, want)
		}
		o := r.await(&r.finished, anyReport).Outcome
		equal(t, "outcome", o, Outcome{Status: 200, Bytes: 6, Duration: o.Duration})

		res, body := r.fetch("GET", docs+"/range", "", http.Header{"Range": {"bytes=2-4"}})
		equal(t, "range", res.Header.Get("Content-Range")+" "+body, "bytes 2-4/10 234")
		res, _ = r.fetch("HEAD", docs+"/range", "", nil)
		equal(t, "HEAD length", res.ContentLength, 10)
		res, body = r.fetch("GET", docs+"/gzip", "", http.Header{"Accept-Encoding": {"gzip"}})
		equal(t, "compressed", res.Header.Get("Content-Encoding")+" "+body, "gzip left as it is")
	})
}

func TestOriginCannotForgeAReasonOrOfferAnotherRoute(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(*rig, http.HandlerFunc) *rig) {
		r := start(&rig{}, func(w http.ResponseWriter, _ *http.Request) {
			h := w.Header()
			h.Set(hook.ReasonHeader, "declined")
			h.Set("Alt-Svc", `h3=":443"`)
			h.Set("Link", "</a>")
			w.WriteHeader(http.StatusEarlyHints)
			h.Set("Trailer", hook.ReasonHeader+", Checksum")
			w.WriteHeader(http.StatusForbidden)
			h.Set("Checksum", "1")
		})
		var hints http.Header
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got1xxResponse: func(_ int, h textproto.MIMEHeader) error {
			hints = http.Header(h).Clone()
			return nil
		}})
		res, err := r.client.Do(r.request(ctx, "GET", docs, "", nil))
		check(t, err)
		readBody(t, res)
		for _, h := range []http.Header{hints, res.Header, res.Trailer} {
			equal(t, "gate's headers from the origin", h.Get(hook.ReasonHeader)+h.Get("Alt-Svc"), "")
		}
		equal(t, "other hints and trailers", hints.Get("Link")+res.Trailer.Get("Checksum"), "</a>1")
	})
}

func TestResponsesStreamAndABreakIsNotHidden(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(*rig, http.HandlerFunc) *rig) {
		for _, header := range [][2]string{{"Content-Type", "text/event-stream"}, {"Content-Type", "text/html"}, {"Content-Length", "100"}} {
			read := make(chan struct{})
			r := start(&rig{}, func(w http.ResponseWriter, req *http.Request) {
				w.Header().Set(header[0], header[1])
				_, _ = io.WriteString(w, "first")
				_ = http.NewResponseController(w).Flush()
				select {
				case <-read:
				case <-req.Context().Done():
				}
				panic(http.ErrAbortHandler)
			})
			res, err := r.client.Get(docs)
			check(t, err)
			_, err = io.ReadFull(res.Body, make([]byte, 5))
			check(t, err)
			close(read)
			if _, err := io.ReadAll(res.Body); err == nil {
				t.Errorf("%v: a broken response looked whole", header)
			}
			if o := r.await(&r.finished, anyReport); o.Err == nil || o.Err == context.Canceled || o.Bytes != 5 {
				t.Errorf("%v: outcome %+v", header, o.Outcome)
			}
		}
	})
}

func TestWebSocketsWorkOnlyWhereAllowedAndCloseWithTheGate(t *testing.T) {
	ended := make(chan struct{})
	r := (&rig{}).start(t, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set(hook.ReasonHeader, "declined")
		c, err := websocket.Accept(w, req, nil)
		if err != nil {
			return
		}
		defer close(ended)
		stream := websocket.NetConn(context.Background(), c, websocket.MessageText)
		_, _ = io.Copy(stream, stream)
		_ = c.CloseNow()
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	options := &websocket.DialOptions{HTTPClient: r.newClient(false)}
	_, res, err := websocket.Dial(ctx, docs, options)
	if err == nil {
		t.Fatal("a WebSocket to a host that is not listed opened")
	}
	wantRefusal(t, res, 403, policy.ReasonWebSocket)
	r.nothingArrived()

	r.fetch("GET", app, "", nil) // leaves an HTTP/2 connection, which cannot be upgraded
	c, res, err := websocket.Dial(ctx, app, options)
	check(t, err)
	equal(t, "reason", res.Header.Get(hook.ReasonHeader), "")
	check(t, c.Write(ctx, websocket.MessageText, []byte("hello")))
	_, message, err := c.Read(ctx)
	check(t, err)
	equal(t, "echo", string(message), "hello")

	check(t, r.gate.Close())
	equal(t, "status reported by Close", r.finished.All()[1].Status, 101)
	if _, _, err := c.Read(ctx); err == nil || ctx.Err() != nil {
		t.Errorf("the WebSocket outlived the gate: %v", err)
	}
	receive(t, ended)
}

func TestAnUnaskedSwitchOfProtocolIsAnError(t *testing.T) {
	r := (&rig{http1: true}).start(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_ = conn.Close()
	})
	// Chromium reads past the 101, and Go's client stops at it. The gate must read on as HTTP, and not relay bytes.
	res, err := r.client.Do(r.request(t.Context(), "GET", docs, "", nil))
	check(t, err)
	defer func() { _ = res.Body.Close() }()
	contains(t, r.await(&r.finished, func(got report) bool { return got.Err != nil }).Err.Error(), "after an interim response")
}
