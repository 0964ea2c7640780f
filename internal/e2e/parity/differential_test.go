package parity_test

import (
	"crypto/tls"
	"fmt"
	"maps"
	"strings"
	"testing"

	"sallyport/internal/testenv/rawsite"
)

// TestDifferential sends the same scenarios through plain and guarded Chromium, and compares what the page and the origin saw.
func TestDifferential(t *testing.T) {
	s := newSuite(t)
	s.addStaleConnections()
	s.addDeliberate()
	failures, resuming := s.addFailures(), s.addHandshakes()
	s.addAddresses()
	s.addRequests()
	s.addRedirects()
	s.addHTTP1Responses()
	s.addHTTP2Responses()
	s.addContents()
	s.addCertificates()
	s.addOddCertificates()
	s.addLeftOutIntermediates()

	plain, guarded, serve := s.compare(t)
	t.Run("the origin sees the same JA4", func(t *testing.T) {
		for _, h := range resuming {
			want, got := handshakes(plain, h), handshakes(guarded, h)
			if len(want) != 2 || !maps.Equal(want, got) {
				t.Errorf("by whether it resumed, up to %s: plain %v, guarded %v", tls.VersionName(h.TLS.MaxVersion), want, got)
			}
		}
	})
	t.Run("a failure's detail is in the record and the log", func(t *testing.T) { wantAccounts(t, serve, failures) })
}

// addHandshakes adds hosts that close each connection, so that the next one resumes.
func (s *suite) addHandshakes() (hosts []*host) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		closing := rawsite.Reply(200, "hello", rawsite.Field{"Connection", "close"})
		closing.End = rawsite.Close
		h := s.host(http1, closing)
		h.TLS.MaxVersion = version
		s.fetch("resumption", h, step{}, step{}).shows("hello")
		hosts = append(hosts, h)
	}
	return hosts
}

func handshakes(b *side, h *host) map[bool]string {
	seen := map[bool]string{}
	for _, a := range b.origin.Arrivals(h.name) {
		if !strings.Contains(seen[a.Resumed], a.JA4) {
			seen[a.Resumed] += a.JA4
		}
	}
	return seen
}

var warmUp = step{URL: rawsite.OKPath}

func (s *suite) addStaleConnections() {
	for _, p := range []protocol{pick(s, textProtocols...), http2} {
		for _, end := range []rawsite.End{rawsite.Close, rawsite.Reset} {
			s.fetch(fmt.Sprint("a read on a used connection that ends in way ", end), s.host(p, raw("", end), hello), warmUp, step{})
		}
	}
}
