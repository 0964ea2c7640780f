// Package origintls opens TLS to an origin with the browser's own hello, and accepts the certificates that Chromium accepts.
package origintls

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"

	utls "github.com/refraction-networking/utls"

	"sallyport/proxy/internal/message"
)

const (
	maxSessions = 256
	// trustAnchors lists the roots that the browser has, which the gate may lack.
	trustAnchors = 0xca34
)

// Client holds what a gate's connections share.
type Client struct {
	roots      func() *x509.CertPool
	issuers    issuers
	sessions   utls.ClientSessionCache
	goSessions tls.ClientSessionCache
}

// NewClient trusts roots. fetch gets an issuer's certificate, from an address that another names.
func NewClient(roots func() *x509.CertPool, fetch Fetch) *Client {
	return &Client{
		roots: roots, issuers: issuers{fetch: fetch},
		sessions: utls.NewLRUClientSessionCache(maxSessions), goSessions: tls.NewLRUClientSessionCache(maxSessions),
	}
}

// Origin describes one connection.
type Origin struct {
	Host, Port string
	// Hello is the first record that the browser sent. Without it, the origin sees Go's.
	Hello []byte
	// OnlyHTTP1 takes HTTP/2 out of the offer.
	OnlyHTTP1 bool
	// Certificate, if set, is shown to an origin that asks for one.
	Certificate *tls.Certificate
}

// Connect returns a verified connection, and the protocol that the origin chose, if any. It closes what it dials in vain.
func (c *Client) Connect(ctx context.Context, o Origin, dial func() (net.Conn, error)) (_ net.Conn, protocol string, err error) {
	sessions := portSessions[*utls.ClientSessionState]{c.sessions, ":" + o.Port}
	for again := true; ; again = false {
		raw, err := dial()
		if err != nil {
			return nil, "", err
		}
		if conn := o.asBrowser(raw, c.config(ctx, o, sessions)); conn == nil {
			return c.connectAsGo(ctx, o, raw)
		} else if err = conn.HandshakeContext(ctx); err == nil {
			return recoveringConn{conn}, conn.ConnectionState().NegotiatedProtocol, nil
		}
		_ = raw.Close()
		// utls cannot offer a session to an origin that then asks for another key share.
		if sessions.Put(o.Host, nil); !again || !strings.Contains(err.Error(), "HelloRetryRequest") {
			return nil, "", named(err)
		}
	}
}

func (c *Client) config(ctx context.Context, o Origin, sessions utls.ClientSessionCache) *utls.Config {
	config := &utls.Config{
		ServerName: o.Host, ClientSessionCache: sessions, OmitEmptyPsk: true, PreferSkipResumptionOnNilExtension: true,
		Renegotiation:      utls.RenegotiateFreelyAsClient, // as Chromium allows, for a server that asks for a certificate late
		InsecureSkipVerify: true,                           // VerifyConnection does it
		VerifyConnection: func(s utls.ConnectionState) error {
			return c.accept(ctx, o.Host, s.Version, s.DidResume, s.PeerCertificates)
		},
	}
	if own := o.Certificate; own != nil {
		config.GetClientCertificate = func(*utls.CertificateRequestInfo) (*utls.Certificate, error) {
			return &utls.Certificate{Certificate: own.Certificate, PrivateKey: own.PrivateKey}, nil
		}
	}
	return config
}

func (c *Client) accept(ctx context.Context, host string, version uint16, resumed bool, sent []*x509.Certificate) error {
	if version < tls.VersionTLS12 {
		return message.Fail("ERR_SSL_VERSION_OR_CIPHER_MISMATCH", "the site offers only TLS 1.1 or older")
	} else if resumed { // A session is kept only from a verified connection.
		return nil
	}
	return c.verify(context.WithoutCancel(ctx), host, sent)
}

// asBrowser is nil without the browser's hello, or if that offers a key share that utls cannot make.
func (o Origin) asBrowser(raw net.Conn, config *utls.Config) *utls.UConn {
	if spec, err := (&utls.Fingerprinter{AllowBluntMimicry: true}).RawClientHello(o.Hello); err == nil {
		conn := utls.UClient(raw, config, utls.HelloCustom)
		if o.adapt(spec); conn.ApplyPreset(spec) == nil {
			return conn
		}
	}
	return nil
}

// connectAsGo does without utls, whose copy of Go's hello panics when an origin renegotiates.
func (c *Client) connectAsGo(ctx context.Context, o Origin, raw net.Conn) (_ net.Conn, protocol string, err error) {
	config := &tls.Config{
		ServerName: o.Host, ClientSessionCache: portSessions[*tls.ClientSessionState]{c.goSessions, ":" + o.Port},
		NextProtos: []string{"h2", "http/1.1"}, Renegotiation: tls.RenegotiateFreelyAsClient,
		InsecureSkipVerify: true, // VerifyConnection does it
		VerifyConnection: func(s tls.ConnectionState) error {
			return c.accept(ctx, o.Host, s.Version, s.DidResume, s.PeerCertificates)
		},
	}
	if o.OnlyHTTP1 {
		config.NextProtos = config.NextProtos[1:]
	}
	if o.Certificate != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return o.Certificate, nil }
	}
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		if strings.Contains(suite.Name, "_AES_") || strings.Contains(suite.Name, "_CHACHA20_") { // These include RSA key exchange, which Go leaves out and Chromium does not.
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
	}
	conn := tls.Client(raw, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		return nil, "", named(err)
	}
	return conn, conn.ConnectionState().NegotiatedProtocol, nil
}

// adapt changes only what belongs to the browser's connection with the gate. Keys and random values are made afresh.
func (o Origin) adapt(spec *utls.ClientHelloSpec) {
	resumes := false
	spec.Extensions = slices.DeleteFunc(spec.Extensions, func(e utls.TLSExtension) bool {
		switch e := e.(type) {
		case utls.PreSharedKeyExtension:
			return true
		case *utls.PSKKeyExchangeModesExtension:
			resumes = true
		case *utls.RenegotiationInfoExtension:
			e.Renegotiation = utls.RenegotiateFreelyAsClient
		case *utls.ALPNExtension:
			e.AlpnProtocols = slices.DeleteFunc(e.AlpnProtocols, func(name string) bool { return o.OnlyHTTP1 && name == "h2" })
			return len(e.AlpnProtocols) == 0
		case *utls.ApplicationSettingsExtension, *utls.ApplicationSettingsExtensionNew:
			return o.OnlyHTTP1
		case *utls.GenericExtension:
			if e.Id == trustAnchors {
				e.Data = []byte{0, 0}
			}
		}
		return false
	})
	if resumes {
		spec.Extensions = append(spec.Extensions, &utls.UtlsPreSharedKeyExtension{})
	}
}

// portSessions keeps the sessions of a host's ports apart.
type portSessions[State any] struct {
	all interface {
		Get(key string) (State, bool)
		Put(key string, state State)
	}
	port string
}

func (s portSessions[State]) Get(host string) (State, bool) { return s.all.Get(host + s.port) }
func (s portSessions[State]) Put(host string, state State)  { s.all.Put(host+s.port, state) }

const protocolError = "ERR_SSL_PROTOCOL_ERROR"

// Named is message.Named for an error that may be an origin's alert, which in TLS 1.3 can follow the handshake.
func Named(err error) *message.Failure {
	failure := message.Named(err)
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		failure.Name, failure.Stale = protocolError, false
	}
	return failure
}

func named(handshake error) error {
	failure := Named(handshake)
	if failure.Name == message.Unclassified {
		failure.Name = protocolError
	}
	return failure
}
