package bench

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

const (
	gateHost      = "gate.test"
	smallRequests = 1000
	smallBytes    = 1 << 10
	concurrency   = 6  // Chromium's HTTP/1.1 connections to one host
	squidTries    = 10 // it sometimes resets a long upload
)

// BenchmarkGateAlone reports each proxy's rate, and how many times as fast the gate is. The relay, which decrypts nothing,
// shows the most that this client and this origin allow any proxy.
func BenchmarkGateAlone(b *testing.B) {
	size := *bodySize << 20
	b.Run("small", func(b *testing.B) {
		compareProxies(b, warmUpRounds, rounds, smallRequests, "req/s", (*proxyClient).smallRequests)
	})
	b.Run("down", func(b *testing.B) {
		compareProxies(b, 0, fewRounds(), float64(size)/1e6, "MB/s", func(c *proxyClient) error { return c.exchange("/down", 0, size) })
	})
	b.Run("up", func(b *testing.B) {
		compareProxies(b, 0, fewRounds(), float64(size)/1e6, "MB/s", func(c *proxyClient) error { return c.exchange("/up", size, 0) })
	})
}

func compareProxies(b *testing.B, warmUp, timed int, amount float64, unit string, work func(*proxyClient) error) {
	origin := &countingOrigin{identity: newIdentity(b, gateHost)}
	modern, old := origin.listen(b, "127.0.0.1:0", 2), origin.listen(b, "127.0.0.1:443", 1)
	var arms []*arm
	add := func(name string, p *proxyProcess, version int) *proxyClient {
		client := newProxyClient(b, p.address, version)
		testenv.Check(b, client.exchange("/first", 0, smallBytes))
		arms = append(arms, &arm{name: name, cpu: cpuOf(b, p.pid), turn: func(int) float64 {
			for try := 1; ; try++ {
				arrived, sent, start := origin.requests.Load(), client.requests.Load(), time.Now()
				err := work(client)
				elapsed := time.Since(start)
				arrived, sent = origin.requests.Load()-arrived, client.requests.Load()-sent
				switch {
				case err == nil && arrived == sent:
					return milliseconds(elapsed)
				case name == "squid" && try < squidTries:
					b.Logf("squid failed, and its turn is taken again: %v", err)
				default:
					b.Fatalf("%s: %d of %d requests arrived: %v", name, arrived, sent, err)
				}
			}
		}})
		return client
	}
	addGate := func(name, address string, version int) (checkRecord func()) {
		gate, recorded := startGate(b, name, address, origin.identity)
		client := add(name, gate, version)
		return func() {
			if got, want := recorded(), int(client.requests.Load()); got < want {
				b.Fatalf("%s recorded %d of %d requests", name, got, want)
			}
		}
	}
	defer addGate("gate", modern, 2)()
	defer addGate("gate-http1", old, 1)()
	if *rivals {
		mitmproxy, _ := startMitmproxy(b, modern, origin.identity.file)
		add("mitmproxy", mitmproxy, 2)
		add("squid", startSquid(b, origin.identity), 1)
	}
	add("relay", startRelay(b, modern), 2)
	add("relay-http1", startRelay(b, old), 1)
	interleave(b, warmUp, timed, arms...)

	b.ReportMetric(0, "ns/op")
	for _, a := range arms {
		b.ReportMetric(amount*1000/quantile(a.times, 0.5), a.name+"-"+unit)
		b.ReportMetric(a.cpuPerRound, a.name+"-cpu-ms")
	}
	if *rivals {
		gate, http1, mitmproxy, squid, relay, relayHTTP1 := arms[0], arms[1], arms[2], arms[3], arms[4], arms[5]
		reportSpread(b, "x-mitmproxy", ratiosOf(mitmproxy.times, gate.times))
		reportSpread(b, "x-squid", ratiosOf(squid.times, gate.times))
		reportSpread(b, "x-squid-on-http1", ratiosOf(squid.times, http1.times))
		reportSpread(b, "relay-x-squid", ratiosOf(squid.times, relay.times))
		reportSpread(b, "relay-x-squid-on-http1", ratiosOf(squid.times, relayHTTP1.times))
	}
}

func protocols(version int) *http.Protocols {
	var p http.Protocols
	p.SetHTTP1(true)
	p.SetHTTP2(version == 2)
	return &p
}

// countingOrigin keeps nothing of a request, unlike testenv.Origin, so that it weighs little beside a proxy.
type countingOrigin struct {
	identity *identity
	requests atomic.Int64
}

func (o *countingOrigin) listen(b *testing.B, address string, version int) string {
	listener, err := net.Listen("tcp", address)
	testenv.Check(b, err)
	server := &http.Server{Handler: o, Protocols: protocols(version), ErrorLog: log.New(io.Discard, "", 0),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{o.identity.certificate}}}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	b.Cleanup(func() { _ = server.Close() })
	return listener.Addr().String()
}

// ServeHTTP sends as many bytes as the query asks for, and says how many it received.
func (o *countingOrigin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.requests.Add(1)
	received, _ := drain(r.Body)
	size, _ := strconv.ParseInt(r.URL.RawQuery, 10, 64)
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", r.URL.RawQuery)
	w.Header().Set("Received", strconv.FormatInt(received, 10))
	for block := noise(); size > 0; size -= int64(len(block)) {
		if _, err := w.Write(block[:min(size, int64(len(block)))]); err != nil {
			return
		}
	}
}

var noise = sync.OnceValue(func() []byte {
	block := make([]byte, 64<<10)
	_, _ = rand.Read(block)
	return block
})

type endlessNoise struct{}

func (endlessNoise) Read(p []byte) (int, error) { return copy(p, noise()), nil }

var drainBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// drain reads in larger pieces than io.Discard would.
func drain(r io.Reader) (int64, error) {
	buffer := drainBuffers.Get().(*[64 << 10]byte)
	defer drainBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{io.Discard}, r, buffer[:])
}

// fetchHeaders are what Chromium sends with a page's fetch().
var fetchHeaders = http.Header{
	"Accept": {"*/*"}, "Accept-Encoding": {"gzip, deflate, br, zstd"}, "Accept-Language": {"en-US,en;q=0.9"},
	"Referer": {"https://" + gateHost + "/"}, "Sec-Fetch-Dest": {"empty"}, "Sec-Fetch-Mode": {"cors"}, "Sec-Fetch-Site": {"same-origin"},
	"User-Agent": {"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36"},
}

type proxyClient struct {
	client   http.Client
	version  int
	requests atomic.Int64
}

func newProxyClient(b *testing.B, address string, version int) *proxyClient {
	transport := &http.Transport{
		Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: address}), Protocols: protocols(version),
		MaxConnsPerHost: concurrency, MaxIdleConnsPerHost: concurrency,
		// Each proxy signs with a key of its own, and handshakes are not what is measured.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		// Chromium's windows.
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 6 << 20, MaxReceiveBufferPerConnection: 15 << 20},
	}
	b.Cleanup(transport.CloseIdleConnections)
	return &proxyClient{client: http.Client{Transport: transport, Timeout: 5 * time.Minute}, version: version}
}

func (c *proxyClient) smallRequests() error {
	var next atomic.Int64
	var workers sync.WaitGroup
	failures := make([]error, concurrency)
	for i := range failures {
		workers.Go(func() {
			for n := next.Add(1); n <= smallRequests && failures[i] == nil; n = next.Add(1) {
				failures[i] = c.exchange(fmt.Sprint("/items/", n), 0, smallBytes)
			}
		})
	}
	workers.Wait()
	return errors.Join(failures...)
}

// exchange sends up bytes and fetches down bytes, and fails unless all of them crossed in the client's protocol.
func (c *proxyClient) exchange(path string, up, down int64) error {
	c.requests.Add(1)
	request, err := http.NewRequest(http.MethodGet, fmt.Sprintf("https://%s%s?%d", gateHost, path, down), nil)
	if err != nil {
		return err
	}
	request.Header = fetchHeaders.Clone()
	if up > 0 {
		request.Method, request.ContentLength, request.Body = http.MethodPost, up, io.NopCloser(io.LimitReader(endlessNoise{}, up))
		request.Header.Set("Content-Type", "application/octet-stream")
	}
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	got, err := drain(response.Body)
	if err != nil {
		return err
	}
	if received := response.Header.Get("Received"); got != down || received != strconv.FormatInt(up, 10) || response.ProtoMajor != c.version {
		return fmt.Errorf("%s: %s %s, with %q of %d bytes up and %d of %d down", path, response.Proto, response.Status, received, up, got, down)
	}
	return nil
}
