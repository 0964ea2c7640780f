package parity_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/rawsite"
)

var write = step{URL: "/write", Method: "POST", Body: "text", Size: 60}

// failing is a host that cannot be loaded, with Chromium's error for it and a word of the gate's account.
type failing struct {
	*host
	name, err, detail string
}

func (s *suite) withLeaf(issuer *rawsite.Certificate, edit rawsite.Edit, chain ...*rawsite.Certificate) *host {
	h := s.host(pick(s, http1, http2), hello)
	h.use(issuer.Leaf(s.t, h.name, edit).Config(chain...))
	return h
}

func (s *suite) withTLS(edit func(*host)) *host {
	h := s.host(http1, hello)
	edit(h)
	return h
}

func unchanged(*rawsite.Certificate) {}

func expired(c *rawsite.Certificate) { c.NotAfter = time.Now().Add(-24 * time.Hour) }

func (s *suite) addFailures() []failing {
	var nobody *rawsite.Certificate
	stranger, old, between := nobody.Authority(s.t, "Stranger"), s.root.Authority(s.t, "Old", expired), s.root.Authority(s.t, "Left out")
	_, edwards, err := ed25519.GenerateKey(rand.Reader)
	testenv.Check(s.t, err)
	all := []failing{
		{s.withTLS(func(h *host) { h.place = closedPort }), "a closed port", "CONNECTION_REFUSED", "refused"},
		// No resolver asks a server about .onion.
		{s.withTLS(func(h *host) { h.place, h.name, h.url = noAddress, "gone.onion", "https://gone.onion" }), "no address", "NAME_NOT_RESOLVED", ""},
		{s.withTLS(func(h *host) { h.Hangup = rawsite.Reset }), "a reset in the handshake", "CONNECTION_RESET", "reset"},
		{s.withTLS(func(h *host) { h.Hangup = rawsite.Drop }), "a close in the handshake", "CONNECTION_CLOSED", ""},
		{s.host(http1, raw("", rawsite.Reset)), "a reset", "CONNECTION_RESET", ""},
		{s.host(noALPN, raw("", rawsite.Close)), "an empty reply", "EMPTY_RESPONSE", ""},
		{s.host(http2, raw("", rawsite.Close)), "no frames", "CONNECTION_CLOSED", ""},
		{s.withTLS(func(h *host) { h.TLS.MinVersion, h.TLS.MaxVersion = tls.VersionTLS10, tls.VersionTLS11 }), "TLS 1.1", "SSL_VERSION_OR_CIPHER_MISMATCH", "version"},
		{s.withTLS(func(h *host) { h.TLS = nil }), "no TLS", "SSL_PROTOCOL_ERROR", ""},
		{s.withTLS(func(h *host) { h.TLS.Certificates = nil }), "an unknown name", "SSL_UNRECOGNIZED_NAME_ALERT", ""},
		{s.withLeaf(s.root, func(c *rawsite.Certificate) { c.Key = edwards }), "an Ed25519 key", "SSL_VERSION_OR_CIPHER_MISMATCH", ""},
		{s.withLeaf(s.root, expired), "an expired certificate", "CERT_DATE_INVALID", "valid only"},
		{s.withLeaf(s.root, func(c *rawsite.Certificate) { c.NotBefore = time.Now().Add(24 * time.Hour) }), "a future certificate", "CERT_DATE_INVALID", "valid only"},
		{s.withLeaf(old, unchanged, old), "an expired intermediate", "CERT_DATE_INVALID", "expired"},
		{s.withLeaf(s.root, func(c *rawsite.Certificate) { c.DNSNames = []string{"other.test"} }), "another name", "CERT_COMMON_NAME_INVALID", "other.test"},
		{s.withLeaf(s.root, func(c *rawsite.Certificate) { c.DNSNames = nil }), "a common name alone", "CERT_COMMON_NAME_INVALID", "certificate"},
		{s.withLeaf(s.root, func(c *rawsite.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} }), "a client's certificate", "CERT_INVALID", "usage"},
		{s.withLeaf(nobody, unchanged), "a self-signed certificate", "CERT_AUTHORITY_INVALID", "authority"},
		{s.withLeaf(nobody, expired), "an expired, self-signed certificate", "CERT_AUTHORITY_INVALID", "certificate"},
		{s.withLeaf(stranger, unchanged, stranger), "an unknown authority", "CERT_AUTHORITY_INVALID", "authority"},
		{s.withLeaf(between, unchanged), "an intermediate that is nowhere", "CERT_AUTHORITY_INVALID", "authority"},
	}
	for i, f := range all {
		// Plain Chromium takes 3 s over most certificate errors in a navigation.
		if testenv.Full() || i == 0 || f.err != all[i-1].err {
			s.visit(f.name, f.host, "/").shows("net::ERR_" + f.err)
		}
		// A twin, since arrivals are counted by host. One that answers nothing has none.
		h := f.host
		if h.Answers[0].End != rawsite.Keep {
			h = s.host(h.protocol, h.Answers...)
		}
		s.fetch(f.name, h, step{}, write).shows("net::ERR_" + f.err)
	}
	return all
}

// wantAccounts checks that the record and the log say more of each failure than Chromium's error does.
func wantAccounts(t *testing.T, serve *cdptest.Serve, all []failing) {
	serve.Stop(t)
	var record []string
	addresses := map[any]string{}
	for _, line := range serve.Record(t) {
		var event struct{ Detail struct{ Request any } }
		testenv.Check(t, json.Unmarshal([]byte(line.Raw), &event))
		if line.Type == "request" {
			addresses[event.Detail.Request] = line.URL
		} else if line.Reason == "upstream_error" {
			record = append(record, addresses[event.Detail.Request]+" "+line.Message)
		}
	}
	for _, f := range all {
		tells := func(line string) bool { return testenv.HasAll(line, f.host.name, f.detail) }
		if !slices.ContainsFunc(record, tells) {
			t.Errorf("%s: no line of the record names %s and %q", f.name, f.host.name, f.detail)
		}
		if !slices.ContainsFunc(strings.Split(serve.Stderr(), "\n"), tells) {
			t.Errorf("%s: no line of the log names %s and %q", f.name, f.host.name, f.detail)
		}
	}
}
