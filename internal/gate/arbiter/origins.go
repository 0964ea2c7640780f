package arbiter

import (
	"net/url"

	"sallyport/audit"
	"sallyport/policy"
	"sallyport/proxy"
)

// MayConnect reports whether a connection may be opened before any request on it is judged. That tells DNS and the origin
// a name, and under a wildcard the name could spell private data. Such a name is recorded, since no request may follow.
func (a *Arbiter) MayConnect(u *url.URL) bool {
	a.breaker.mu.Lock()
	known, armed := a.nameIsKnown(hostName(u.Hostname())), a.breaker.armed
	a.breaker.mu.Unlock()
	if known || armed {
		return known
	}
	_, err := a.Record.Record(a.secrets.scrubbed(audit.Event{Type: "handshake", Layer: layerNetwork, URL: u.String()}))
	return err == nil
}

// FetchesIssuer records the fetch of a certificate that a host has left out of its chain.
func (a *Arbiter) FetchesIssuer(host string, from *url.URL) error {
	_, err := a.Record.Record(a.secrets.scrubbed(audit.Event{
		Type: "issuer", Layer: layerNetwork, URL: from.String(), Detail: map[string]any{"host": host},
		Message: "Asked for a certificate that " + host + " leaves out of its chain.",
	}))
	return err
}

// tellFailure says why an allowed request failed, since the browser reports only a name for it.
func (a *Arbiter) tellFailure(r *proxy.Request, o proxy.Outcome) {
	a.Notices.Failed(layerNetwork, a.secrets.unspoken(r.Method+" "+r.URL.String()), policy.Decision{
		Reason: policy.ReasonUpstream, Message: a.secrets.typed.scrub(o.Err.Error()), Fix: o.Fix,
	})
}
