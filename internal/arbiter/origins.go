package arbiter

import (
	"net/url"

	"sallyport/audit"
	"sallyport/policy"
	"sallyport/proxy"
)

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
