package proxy

import (
	"crypto/tls"
	"errors"
	"net"

	"sallyport/policy"
)

// The decisions that the gate makes by itself. None quotes the request.

// refusedError carries a refusal out of the dialler.
type refusedError struct{ policy.Decision }

func (e *refusedError) Error() string { return e.Message }

func badRequest(because string) policy.Decision {
	return policy.Decision{
		Reason:  policy.ReasonBadRequest,
		Message: "A request was refused because " + because + ".",
		Fix:     "No policy allows this. Use an ordinary https request.",
	}
}

func hostMismatch() policy.Decision {
	return policy.Decision{
		Reason:  policy.ReasonHostMismatch,
		Message: "The request's CONNECT, TLS server name and Host header do not name the same host and port.",
		Fix:     "No policy allows this. Remove any override of the Host header.",
	}
}

func notHTTPS() policy.Decision {
	return policy.Decision{
		Reason:  policy.ReasonNotHTTPS,
		Message: "The request is not encrypted, and only https leaves the box.",
		Fix:     "Use the https:// address.",
	}
}

func plainWebSocket() policy.Decision {
	return policy.Decision{
		Reason:  policy.ReasonWebSocket,
		Message: "A ws:// WebSocket is not encrypted, and is never allowed.",
		Fix:     "Use wss://, and list the host under allow.websockets.",
	}
}

func notDeclared() policy.Decision {
	return policy.Decision{
		Reason:  policy.ReasonHostNotDeclared,
		Message: "The policy does not declare this host.",
		Fix:     "List the host under hosts in the policy.",
	}
}

// bodyFault is the refusal for a body that could not be kept, or nil for no error.
func bodyFault(err error) *policy.Decision {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errBodyCutShort):
		return new(badRequest(err.Error()))
	case errors.Is(err, errBodyTooLarge):
		return &policy.Decision{
			Reason:  policy.ReasonLimit,
			Message: "A request was refused because " + err.Error() + ".",
			Fix:     "Send less in one request.",
		}
	}
	return &policy.Decision{
		Reason:  policy.ReasonLimit,
		Message: "A request was refused because its body could not be stored while it was decided.",
		Fix:     "Check that Sallyport's state folder is writable and has free space.",
	}
}

func upstreamFailure(err error, write bool) policy.Decision {
	d := policy.Decision{
		Reason:  policy.ReasonUpstream,
		Message: "The policy allows this request, but it failed: " + err.Error() + ".",
		Fix:     "Check that the site is up, then try again.",
	}
	var (
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
	)
	switch {
	case errors.As(err, &certificate):
		d.Fix = "If a private authority signed the certificate, or the site leaves an intermediate out, name that PEM file in upstream.ca_file."
	case errors.Is(err, errUpstreamProxy):
		d.Fix = "Check the address and credentials in upstream.proxy, and that the proxy admits this host."
	case errors.As(err, &dns):
		d.Message = "The policy allows this request, but the host's name could not be resolved."
		d.Fix = "Check its spelling, or set upstream.resolve or upstream.proxy."
	case write:
		d.Fix = "The site may have received this write. Check there before you send it again."
	}
	return d
}

func distrusted() policy.Decision {
	return policy.Decision{
		Reason: policy.ReasonBadRequest, Message: "The agent's own client broke off its TLS handshake with the gate, whose certificate it may not trust.",
		Fix: "Let it read SSL_CERT_FILE or NODE_EXTRA_CA_CERTS, as `run` sets them.",
	}
}
