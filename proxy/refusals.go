package proxy

import (
	"errors"
	"net/url"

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

func malformed() policy.Decision {
	return badRequest("it is not well-formed HTTP, or its headers are too long")
}

func notDeclared(origin *url.URL) policy.Decision {
	if origin.Scheme != "https" {
		return policy.Decision{
			Reason:  policy.ReasonNotHTTPS,
			Message: "The request is not encrypted, and the policy does not declare its address with http://.",
			Fix:     "Use the https:// address.",
		}
	}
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

func distrusted() policy.Decision {
	return policy.Decision{
		Reason: policy.ReasonBadRequest, Message: "The agent's own client broke off its TLS handshake with the gate, whose certificate it may not trust.",
		Fix: "Let it read SSL_CERT_FILE or NODE_EXTRA_CA_CERTS, as `run` sets them.",
	}
}
