package faults

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"sallyport/audit"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

func eachProtocol(t *testing.T, test func(*testing.T, *shop)) {
	t.Parallel()
	for name, http1 := range map[string]bool{"HTTP1": true, "HTTP2": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, openShop(t, shopOptions{http1: http1}))
		})
	}
}

func TestTheOriginResetsOrStalls(t *testing.T) {
	eachProtocol(t, func(t *testing.T, s *shop) {
		v := s.visit(t)
		for fault, told := range map[string][]string{
			"reset-before": {"broken"}, "reset-after": {"broken"}, "abort": {"broken"},
			"reset-in-reply": nil,               // How much of the reply gets through is a race.
			"408":            {"408", "broken"}, // Over HTTP/1 Chromium would repeat it.
			"421":            {"broken"},
		} {
			for _, kind := range ways {
				// Both clients repeat most readily on a connection that they have used.
				v.page.Navigate(t, "https://shop.test/")
				w := v.send(t, kind, fault)
				w.permit(t)
				s.origin.await(t, w.path)
				if told == nil {
					w.answered(t)
				} else if got := w.outcome(t); !slices.Contains(told, got) {
					t.Errorf("%s, by %s: the agent was told %q, want %q", fault, kind, got, told)
				}
			}
		}
		if open := s.Questions(); len(open) > 0 {
			t.Errorf("a repeat asks again: %+v", open)
		}

		// Connections that break while a question is open cost its write nothing.
		v.page.Navigate(t, "https://shop.test/")
		held := v.holdBoth(t)
		s.origin.resetConnections()
		for _, w := range held {
			w.succeeds(t)
		}

		var stalled []*write
		// Five, since Chromium opens six connections to an HTTP/1 origin.
		for fault, kinds := range map[string][]string{"stall-before": ways, "stall-after": {byPress, byRequest}} {
			for _, kind := range kinds {
				w := v.send(t, kind, fault)
				w.permit(t)
				s.origin.await(t, w.path)
				if stalled = append(stalled, w); kind == byPress { // Its tab now waits for the answer.
					v.page = v.client.NewPage(t, "https://shop.test/")
				}
			}
		}
		v.works(t, byRequest)
		s.Operator.Stop(v.run)
		v.ends(t, "stopped")
		v.judged(t, "unconfirmed", "(stopped)")
		for _, w := range stalled {
			w.answered(t)
		}
	})
}

// answered waits until the record says how a write ended.
func (w *write) answered(t *testing.T) {
	t.Helper()
	request := w.line(t, w.path, func(e audit.Entry) bool { return letsOut(e) && pathOf(e) == w.path })
	w.line(t, "end of "+w.path, func(e audit.Entry) bool {
		return e.Type == "response" && fmt.Sprint(e.Detail["request"]) == fmt.Sprint(request.Detail["request"])
	})
}

const silence dnsmessage.RCode = 15 // unassigned; the resolver does not answer

// startResolver gives loopback for every name, or the failure that is stored in what it returns.
func startResolver(t *testing.T) *atomic.Uint32 {
	conn, err := net.ListenPacket("udp", resolverAddress+":53")
	testenv.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	failure := new(atomic.Uint32)
	go func() {
		for packet := make([]byte, 1500); ; {
			n, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			var m dnsmessage.Message
			code := dnsmessage.RCode(failure.Load())
			if m.Unpack(packet[:n]) != nil || len(m.Questions) != 1 || code == silence {
				continue
			}
			m.Response, m.RecursionAvailable, m.RCode, m.Additionals = true, true, code, nil
			if q := m.Questions[0]; code == dnsmessage.RCodeSuccess && q.Type == dnsmessage.TypeA {
				m.Answers = []dnsmessage.Resource{{
					Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
				}}
			}
			if reply, err := m.Pack(); err == nil {
				_, _ = conn.WriteTo(reply, from)
			}
		}
	}()
	return failure
}

func TestDNSFails(t *testing.T) {
	t.Parallel()
	failure := startResolver(t)
	s := openShop(t, shopOptions{lookUp: true})
	v := s.visit(t)
	for _, code := range []dnsmessage.RCode{dnsmessage.RCodeNameError, dnsmessage.RCodeServerFailure, silence} {
		v.page = v.client.NewPage(t, "https://shop.test/")
		held := v.holdBoth(t)
		failure.Store(uint32(code))
		s.origin.resetConnections()
		fails := func(w *write) {
			w.forbid(w.path)
			w.permit(t)
			if got := w.outcome(t); got != "broken" {
				t.Errorf("with %v, a write by %s ended in %q", code, w.kind, got)
			}
		}
		fails(held[0])
		fails(held[1])
		fails(v.send(t, byRule, ""))
		failure.Store(uint32(dnsmessage.RCodeSuccess))
	}
	v.line(t, "reason", func(e audit.Entry) bool { return e.Type == "response" && e.Reason == "upstream_error" })
	v.works(t, byRequest)
}

func TestHeldWritesDoNotUseUpTheConnectionsToAnHTTP1Site(t *testing.T) {
	t.Parallel()
	s := openShop(t, shopOptions{http1: true})
	for _, warmUp := range []int{0, 30} { // on new connections, and on used ones
		v, held := s.visit(t), s.newPath("/order")
		const writes = 12
		v.page.Eval(t, fmt.Sprintf(`Promise.all(Array.from({length: %d}, (_, i) => fetch("/read" + i).then(r => r.text())))`, warmUp))
		reader := v.newTab(t)
		v.page.Eval(t, fmt.Sprintf(`for (let i = 0; i < %d; i++) fetch("%s/" + i, {method: "POST", body: "a"}); 0`, writes, held))
		all := s.Await(func(q operator.Question) bool {
			return strings.HasSuffix(q.Summary, fmt.Sprintf("and %d more", writes-1))
		})
		reader.page.Navigate(t, "https://shop.test/while-held")
		s.Decline(all.ID)
		reader.works(t, byRequest)
	}
}
