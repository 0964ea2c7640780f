package bench

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/coder/websocket"

	"sallyport/internal/testenv"
)

const trafficClient = "playwright-traffic-bench.js"

// trafficRules judge each message on /judged and each POST by a field, and let the socket /whole pass unread.
const trafficRules = `allow: {websockets: [%[1]q]}
actions:
  - {name: note, verdict: allow, request: {method: MESSAGE, path: /judged, fields: {type: note}}}
  - {name: whole, verdict: allow, request: {method: MESSAGE, path: /whole}}
  - {name: post, verdict: allow, request: {method: POST, path: /notes, fields: {type: note}}}
`

// BenchmarkWebSocket reports guarded time over plain time for a JSON message that a rule allows, and its echo.
func BenchmarkWebSocket(b *testing.B) {
	inEachBrowser(b, func(b *testing.B, binary string) {
		t := newTraffic(b, binary)
		for _, c := range []struct {
			name, path           string
			bytes, count, atOnce int
		}{
			{"small/round-trip", "/judged", 100, 50, 1},
			{"small/burst", "/judged", 100, 500, 500},
			{"large/round-trip", "/judged", 256 << 10, 5, 1},
			{"large/burst", "/judged", 256 << 10, 20, 20},
			{"whole-socket/round-trip", "/whole", 100, 200, 1},
			{"whole-socket/burst", "/whole", 100, 1000, 1000},
		} {
			b.Run(c.name, func(b *testing.B) {
				for _, client := range []*playwright{t.plain, t.guarded} {
					client.do("", "connect", "https://"+t.host+"/", "wss://"+t.host+c.path)
				}
				t.compare(b, c.count, c.count, "messages", c.bytes, c.count, c.atOnce)
			})
		}
	})
}

// BenchmarkContextRequest reports guarded time over plain time for a request that Playwright's own process sends.
func BenchmarkContextRequest(b *testing.B) {
	inEachBrowser(b, func(b *testing.B, binary string) {
		t := newTraffic(b, binary)
		for _, c := range []struct {
			name, step, path string
			up, down, count  int
		}{
			{"small-get", "get", "/files", 0, 1 << 10, 50},
			{"large-get", "get", "/files", 0, 16 << 20, 2},
			{"small-post", "post", "/notes", 100, 100, 30},
			{"large-post", "post", "/notes", 256 << 10, 100, 5},
		} {
			b.Run(c.name, func(b *testing.B) {
				t.compare(b, c.count, c.count*c.down, c.step, fmt.Sprintf("https://%s%s?%d", t.host, c.path, c.down), c.count, c.up)
			})
		}
	})
}

// traffic is a plain and a guarded client of one site. That is on localhost, so that plain Node finds it too.
type traffic struct {
	plain, guarded *playwright
	supervisor     int
	host           string
}

func newTraffic(b *testing.B, binary string) traffic {
	site := testenv.NewOrigin(b, http.HandlerFunc(serveTraffic))
	_, port, _ := net.SplitHostPort(site.Addr())
	t := traffic{host: "localhost:" + port}
	policy := benchPolicy(binary, "write", []string{strconv.Quote("https://" + t.host)}, fmt.Sprintf("upstream: {ca_file: %q}\n", site.CAFile()))
	clients := launchedSides(b, binary, policy+fmt.Sprintf(trafficRules, "https://"+t.host), trafficClient)
	b.Setenv("NODE_EXTRA_CA_CERTS", site.CAFile()) // for the plain client alone
	t.plain, t.guarded, t.supervisor = clients.unguarded(site.ChromiumFlags()), clients.guarded, clients.supervisor
	return t
}

// compare times a step that does its work so many times. The times are for one of those, and the supervisor's for all.
func (t traffic) compare(b *testing.B, times, proof int, step ...any) {
	in := func(client *playwright) func(int) float64 {
		return func(int) float64 {
			defer time.Sleep(50 * time.Millisecond) // for what the guard does after the last answer
			return client.do(strconv.Itoa(proof), step...) / float64(times)
		}
	}
	plain, guarded := &arm{turn: in(t.plain)}, &arm{turn: in(t.guarded), cpu: cpuOf(b, t.supervisor)}
	settle()
	interleave(b, warmUpRounds, rounds, plain, guarded)
	reportArms(b, plain, guarded)
}

// serveTraffic echoes a WebSocket's messages, and answers any other request with as many bytes as its query asks for.
func serveTraffic(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") == "" {
		if r.URL.Path == "/" {
			w.Header().Set("Content-Type", "text/html")
		} else {
			new(countingOrigin).ServeHTTP(w, r)
		}
		return
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	for socket.SetReadLimit(-1); ; {
		kind, message, err := socket.Read(r.Context())
		if err != nil || socket.Write(r.Context(), kind, message) != nil {
			return
		}
	}
}
