package parity_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/rawsite"
)

// publish serves a certificate over plain HTTP, at a host that the policy does not declare.
func (s *suite) publish(answers ...rawsite.Answer) (*host, rawsite.Edit) {
	h := s.host(plainHTTP, answers...)
	h.undeclared = true
	return h, func(c *rawsite.Certificate) { c.IssuingCertificateURL = []string{"http://" + h.name + "/issuer"} }
}

// certsOnly is the PKCS #7 message in which some authorities publish their certificates.
func certsOnly(t *testing.T, c *rawsite.Certificate) string {
	type content struct{ Type asn1.ObjectIdentifier }
	type signedData struct {
		Version      int
		Digests      []int `asn1:"set"`
		Content      content
		Certificates []asn1.RawValue `asn1:"tag:0"`
		Signers      []int           `asn1:"set"`
	}
	der, err := asn1.Marshal(struct {
		Type asn1.ObjectIdentifier
		Data signedData `asn1:"explicit,tag:0"`
	}{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 2}, signedData{
		Version: 1, Content: content{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}}, Certificates: []asn1.RawValue{{FullBytes: c.Raw}},
	}})
	testenv.Check(t, err)
	return string(der)
}

// leftOut adds a host that leaves out its intermediate, which is published as serve says.
func (s *suite) leftOut(name string, serve func(*rawsite.Certificate) []rawsite.Answer) *scenario {
	between := s.root.Authority(s.t, name)
	publisher, points := s.publish(serve(between)...)
	c := s.fetch("an intermediate "+name, s.withLeaf(between, points), step{})
	c.hosts = append(c.hosts, publisher)
	return c
}

func inDER(c *rawsite.Certificate) []rawsite.Answer {
	return []rawsite.Answer{rawsite.Reply(200, string(c.Raw))}
}

func (s *suite) addLeftOutIntermediates() {
	type answers = []rawsite.Answer
	s.leftOut("in DER", inDER).shows("hello")
	s.leftOut("in PEM", func(c *rawsite.Certificate) answers { return answers{rawsite.Reply(200, c.PEM())} }).shows("hello")
	s.leftOut("in PKCS 7", func(c *rawsite.Certificate) answers { return answers{rawsite.Reply(200, certsOnly(s.t, c))} }).shows("hello")
	s.leftOut("behind a redirect", func(c *rawsite.Certificate) answers { return append(answers{redirect(302, "/moved")}, inDER(c)...) }).shows("hello")
	s.leftOut("with a 404", func(c *rawsite.Certificate) answers { return answers{rawsite.Reply(404, string(c.Raw))} }).shows("ERR_CERT_AUTHORITY_INVALID")
	s.leftOut("behind a loop", func(*rawsite.Certificate) answers { return answers{redirect(302, "/loop")} }).shows("ERR_CERT_AUTHORITY_INVALID")
	s.leftOut("in a reply without end", func(c *rawsite.Certificate) answers {
		return answers{raw(ok+"\r\n"+c.PEM()+strings.Repeat("\n", 4<<20), rawsite.Keep)}
	}).shows("ERR_CERT_AUTHORITY_INVALID")

	upper := s.root.Authority(s.t, "Upper")
	upperHost, toUpper := s.publish(inDER(upper)...)
	lower := upper.Authority(s.t, "Lower", toUpper)
	lowerHost, toLower := s.publish(inDER(lower)...)
	c := s.fetch("two intermediates left out", s.withLeaf(lower, toLower), step{}).shows("hello")
	c.hosts = append(c.hosts, lowerHost, upperHost)
}

func (s *suite) addCertificates() {
	var nobody *rawsite.Certificate
	upper := s.root.Authority(s.t, "First")
	lower := upper.Authority(s.t, "Second")
	stale := s.root.Authority(s.t, "First", expired, func(c *rawsite.Certificate) { c.Key = upper.Key })
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	testenv.Check(s.t, err)
	wideKey, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	testenv.Check(s.t, err)
	accepts := func(name string, h *host) { s.fetch(name, h, step{}).shows("hello") }

	accepts("a chain out of order", s.withLeaf(lower, unchanged, s.root, upper, lower))
	accepts("surplus certificates", s.withLeaf(lower, unchanged, nobody.Authority(s.t, "Surplus"), lower, lower, stale, upper))
	// Over HTTP/2, plain Chromium would send other scenarios through this connection.
	accepts("a wildcard in upper case", s.withTLS(func(h *host) { h.use(s.root.Leaf(s.t, "*.PARITY.test").Config()) }))
	accepts("a P-384 key", s.withLeaf(s.root, func(c *rawsite.Certificate) { c.Key = wideKey }))
	accepts("no key usage", s.withLeaf(s.root, func(c *rawsite.Certificate) { c.ExtKeyUsage = nil }))
	accepts("a negative serial number", s.withTLS(func(h *host) {
		leaf := s.root.Leaf(s.t, h.name, func(c *rawsite.Certificate) { c.SerialNumber = new(big.Int).SetBytes([]byte("serial")) })
		s.root.Rewrite(s.t, leaf, "serial", "\xf3erial")
		h.use(leaf.Config())
	}))
	for _, suite := range []uint16{
		tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_CBC_SHA, tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
	} {
		accepts("TLS 1.2 with "+tls.CipherSuiteName(suite), s.withTLS(func(h *host) {
			h.use(s.root.Leaf(s.t, h.name, func(c *rawsite.Certificate) { c.Key = rsaKey }).Config())
			h.TLS.MaxVersion, h.TLS.CipherSuites = tls.VersionTLS12, []uint16{suite}
		}))
	}
	for _, curve := range []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.X25519MLKEM768} {
		accepts(fmt.Sprint("only ", curve), s.withTLS(func(h *host) { h.TLS.CurvePreferences = []tls.CurveID{curve} }))
	}
	h := s.host(http2, hello)
	h.TLS.MaxVersion = tls.VersionTLS12
	accepts("HTTP/2 over TLS 1.2", h)
}

// addOddCertificates adds those on which verifiers disagree. Chromium's verdict is the right one.
func (s *suite) addOddCertificates() {
	type certificate = rawsite.Certificate
	small, err := rsa.GenerateKey(rand.Reader, 1024)
	testenv.Check(s.t, err)
	extension := func(critical bool, value string, id ...int) rawsite.Edit {
		return func(c *certificate) {
			c.ExtraExtensions = []pkix.Extension{{Id: id, Critical: critical, Value: []byte(value)}}
		}
	}
	for _, odd := range []struct {
		name string
		edit rawsite.Edit
	}{
		{"a key of 1,024 bits", func(c *certificate) { c.Key = small }},
		{"SHA-1", func(c *certificate) { c.SignatureAlgorithm = x509.ECDSAWithSHA1 }},
		{"an authority's rights", func(c *certificate) { c.IsCA, c.BasicConstraintsValid = true, true }},
		{"thirty years", func(c *certificate) { c.NotAfter = time.Now().AddDate(30, 0, 0) }},
		{"no subject", func(c *certificate) { c.Subject.CommonName = "" }},
		{"serial number 0", func(c *certificate) { c.SerialNumber = new(big.Int) }},
		{"further names that are none", func(c *certificate) { c.DNSNames = append(c.DNSNames, "a b", "*", "a..b", "10.0.0.1") }},
		{"a dot after its name", func(c *certificate) { c.DNSNames[0] += "." }},
		{"a partial wildcard", func(c *certificate) { c.DNSNames[0] = "h*.parity.test" }},
		{"an unknown extension", extension(false, "\x05\x00", 1, 2, 3, 4)},
		{"an unknown, critical extension", extension(true, "\x05\x00", 1, 2, 3, 4)},
	} {
		h := s.host(http1, hello)
		h.use(s.root.Leaf(s.t, h.name, odd.edit).Config())
		s.fetch("a certificate with "+odd.name, h, step{})
	}
	for _, odd := range []struct {
		name string
		edit rawsite.Edit
	}{
		{"no key usage", func(c *certificate) { c.KeyUsage = 0 }},
		{"no right to sign", func(c *certificate) { c.IsCA = false }},
		{"a constraint that is met", func(c *certificate) { c.PermittedDNSDomains = []string{".parity.test"} }},
		{"a constraint that is not met", func(c *certificate) { c.PermittedDNSDomains = []string{"other.test"} }},
	} {
		between := s.root.Authority(s.t, odd.name, odd.edit)
		s.fetch("an intermediate with "+odd.name, s.withLeaf(between, unchanged, between), step{})
	}
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		s.fetch("a client's certificate is welcome in "+tls.VersionName(version), s.withTLS(func(h *host) {
			h.TLS.MaxVersion, h.TLS.ClientAuth = version, tls.RequestClientCert
		}), step{}).shows("hello")
	}
}
