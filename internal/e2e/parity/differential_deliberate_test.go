package parity_test

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	h2 "golang.org/x/net/http2"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/rawsite"
)

// The rows of the table of differences in docs/how-it-works.md.
const (
	sentOnce       = "A write is sent once"
	removedHeaders = "Two headers are removed"
	droppedDot     = "The TLS server name has no trailing dot"
	noSwitch       = "Status 101 fails in HTTP/2"
	ownCertificate = "The certificate is the gate's"
	alwaysVerified = "Certificates are always checked"
	privateIssuer  = "Missing certificates are fetched only from public addresses"
)

// deliberate turns what plain Chromium saw into exactly what guarded Chromium must see.
var deliberate = map[string]func(v view, fails string){
	sentOnce: func(v view, fails string) {
		v.drop("step 2 ")
		v.add(1, view{"thrown": "TypeError", "error": fails})
		v["arrivals"] = strings.Replace(v["arrivals"], "POST /write\nPOST /write", "POST /write", 1)
		v["arrival 3"] = v["arrival 4"]
		v.drop("arrival 4")
	},
	removedHeaders: func(v view, _ string) {
		v["step 1 headers"] = regexp.MustCompile(`(?m)^(alt-svc|sallyport-[a-z]+): .*\n`).ReplaceAllString(v["step 1 headers"], "")
	},
	droppedDot:     func(v view, _ string) { v["arrival 1"] = strings.Replace(v["arrival 1"], `.test."`, `.test"`, 1) },
	ownCertificate: func(v view, _ string) { v["step 1 has the site's certificate"] = "false" },
	alwaysVerified: func(v view, fails string) {
		v.drop("")
		v["step 1 error"] = fails
	},
	privateIssuer: func(v view, fails string) {
		v.drop("")
		for step := range 2 {
			v.add(step, view{"thrown": "TypeError", "error": fails})
		}
	},
	noSwitch: func(v view, fails string) { v["step 1 error"] = fails },
}

func (c *scenario) except(difference, fails string) {
	c.differs, c.fails = difference, "net::ERR_"+fails
}

func (v view) drop(prefix string) {
	maps.DeleteFunc(v, func(name, _ string) bool { return strings.HasPrefix(name, prefix) })
}

func (s *suite) addDeliberate() {
	repeated := func(name string, p protocol, first rawsite.Answer, fails string) {
		s.fetch(name, s.host(p, first, hello), warmUp, write).shows("POST /write\nPOST /write").except(sentOnce, fails)
	}
	for _, p := range append([]protocol{http2}, textProtocols...) {
		answer := rawsite.Reply(200, "hello", rawsite.Field{"Alt-Svc", "clear"}, rawsite.Field{"Sallyport-Reason", "declined"})
		s.fetch("headers that are the gate's", s.host(p, answer), step{}).except(removedHeaders, "")
		repeated("a write answered by 421", p, rawsite.Reply(421, "elsewhere"), "INVALID_RESPONSE")
		repeated("a write on a used connection that is reset", p, raw("", rawsite.Reset), "CONNECTION_RESET")
		if p != http2 {
			repeated("a write on a used connection that ends", p, raw("", rawsite.Close), "EMPTY_RESPONSE")
			repeated("a write answered by 408", p, rawsite.Reply(408, "late"), "INVALID_RESPONSE")
		}
	}
	repeated("a write on a used connection that ends", http2, raw("", rawsite.Close), "CONNECTION_CLOSED")
	repeated("a write that is refused", http2, frames(reset(h2.ErrCodeRefusedStream)), "HTTP2_SERVER_REFUSED_STREAM")
	repeated("a write that GOAWAY leaves out", http2, frames(goAway(h2.ErrCodeNo, true)), "HTTP2_SERVER_REFUSED_STREAM")

	for _, p := range []protocol{http1, http2} {
		h := s.host(p, hello)
		h.name, h.place = strings.Replace(h.name, "parity", "dotted", 1), fronted
		h.name = map[protocol]string{http1: "http1-"}[p] + h.name
		h.url = "https://" + h.name
		s.visit("a host with a trailing dot", h, h.url+"./").shows("hello").except(droppedDot, "")
	}

	s.fetch("the certificate that a client sees", s.host(http2, hello), step{inspects: true}).except(ownCertificate, "")

	c := s.visit("a client that ignores certificate errors", s.withLeaf(s.root, expired), "/").shows("hello")
	c.steps[0].trusting = true
	c.except(alwaysVerified, "CERT_DATE_INVALID")

	c = s.leftOut("at a private address", inDER).shows("hello")
	c.hosts[1].place = outside
	c.except(privateIssuer, "CERT_AUTHORITY_INVALID")

	s.fetch("status 101", s.host(http2, frames(rawsite.Headers("101"), lastData)), step{}).except(noSwitch, "HTTP2_PROTOCOL_ERROR")
}

func TestDocsListTheDeliberateDifferences(t *testing.T) {
	docs := testenv.ReadFile(t, filepath.Join(testenv.Root(), "docs", "how-it-works.md"))
	var rows []string
	for _, row := range regexp.MustCompile(`(?m)^\| \*\*(.+?)\*\* \|`).FindAllStringSubmatch(docs, -1) {
		rows = append(rows, row[1])
	}
	slices.Sort(rows)
	if allowed := slices.Sorted(maps.Keys(deliberate)); !slices.Equal(rows, allowed) {
		t.Errorf("the docs list %q, and the test allows %q", rows, allowed)
	}
}
