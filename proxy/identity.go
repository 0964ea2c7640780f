package proxy

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"net"
	"sync"
	"time"
)

const (
	maxCertificates = 512
	certificateLife = 365 * 24 * time.Hour
)

// identity is the key with which the gate ends TLS. It lives only in memory. The browser
// trusts the key itself, so certificates are self-signed and there is no CA to steal.
type identity struct {
	key    *ecdsa.PrivateKey
	spki   string
	issuer *x509.Certificate // nil unless it signs as an authority
	config *tls.Config

	mu     sync.Mutex
	byHost map[string]*tls.Certificate
}

// Key is a key for one browser that starts before its gate exists. See [Gate.ServeWith].
type Key struct{ identity *identity }

// NewKey makes a fresh key.
func NewKey() (*Key, error) {
	id, err := newIdentity()
	if err != nil {
		return nil, fmt.Errorf("make the network gate's key: %w", err)
	}
	return &Key{id}, nil
}

// SPKI is the value for Chromium's --ignore-certificate-errors-spki-list.
func (k *Key) SPKI() string { return k.identity.spki }

func newIdentity() (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(public)
	id := &identity{key: key, spki: base64.StdEncoding.EncodeToString(sum[:]), byHost: map[string]*tls.Certificate{}}
	id.config = &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		conn := hello.Conn.(*browserConn)
		certificate, err := id.certificate(conn.tunnel.host)
		if err != nil {
			return nil, err
		}
		// This leg never leaves the machine: skip the post-quantum exchange and the small
		// first records, which suit a lossy network.
		config := &tls.Config{
			Certificates: []tls.Certificate{*certificate}, CurvePreferences: []tls.CurveID{tls.X25519, tls.CurveP256}, DynamicRecordSizingDisabled: true,
		}
		conn.serverName = hello.ServerName
		if protocol := conn.chooseProtocol(hello.SupportedProtos); protocol != "" {
			config.NextProtos = []string{protocol}
		}
		return config, nil
	}}
	return id, nil
}

// newAuthority is for the agent's clients, which can trust an authority and not a key.
func newAuthority() (*identity, error) {
	id, err := newIdentity()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Sallyport run " + id.spki[:8]}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(certificateLife),
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, id.key.Public(), id.key)
	if err == nil {
		id.issuer, err = x509.ParseCertificate(der)
	}
	return id, err
}

// certificate names one host only, so that the browser never shares a tunnel between hosts.
func (id *identity) certificate(host string) (*tls.Certificate, error) {
	id.mu.Lock()
	defer id.mu.Unlock()
	if cert := id.byHost[host]; cert != nil {
		return cert, nil
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Sallyport network gate"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(certificateLife),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, cmp.Or(id.issuer, template), id.key.Public(), id.key)
	if err != nil {
		return nil, err
	}
	if len(id.byHost) >= maxCertificates {
		clear(id.byHost) // they are cheap to make again
	}
	cert := &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: id.key}
	id.byHost[host] = cert
	return cert, nil
}
