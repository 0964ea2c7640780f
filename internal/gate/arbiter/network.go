package arbiter

import (
	"net/url"
	"slices"

	"sallyport/policy"
	"sallyport/proxy"
)

// Refused records a refusal of the network gate's own.
func (a *Arbiter) Refused(sent *proxy.Request, d policy.Decision) {
	r := &outgoing{Request: sent, arbiter: a}
	a.ended(sent)
	d.Verdict = policy.Refuse
	_ = a.config.Journal.Request(r.copy(), d, r.PassTurn) // It is refused either way.
	a.tellDecided(r, d)
}

// Finished records how an allowed request ended.
func (a *Arbiter) Finished(sent *proxy.Request, o proxy.Outcome) {
	a.ended(sent)
	a.config.Journal.Finished(sent.ID, sent.Method, sent.URL, o)
}

func (a *Arbiter) ended(sent *proxy.Request) {
	a.sockets.close(sent)
	for _, g := range a.guards {
		if g.Ended != nil {
			g.Ended(sent.ID)
		}
	}
}

// Redirected records an http navigation that was sent to https.
func (a *Arbiter) Redirected(sent *proxy.Request, to string) {
	a.config.Journal.Redirected((&outgoing{Request: sent, arbiter: a}).copy(), to)
}

// FetchesIssuer records the fetch of a certificate that a host has left out of its chain.
func (a *Arbiter) FetchesIssuer(host string, from *url.URL) error {
	return a.config.Journal.FetchesIssuer(host, from)
}

// MayConnect reports whether a declared origin may be connected to before any request for it is judged.
func (a *Arbiter) MayConnect(origin *url.URL) bool {
	return !slices.ContainsFunc(a.guards, func(g Guard) bool { return g.MayConnect != nil && !g.MayConnect(new(*origin)) })
}
