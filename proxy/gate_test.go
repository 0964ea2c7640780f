package proxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/policy"
	"sallyport/proxy/heldwrites"
)

// eventually polls for a state that has no event, such as a count of goroutines.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			stacks := make([]byte, 1<<16)
			t.Fatalf("never happened: %s\n%s", what, stacks[:runtime.Stack(stacks, true)])
		}
	}
}

func (r *rig) originConns() int32 { return r.gate.upstream.open.Load() }

func burst(t testing.TB, client *http.Client, target string) {
	var group sync.WaitGroup
	for range 70 {
		group.Go(func() {
			res, err := client.Get(target)
			if err == nil {
				_, err = io.Copy(io.Discard, res.Body)
				_ = res.Body.Close()
			}
			if err != nil || res.StatusCode != 200 {
				t.Errorf("%v, %v", res, err)
			}
		})
	}
	group.Wait()
}

func TestABurstOnOneConnectionSharesThoseToTheOrigin(t *testing.T) {
	for http1, most := range map[bool]int32{false: 1, true: maxConnsPerLink} {
		r := &rig{http1: http1, wire: func(g *Gate) {
			for range heldwrites.Max {
				g.hooks.HeldWrites.Enter("docs.example.com", false)
			}
		}}
		res, _ := r.start(t, echo).fetch("DELETE", docs, "", nil)
		equal(t, "protocol", res.ProtoMajor, 2)
		burst(t, r.client, docs)
		if n := r.dials.Load(); n > most {
			t.Errorf("%d connections, want at most %d", n, most)
		}
	}
}

func TestListenersCloseOneByOne(t *testing.T) {
	r := (&rig{}).start(t, echo)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	served := make(chan error)
	go func() { served <- r.gate.Serve(l) }()
	first := r.client
	r.addr = l.Addr().String()
	r.client = r.newClient(true)
	r.fetch("GET", docs, "", nil)
	check(t, l.Close())
	check(t, receive(t, served))
	r.client = first
	r.fetch("GET", docs, "", nil)
	equal(t, "arrivals", r.arrivals.Load(), 2)
}

func TestEachGateHasItsOwnKeyAndABoundedCache(t *testing.T) {
	a, b := (&rig{}).start(t, echo).gate, (&rig{}).start(t, echo).gate
	equal(t, "same key", a.SPKI() == b.SPKI(), false)
	for i := range maxCertificates + 1 {
		_, err := a.identity.certificate(fmt.Sprint("h", i))
		check(t, err)
	}
	equal(t, "bounded", len(a.identity.byHost) <= maxCertificates, true)
}

func TestAbortsLeakNothing(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(*rig, http.HandlerFunc) *rig) {
		usage := func() (goroutines, files int) {
			open, err := os.ReadDir("/proc/self/fd")
			check(t, err)
			return runtime.NumGoroutine(), len(open)
		}
		reached := make(chan struct{})
		r := start(&rig{decide: func(ctx context.Context, req *Request) policy.Decision {
			_, _ = req.Spool()
			if req.URL.Path == "/held" {
				reached <- struct{}{}
				<-ctx.Done()
			}
			return policy.Decision{Verdict: policy.Allow, Write: true}
		}}, func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.Copy(io.Discard, req.Body)
			if req.URL.Path == "/streaming" {
				_, _ = w.Write(make([]byte, 100<<10))
			}
			reached <- struct{}{}
			<-req.Context().Done()
		})
		goroutines, files := usage()
		const rounds = 10
		for range rounds {
			for _, path := range []string{"/held", "/waiting", "/streaming"} {
				ctx, cancel := context.WithCancel(t.Context())
				go func() { <-reached; cancel() }()
				r.abandon(r.request(ctx, "POST", app+path, strings.Repeat("a", 2*memoryBody), nil))
			}
			half := r.tunnel("app.example.com:443")
			send(t, half, "\x16\x03")
			check(t, half.Close())
		}
		eventually(t, "every request is reported", func() bool { return len(r.finished.All()) == 3*rounds })
		eventually(t, "all is released while the gate runs", func() bool {
			r.client.CloseIdleConnections()
			g, f := usage()
			return g <= goroutines && f <= files && r.originConns() == 0 && r.gate.spool.used.Load() == 0
		})

		idle := r.tunnel("app.example.com:443")
		go r.abandon(r.request(t.Context(), "GET", app+"/waiting", "", nil))
		receive(t, reached)
		check(t, r.gate.Close())
		equal(t, "reported by Close", len(r.finished.All()), 3*rounds+1)
		_, err := idle.Read(make([]byte, 1))
		equal(t, "an idle tunnel after Close", err, io.EOF)
		eventually(t, "the gate is gone", func() bool { g, _ := usage(); return g < goroutines && r.originConns() == 0 })
	})
}

func TestChromiumTrustsTheKeyFollowsTheRedirectAndShowsTheBlockPage(t *testing.T) {
	shell := testenv.HeadlessShell(t)
	r := (&rig{}).start(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<html><script>document.write("secure=" + isSecureContext)</script>`)
	})
	open := func(target string) string {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		dom, err := exec.CommandContext(ctx, shell, "--no-sandbox", "--user-data-dir="+t.TempDir(), "--proxy-server="+r.addr,
			"--ignore-certificate-errors-spki-list="+r.gate.SPKI(), "--dump-dom", target).Output()
		check(t, err)
		return string(dom)
	}
	contains(t, open("https://evil.example.com/"), "<h1>Sallyport refused this</h1>", "--read evil.example.com")
	contains(t, open("https://[2001:db8::1]:8443/"), "<h1>Sallyport refused this</h1>", "does not declare https://[2001:db8::1]:8443")
	r.nothingLeft()
	contains(t, open("http://docs.example.com/"), "secure=true")
	equal(t, "the gate's own refusals", len(r.refused.All()), 0)
}

type silentArbiter struct{ *rig }

func (silentArbiter) Finished(*Request, Outcome) {}

// BenchmarkPage fetches 70 scripts of 10 KiB at once over HTTP/2. Client, gate and origin
// share the process, so the difference between the two cases is the gate's cost.
func BenchmarkPage(b *testing.B) {
	script := make([]byte, 10<<10)
	r := &rig{}
	r.wire = func(g *Gate) { g.arbiter = silentArbiter{r} }
	r.start(b, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(script) })
	for _, c := range []struct {
		name, url string
		client    *http.Client
	}{{"direct", r.origin.URL, r.origin.Client()}, {"gated", docs, r.client}} {
		b.Run(c.name, func(b *testing.B) {
			burst(b, c.client, c.url)
			b.ReportAllocs()
			for b.Loop() {
				burst(b, c.client, c.url)
			}
		})
	}
}
