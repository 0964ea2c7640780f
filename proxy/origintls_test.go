package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	utls "github.com/refraction-networking/utls"

	"sallyport/policy"
)

// issue signs a certificate for docs.example.com, or an authority if it has a name. With no issuer it is a root.
func issue(t *testing.T, authority string, issuer *tls.Certificate, issuerAt ...string) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: authority}, IsCA: authority != "", BasicConstraintsValid: true, DNSNames: []string{"docs.example.com"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IssuingCertificateURL: issuerAt,
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	check(t, err)
	leaf, err := x509.ParseCertificate(der)
	check(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func asPEM(c *tls.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw})
}

// ownOrigin serves docs.example.com with a TLS configuration of the test's, and has the policy trust root.
func ownOrigin(t *testing.T, p *policy.Policy, root *tls.Certificate, config *tls.Config) {
	origin := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Connection", "close"); r.TLS.DidResume {
			_, _ = io.WriteString(w, "resumed")
		}
	}))
	origin.TLS, origin.Config.ErrorLog = config, log.New(io.Discard, "", 0)
	origin.StartTLS()
	t.Cleanup(origin.Close)
	p.Upstream.Resolve["docs.example.com"] = origin.Listener.Addr().String()
	check(t, os.WriteFile(p.Upstream.CAFile, asPEM(root), 0o600))
}

func pkcs7(t *testing.T, c *tls.Certificate) []byte {
	wrap := func(class, tag int, parts ...[]byte) []byte {
		der, err := asn1.Marshal(asn1.RawValue{Class: class, Tag: tag, IsCompound: true, Bytes: slices.Concat(parts...)})
		check(t, err)
		return der
	}
	kind, _ := asn1.Marshal(asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 2})
	none := wrap(asn1.ClassUniversal, asn1.TagSet)
	signed := wrap(asn1.ClassUniversal, asn1.TagSequence,
		[]byte{2, 1, 1}, none, wrap(asn1.ClassUniversal, asn1.TagSequence, kind), wrap(asn1.ClassContextSpecific, 0, c.Leaf.Raw), none)
	return wrap(asn1.ClassUniversal, asn1.TagSequence, kind, wrap(asn1.ClassContextSpecific, 0, signed))
}

func TestAMissingIssuerIsFetchedWithinBounds(t *testing.T) {
	const at = "http://ca.test"
	root, stranger := issue(t, "root", nil), issue(t, "stranger", nil)
	upper := issue(t, "upper", root)
	lower := issue(t, "lower", upper, at+"/der")
	files := map[string][]byte{
		"/der": upper.Leaf.Raw, "/pem": asPEM(upper), "/p7c": pkcs7(t, upper), "/lower": lower.Leaf.Raw, "/stranger": stranger.Leaf.Raw,
		"/large": append(asPEM(upper), make([]byte, maxIssuerFile)...),
	}
	for name, c := range map[string]struct {
		issuer  *tls.Certificate
		at      string
		fetches int32
		failure string
	}{
		"der":             {upper, at + "/der", 1, ""},
		"pem":             {upper, at + "/pem", 1, ""},
		"pkcs7":           {upper, at + "/p7c", 1, ""},
		"two are missing": {lower, at + "/lower", 2, ""},
		"a redirect":      {upper, at + "/to?/der", 2, ""},
		"none is missing": {root, at + "/der", 0, ""},
		"a fetched root":  {stranger, at + "/stranger", 1, "unknown authority"},
		"too large":       {upper, at + "/large", 1, "larger than"},
		"many addresses":  {upper, at + "/1 " + at + "/2 " + at + "/3 " + at + "/4 " + at + "/5 " + at + "/der", 5, "404"},
		"a loop":          {upper, at + "/to", maxIssuerRedirects + 1, "too often"},
		"private":         {upper, "http://10.0.0.1/der", 0, "not a public address"},
		"to private":      {upper, at + "/to?http://10.0.0.1/der", 1, "not a public address"},
		"another service": {upper, at + ":25/der", 0, "port 80"},
	} {
		t.Run(name, func(t *testing.T) {
			var fetches atomic.Int32
			ca := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if fetches.Add(1); r.URL.Path == "/to" {
					w.Header().Set("Location", r.URL.RawQuery+"?")
					w.WriteHeader(http.StatusFound)
				} else if files[r.URL.Path] == nil {
					http.NotFound(w, r)
				}
				_, _ = w.Write(files[r.URL.Path])
			}))
			defer ca.Close()
			r := (&rig{prepare: func(p *policy.Policy) {
				ownOrigin(t, p, root, &tls.Config{Certificates: []tls.Certificate{*issue(t, "", c.issuer, strings.Fields(c.at)...)}, SessionTicketsDisabled: true})
				p.Upstream.Resolve["ca.test"] = ca.Listener.Addr().String()
			}}).start(t, echo)
			if c.failure != "" {
				contains(t, r.fails("GET", docs, "", nil).Err.Error(), c.failure)
				equal(t, "name", r.failures.Name(docs), "ERR_CERT_AUTHORITY_INVALID")
			} else {
				r.fetch("GET", docs, "", nil)
				r.fetch("GET", docs, "", nil)
				equal(t, "recorded", len(r.issuers.All()), int(c.fetches))
			}
			equal(t, "fetches", fetches.Load(), c.fetches)
		})
	}
}

func TestAClientCertificateIsShownToItsHostAlone(t *testing.T) {
	root := issue(t, "root", nil)
	own, file := issue(t, "", root), filepath.Join(t.TempDir(), "own.pem")
	key, err := x509.MarshalPKCS8PrivateKey(own.PrivateKey)
	check(t, err)
	check(t, os.WriteFile(file, append(asPEM(own), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	start := func(host string) *rig {
		return (&rig{prepare: func(p *policy.Policy) {
			ownOrigin(t, p, root, &tls.Config{Certificates: []tls.Certificate{*issue(t, "", root)}, ClientAuth: tls.RequireAnyClientCert})
			p.Upstream.ClientCertificates = []policy.ClientCertificate{{Host: host, CertFile: file, KeyFile: file}}
		}}).start(t, echo)
	}
	res, _ := start("docs.example.com").fetch("GET", docs, "", nil)
	equal(t, "status", res.StatusCode, 200)
	contains(t, start("app.example.com").fails("GET", docs, "", nil).Outcome.Fix, "upstream.client_certificates")
}

// chromeTunnel shakes hands as Chrome does, with a server name exactly as given.
func (r *rig) chromeTunnel(name string) *utls.UConn {
	spec, err := utls.UTLSIdToSpec(utls.HelloChrome_Auto)
	check(r.t, err)
	for i, e := range spec.Extensions {
		if _, ok := e.(*utls.SNIExtension); ok {
			spec.Extensions[i] = &utls.GenericExtension{Data: append([]byte{0, byte(len(name) + 3), 0, 0, byte(len(name))}, name...)}
		} else if offer, ok := e.(*utls.ALPNExtension); ok {
			offer.AlpnProtocols = []string{"http/1.1"}
		}
	}
	c := utls.UClient(r.tunnel(name+":443"), &utls.Config{InsecureSkipVerify: true}, utls.HelloCustom)
	check(r.t, c.ApplyPreset(&spec))
	check(r.t, c.Handshake())
	return c
}

func TestSessionsAreResumedAndAnOriginMayAskForAnotherKeyShare(t *testing.T) {
	root := issue(t, "root", nil)
	for name, c := range map[string]struct {
		config *tls.Config
		want   string
	}{
		"TLS 1.3":           {&tls.Config{}, "resumed"},
		"TLS 1.2":           {&tls.Config{MaxVersion: tls.VersionTLS12}, "resumed"},
		"another key share": {&tls.Config{CurvePreferences: []tls.CurveID{tls.CurveP384}}, ""},
	} {
		c.config.Certificates = []tls.Certificate{*issue(t, "", root)}
		r := (&rig{prepare: func(p *policy.Policy) { ownOrigin(t, p, root, c.config) }}).start(t, echo)
		for _, want := range []string{"", c.want, c.want} {
			equal(t, name, readBody(t, exchangeRaw(t, r.chromeTunnel("docs.example.com"), "GET / HTTP/1.1\r\nHost: docs.example.com\r\n\r\n")), want)
		}
	}
}

func TestAServerNameMayEndInADot(t *testing.T) {
	r := (&rig{http1: true}).start(t, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Seen", req.Host+" "+req.TLS.ServerName)
		echo(w, req)
	})
	body := strings.Repeat("0123456789", 10_000)
	post := func(host string) *http.Response {
		return exchangeRaw(t, r.chromeTunnel(host), "POST / HTTP/1.1\r\nHost: "+host+"\r\nContent-Length: 100000\r\n\r\n"+body)
	}
	wantRefusal(t, post("evil.example.com."), 403, policy.ReasonHostNotDeclared)
	r.nothingLeft()
	res := post("app.example.com.")
	equal(t, "the origin saw", res.Header.Get("Seen"), "app.example.com. app.example.com")
	equal(t, "body", readBody(t, res), body)
}

func TestTheAgentsOwnRequestsVerifyAndResumeToo(t *testing.T) {
	const get = "GET https://docs.example.com/ HTTP/1.1\r\n\r\n"
	root := issue(t, "root", nil)
	start := func(issuer *tls.Certificate) *rig {
		return (&rig{prepare: func(p *policy.Policy) {
			ownOrigin(t, p, root, &tls.Config{Certificates: []tls.Certificate{*issue(t, "", issuer)}})
		}}).start(t, echo)
	}
	r := start(root)
	for _, want := range []string{"", "resumed"} {
		equal(t, "body", readBody(t, exchangeRaw(t, r.agentConn(), get)), want)
	}
	r = start(issue(t, "stranger", nil))
	send(t, r.agentConn(), get)
	r.await(&r.finished, anyReport)
	equal(t, "failure", r.failures.Name(docs), "ERR_CERT_AUTHORITY_INVALID")
}

func TestAnIssuerIsFetchedInPlaceOfAnExpiredOneAndAgainAfterABadFile(t *testing.T) {
	root := issue(t, "root", nil)
	upper := issue(t, "upper", root)
	template := *upper.Leaf
	template.NotAfter = time.Now().Add(-time.Minute)
	expired, err := x509.CreateCertificate(rand.Reader, &template, root.Leaf, upper.Leaf.PublicKey, root.PrivateKey)
	check(t, err)
	leaf := issue(t, "", upper, "http://ca.test/")
	leaf.Certificate = append(leaf.Certificate, expired)
	var repaired atomic.Bool
	ca := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if repaired.Load() {
			_, _ = w.Write(upper.Leaf.Raw)
		} else {
			_, _ = io.WriteString(w, "down for maintenance")
		}
	}))
	defer ca.Close()
	r := (&rig{prepare: func(p *policy.Policy) {
		ownOrigin(t, p, root, &tls.Config{Certificates: []tls.Certificate{*leaf}})
		p.Upstream.Resolve["ca.test"] = ca.Listener.Addr().String()
	}}).start(t, echo)
	r.fails("GET", docs, "", nil)
	equal(t, "name", r.failures.Name(docs), "ERR_CERT_DATE_INVALID")
	repaired.Store(true)
	r.fetch("GET", docs, "", nil)
}
