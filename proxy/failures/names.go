package failures

import (
	"cmp"
	"errors"
	"net"
	"strings"

	"sallyport/proxy/hook"
)

const (
	tlsError             = "ERR_SSL_PROTOCOL_ERROR"
	noCommonCipher       = "ERR_SSL_VERSION_OR_CIPHER_MISMATCH"
	badClientCertificate = "ERR_BAD_SSL_CLIENT_AUTH_CERT"
)

// alerts goes by the text, since the type of a received alert is not exported.
var alerts = map[string]string{
	"tls: handshake failure":              noCommonCipher,
	"tls: protocol version not supported": noCommonCipher,
	"tls: insufficient security level":    noCommonCipher,
	"tls: unrecognized name":              "ERR_SSL_UNRECOGNIZED_NAME_ALERT",
	"tls: certificate required":           badClientCertificate,
	"tls: bad certificate":                badClientCertificate,
	"tls: unknown certificate":            badClientCertificate,
	"tls: unknown certificate authority":  badClientCertificate,
	"tls: expired certificate":            badClientCertificate,
	"tls: revoked certificate":            badClientCertificate,
	"tls: access denied":                  badClientCertificate,
}

// exactName tells apart the failures of TLS, which are all one to the gate.
func exactName(f hook.Failure) string {
	switch alert, ok := errors.AsType[*net.OpError](f.Err); {
	case f.Name != tlsError:
	case ok && alert.Op == "remote error":
		return cmp.Or(alerts[alert.Err.Error()], tlsError)
	case strings.Contains(f.Err.Error(), "unsupported protocol version"):
		return noCommonCipher
	case strings.Contains(f.Err.Error(), "failed to parse certificate"):
		return "ERR_SSL_SERVER_CERT_BAD_FORMAT"
	}
	return f.Name
}

func fixFor(f hook.Failure) string {
	switch {
	case f.Name == "ERR_CERT_AUTHORITY_INVALID":
		return "If a private authority signed the certificate, name its PEM file in upstream.ca_file."
	case f.Name == badClientCertificate:
		return "Name the certificate that this site wants under upstream.client_certificates."
	case strings.HasPrefix(f.Name, "ERR_CERT_"):
		return "The site must renew or correct its certificate. No client option makes the gate accept it."
	case f.AtProxy:
		return "Check the address and credentials in upstream.proxy, and that the proxy admits this host."
	case f.Name == "ERR_NAME_NOT_RESOLVED":
		return "Check the host's spelling, or set upstream.resolve or upstream.proxy."
	case f.MayHaveArrived:
		return hook.CheckBeforeResending
	}
	return "Check that the site is up, then try again."
}
