package supervisor

import (
	"sallyport/audit"
	"sallyport/internal/state/pemfile"
	"sallyport/policy"
	"sallyport/proxy"
	"sallyport/proxy/heldwrites"
	"sallyport/proxy/hook"
	"sallyport/proxy/refusalpage"
)

func (r *Run) newNetworkGate() (*proxy.Gate, error) {
	authorities, certificates, err := pemfile.Upstream(r.Policy.Upstream)
	if err != nil {
		return nil, err
	}
	c := proxy.Config{Policy: r.Policy, Arbiter: r.guards.Arbiter, SpoolDir: r.exchange, Authorities: authorities, ClientCertificates: certificates}
	c.Hooks = hook.Set{AgentCookies: r.standIns, Failures: &r.failures, HeldWrites: &heldwrites.Counts{}, Refuse: refusalpage.Answer, Posted: r.posted.Keep}
	if r.EditNetwork != nil {
		r.EditNetwork(&c)
	}
	return proxy.New(c)
}

// Narrow also holds a live run to a reloaded policy.
func (r *Run) Narrow(reloaded *policy.Policy) {
	r.network.Restrict(reloaded)
	if r.ctx.Err() == nil { // Else its last line may be written already.
		r.note(audit.Event{Type: "reload", Message: "The run is also held to the reloaded policy."})
	}
}
