package rawsite

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

// Certificate is a certificate with its key. A nil one, as an issuer, makes self-signed ones.
type Certificate struct {
	*x509.Certificate
	Key crypto.Signer
}

// Edit changes a certificate before it is signed, or gives it another key.
type Edit func(*Certificate)

// Authority issues an authority's certificate.
func (issuer *Certificate) Authority(t testing.TB, name string, edits ...Edit) *Certificate {
	t.Helper()
	return issuer.issue(t, name, x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, edits)
}

// Leaf issues a server's certificate.
func (issuer *Certificate) Leaf(t testing.TB, name string, edits ...Edit) *Certificate {
	t.Helper()
	return issuer.issue(t, name, x509.Certificate{DNSNames: []string{name}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}, edits)
}

func (issuer *Certificate) issue(t testing.TB, name string, template x509.Certificate, edits []Edit) *Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testenv.Check(t, err)
	template.Subject = pkix.Name{CommonName: name}
	template.NotBefore, template.NotAfter = time.Now().Add(-48*time.Hour), time.Now().Add(48*time.Hour)
	c := &Certificate{&template, key}
	for _, edit := range edits {
		edit(c)
	}
	if issuer == nil {
		issuer = c
	}
	der, err := x509.CreateCertificate(rand.Reader, c.Certificate, issuer.Certificate, c.Key.Public(), issuer.Key)
	testenv.Check(t, err)
	c.Certificate, err = x509.ParseCertificate(der)
	testenv.Check(t, err)
	return c
}

// Rewrite replaces bytes of c by as many others and signs it again, for what Go will not issue. Only Raw shows the change.
func (issuer *Certificate) Rewrite(t testing.TB, c *Certificate, from, to string) {
	t.Helper()
	var signed struct {
		Body, Algorithm asn1.RawValue
		Signature       asn1.BitString
	}
	_, err := asn1.Unmarshal(c.Raw, &signed)
	testenv.Check(t, err)
	if len(from) != len(to) || !bytes.Contains(signed.Body.FullBytes, []byte(from)) {
		t.Fatalf("cannot replace %q by %q", from, to)
	}
	signed.Body.FullBytes = bytes.Replace(signed.Body.FullBytes, []byte(from), []byte(to), 1)
	sum := sha256.Sum256(signed.Body.FullBytes)
	signature, err := issuer.Key.Sign(rand.Reader, sum[:], crypto.SHA256)
	testenv.Check(t, err)
	signed.Signature = asn1.BitString{Bytes: signature, BitLength: 8 * len(signature)}
	c.Raw, err = asn1.Marshal(signed)
	testenv.Check(t, err)
}

// Config serves c, with chain after it.
func (c *Certificate) Config(chain ...*Certificate) *tls.Config {
	served := tls.Certificate{Certificate: [][]byte{c.Raw}, PrivateKey: c.Key}
	for _, next := range chain {
		served.Certificate = append(served.Certificate, next.Raw)
	}
	return &tls.Config{Certificates: []tls.Certificate{served}}
}

// PEM returns the certificate as text.
func (c *Certificate) PEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}))
}
