package proxy

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"

	"sallyport/policy"
)

var writes = map[string]struct {
	method, body string
	header       http.Header
}{
	"post":            {"POST", "a=1", nil},
	"empty":           {"DELETE", "", nil},
	"idempotency key": {"POST", "a=1", http.Header{"Idempotency-Key": {"k"}}},
	"empty with key":  {"POST", "", http.Header{"X-Idempotency-Key": {"k"}}},
	"get that writes": {"GET", "", http.Header{"X-Http-Method-Override": {"DELETE"}}},
}

// dropsSecond reads its second request and hangs up, as a server does that has just timed out.
func dropsSecond() http.HandlerFunc {
	var n atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if n.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
		_, _ = w.Write(body)
	}
}

func TestAWriteIsNeverRepeatedOverHTTP1(t *testing.T) {
	for name, c := range writes {
		t.Run(name, func(t *testing.T) {
			r := (&rig{http1: true}).start(t, dropsSecond())
			r.fetch("GET", app, "", nil)
			contains(t, r.fails(c.method, app, c.body, c.header).Outcome.Fix, "may have received this write")
			equal(t, "arrivals", r.arrivals.Load(), 2)
		})
	}
}

// resetsFirst speaks enough HTTP/2 to reset its first request with an error on which clients
// retry. It answers later ones with 200.
func resetsFirst(l net.Listener, arrivals *atomic.Int32) {
	for {
		c, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = c.Close() }()
			_, _ = io.ReadFull(c, make([]byte, len(http2.ClientPreface)))
			framer := http2.NewFramer(c, c)
			for err := framer.WriteSettings(); err == nil; {
				var f http2.Frame
				f, err = framer.ReadFrame()
				if h, ok := f.(*http2.HeadersFrame); !ok {
					continue
				} else if arrivals.Add(1) == 1 {
					err = framer.WriteRSTStream(h.StreamID, http2.ErrCodeRefusedStream)
				} else {
					err = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: h.StreamID, BlockFragment: []byte{0x88}, EndHeaders: true, EndStream: true})
				}
			}
		}()
	}
}

func TestAWriteIsNeverRepeatedOverHTTP2(t *testing.T) {
	start := func(t *testing.T) *rig {
		r := &rig{}
		r.prepare = func(p *policy.Policy) {
			l, err := tls.Listen("tcp", "127.0.0.1:0", r.origin.TLS)
			check(t, err)
			t.Cleanup(func() { _ = l.Close() })
			go resetsFirst(l, &r.arrivals)
			p.Upstream.Resolve["app.example.com"] = l.Addr().String()
		}
		return r.start(t, echo)
	}
	for name, c := range writes {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.fails(c.method, app, c.body, c.header)
			res, _ := r.fetch("GET", app, "", nil) // behind any repeat, on the same connection
			equal(t, "next status", res.StatusCode, 200)
			equal(t, "arrivals", r.arrivals.Load(), 2)
		})
	}
	res, _ := start(t).fetch("GET", app, "", nil)
	equal(t, "a read's status", res.StatusCode, 200)
}

func TestAStaleConnectionDoesNotBreakReadsOrQueries(t *testing.T) {
	for method, body := range map[string]string{"GET": "", "POST": "q=1"} {
		r := (&rig{http1: true}).start(t, dropsSecond())
		r.fetch("GET", docs, "", nil)
		res, got := r.fetch(method, docs+"/search", body, http.Header{"Idempotency-Key": {"lets Go repeat it, as Chromium would"}})
		equal(t, "status", res.StatusCode, 200)
		equal(t, "body", got, body)
	}
}

func TestAWriteWorksAfterTheOriginClosedAnIdleConnection(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(*rig, http.HandlerFunc) *rig) {
		r := start(&rig{}, echo)
		r.fetch("GET", app, "", nil)
		r.origin.CloseClientConnections()
		eventually(t, "the gate notices", func() bool { return r.originConns() == 0 })
		_, got := r.fetch("POST", app, "a=1", nil)
		equal(t, "body", got, "a=1")
	})
}

// Some versions of Chromium repeat a GET that is answered so.
func TestAGetThatWritesFailsWhenItIsTooEarly(t *testing.T) {
	r := (&rig{}).start(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooEarly) })
	contains(t, r.fails("GET", app, "", writes["get that writes"].header).Err.Error(), "Too Early")
	for _, method := range []string{"GET", "POST"} {
		res, _ := r.fetch(method, app, "", nil)
		equal(t, method, res.StatusCode, http.StatusTooEarly)
	}
}
