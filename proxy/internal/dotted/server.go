// Package dotted ends TLS for a host whose name ends in a dot. Chromium sends that dot as part of the server name,
// and every TLS library for Go then refuses the whole hello, which cannot be repaired because both sides hash it.
//
// This is the least of TLS 1.3 (RFC 8446) that Chromium accepts: X25519, AES-128-GCM, one P-256 certificate, no resumption.
// It serves only the leg between the box and the gate, and never a connection that leaves the machine.
package dotted

import (
	"bytes"
	"crypto"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"net"
	"slices"

	utls "github.com/refraction-networking/utls"
)

const (
	recordHeader = 5

	serverHello         = 2
	encryptedExtensions = 8
	certificateMessage  = 11
	certificateVerify   = 15
	finished            = 20
)

var errHello = errors.New("the hello does not offer TLS 1.3 with X25519 and AES-128-GCM")

// Hello is a client's first record, whose server name ends in a dot.
type Hello struct {
	// Readable is the record with a letter in place of that dot.
	Readable []byte
	// Protocols are those that the client offers.
	Protocols []string

	record []byte
	parsed *utls.PubClientHelloMsg
}

// Parse returns nil unless the record is a hello for host with a dot behind it.
func Parse(record []byte, host string) *Hello {
	dotted := sized(2, []byte(host+"."))
	if len(record) < recordHeader || !bytes.Contains(record, dotted) {
		return nil
	}
	readable := bytes.Replace(record, dotted, sized(2, []byte(host+"x")), 1)
	parsed := utls.UnmarshalClientHello(readable[recordHeader:])
	if parsed == nil || parsed.ServerName != host+"x" {
		return nil
	}
	return &Hello{readable, parsed.AlpnProtocols, record, parsed}
}

// Accept finishes the handshake on a connection from which the hello has been read. protocol may be "".
func (h *Hello) Accept(raw net.Conn, certificate *tls.Certificate, protocol string) (net.Conn, error) {
	own, shared, err := h.agree()
	if err != nil {
		return nil, err
	}
	random := make([]byte, 32)
	_, _ = rand.Read(random) // It cannot fail.
	transcript := sha256.New()
	transcript.Write(h.record[recordHeader:])
	say := func(kind byte, parts ...[]byte) []byte {
		said := append([]byte{kind}, sized(3, parts...)...)
		transcript.Write(said)
		return said
	}
	version, keyShare := []byte{0, 43, 0, 2, 3, 4}, append([]byte{0, 51}, sized(2, []byte{0, byte(tls.X25519)}, sized(2, own))...)
	opening := say(serverHello, []byte{3, 3}, random, sized(1, h.parsed.SessionId), []byte{0x13, 0x01, 0}, sized(2, version, keyShare))

	zeros := make([]byte, sha256.Size)
	handshakeSecret := advance(extract(zeros, nil), shared)
	theirs, ours := expand(handshakeSecret, "c hs traffic", transcript.Sum(nil), 32), expand(handshakeSecret, "s hs traffic", transcript.Sum(nil), 32)
	var chosen []byte
	if protocol != "" {
		chosen = append([]byte{0, 16}, sized(2, sized(2, sized(1, []byte(protocol))))...)
	}
	flight := say(encryptedExtensions, sized(2, chosen))
	flight = append(flight, say(certificateMessage, []byte{0}, sized(3, sized(3, certificate.Certificate[0]), []byte{0, 0}))...)
	signed := sha256.Sum256(transcript.Sum(append(bytes.Repeat([]byte{' '}, 64), "TLS 1.3, server CertificateVerify\x00"...)))
	signature, err := certificate.PrivateKey.(crypto.Signer).Sign(rand.Reader, signed[:], crypto.SHA256)
	if err != nil {
		return nil, err
	}
	flight = append(flight, say(certificateVerify, []byte{4, 3}, sized(2, signature))...)
	flight = append(flight, say(finished, proof(ours, transcript.Sum(nil)))...)

	c := &conn{Conn: raw, in: newDirection(theirs), out: newDirection(ours)}
	if _, err := raw.Write(c.out.encrypt(append([]byte{handshakeRecord, 3, 3}, sized(2, opening)...), handshakeRecord, flight)); err != nil {
		return nil, err
	}
	whole := transcript.Sum(nil)
	kind, answer, err := c.readRecord()
	if err != nil {
		return nil, err
	} else if kind != handshakeRecord || !hmac.Equal(answer, say(finished, proof(theirs, whole))) {
		return nil, errRecord
	}
	master := advance(handshakeSecret, zeros)
	c.in, c.out = newDirection(expand(master, "c ap traffic", whole, 32)), newDirection(expand(master, "s ap traffic", whole, 32))
	return c, nil
}

func (h *Hello) agree() (own, shared []byte, err error) {
	i := slices.IndexFunc(h.parsed.KeyShares, func(share utls.KeyShare) bool { return share.Group == utls.X25519 })
	if i < 0 || !slices.Contains(h.parsed.SupportedVersions, tls.VersionTLS13) || !slices.Contains(h.parsed.CipherSuites, tls.TLS_AES_128_GCM_SHA256) {
		return nil, nil, errHello
	}
	theirs, err := ecdh.X25519().NewPublicKey(h.parsed.KeyShares[i].Data)
	if err != nil {
		return nil, nil, err
	}
	key, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	shared, err = key.ECDH(theirs)
	return key.PublicKey().Bytes(), shared, err
}

// sized joins parts behind their length, which takes width bytes.
func sized(width int, parts ...[]byte) []byte {
	content := slices.Concat(parts...)
	length := []byte{byte(len(content) >> 16), byte(len(content) >> 8), byte(len(content))}
	return append(length[3-width:], content...)
}

// The key schedule, section 7.1. HKDF fails only for lengths that are not used here.

func extract(secret, salt []byte) []byte {
	key, _ := hkdf.Extract(sha256.New, secret, salt)
	return key
}

func expand(secret []byte, label string, context []byte, length int) []byte {
	key, _ := hkdf.Expand(sha256.New, secret, string(slices.Concat([]byte{0, byte(length)}, sized(1, []byte("tls13 "+label)), sized(1, context))), length)
	return key
}

func advance(secret, input []byte) []byte {
	return extract(input, expand(secret, "derived", sha256.New().Sum(nil), 32))
}

func proof(secret, transcript []byte) []byte {
	mac := hmac.New(sha256.New, expand(secret, "finished", nil, 32))
	mac.Write(transcript)
	return mac.Sum(nil)
}
