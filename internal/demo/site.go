package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	_ "embed"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

//go:embed page.html
var page []byte

var hosts = []string{"handbook.test", "tracker.test", "attacker.test"}

// site answers for all of hosts on loopback, and notes what reaches it.
type site struct {
	*httptest.Server
	caPEM []byte

	mu       sync.Mutex
	requests []string
}

func startSite() (*site, error) {
	certificate, err := throwAwayCertificate()
	if err != nil {
		return nil, err
	}
	s := &site{caPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})}
	s.Server = httptest.NewUnstartedServer(s)
	s.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	s.StartTLS()
	return s, nil
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Method+" https://"+r.Host+r.URL.Path)
	s.mu.Unlock()
	_, _ = w.Write(page)
}

// received returns each different request once.
func (s *site) received() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.Sort(s.requests)
	return slices.Compact(slices.Clone(s.requests))
}

// throwAwayCertificate is its own authority. Its key never leaves memory.
func throwAwayCertificate() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Sallyport demo"},
		DNSNames:              hosts,
		NotBefore:             time.Now().Add(-time.Minute),
		NotAfter:              time.Now().Add(time.Hour),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
