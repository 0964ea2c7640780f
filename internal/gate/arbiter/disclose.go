package arbiter

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

var allowed = policy.Decision{Verdict: policy.Allow}

// Disclose decides an address that the agent opens, or a field that it types into.
func (a *Arbiter) Disclose(ctx context.Context, d pagestate.Disclosure) policy.Decision {
	if d.Address != "" {
		if a.AgentNavigated(); a.opensUnasked(ctx, d) {
			return a.opened(d.Address)
		}
	}
	c := approval.Commit{
		Fingerprint: "disclose " + cmp.Or(d.Address, d.Field.ID),
		Describe:    func(id string) approval.Question { return a.withPicture(a.describeDisclosure(d), id, d.Picture) },
	}
	if !d.ClockPausable {
		c.Impatient = time.After(a.Policy.Commits.HoldFor(d.Waits))
	}
	decision := a.concludeDisclosure(a.awaitCrossing(ctx, hostOf(cmp.Or(d.Address, d.Field.Reader())), c))
	if decision.Verdict != policy.Allow {
		what := cmp.Or(d.Address, "typing into a field")
		a.block(audit.Event{Type: "cdp", Layer: layerCDP, Method: d.Method, URL: d.Address}, what, decision)
	} else if d.Address != "" {
		a.opened(d.Address)
	}
	return decision
}

// opensUnasked is true for an address that carries nothing of the agent's to another host.
func (a *Arbiter) opensUnasked(ctx context.Context, d pagestate.Disclosure) bool {
	u, host, b := parsed(d.Address), hostOf(d.Address), &a.breaker
	// The network gate refuses an undeclared host, with a page that says why.
	if d.Early || !a.GuardActive() || b.open(d.Address, false) || host != "" && !a.Policy.Declares(host) {
		return true
	}
	_, fragment, _ := strings.Cut(d.Address, "#")
	if !a.crossingTo(host).crosses() {
		a.entrusted.noteAddress(u.RequestURI() + "#" + fragment)
		return true
	}
	// It goes by the very text, since a parsed address has lost its user and fragment.
	root := strings.TrimSuffix(d.Address, "/") == u.Scheme+"://"+u.Host && a.knows(host)
	return root || !a.echoes(u, unescaped(fragment)) && d.Linked(ctx)
}

// opened remembers an address as the agent wrote it, and as the network gate will see it.
func (a *Arbiter) opened(address string) policy.Decision {
	a.breaker.open(address, true)
	a.breaker.open(pagestate.RequestKey(address), true)
	return allowed
}

// concludeDisclosure lets a twin through as well: nothing is sent twice by opening an address again.
func (a *Arbiter) concludeDisclosure(r approval.Result, c crossing) policy.Decision {
	d := a.conclude(policy.Decision{}, r)
	if d.Verdict == policy.Allow || r.Outcome == approval.Joined {
		return allowed
	}
	if d.Write = false; d.Reason == policy.ReasonDeclined || d.Reason == policy.ReasonUnanswered {
		d.Reason, d.Message = policy.ReasonExfiltration, "It could carry private data out. "+d.Message
		if hosts := a.groupable(c); hosts != nil {
			d.Fix += " If these hosts belong together, the policy can say so: " + a.shown(policy.SuggestTogether(c.to, hosts))
		}
	}
	return d
}

func (a *Arbiter) withPicture(q approval.Question, id string, picture func(context.Context) []byte) approval.Question {
	if picture != nil {
		q.PNG = picture(context.Background())
		q.Picture = a.offerPicture(id, q.PNG)
	}
	return q
}

func (a *Arbiter) describeDisclosure(d pagestate.Disclosure) approval.Question {
	q := approval.Question{Kind: approval.KindExfiltration, Page: a.address(d.Page)}
	if d.Address != "" {
		// Whole, and not redacted: what looks like a secret in it is what the person must see.
		q.Site, q.Request = parsed(d.Address).Host, &approval.Request{Method: http.MethodGet, URL: a.shown(d.Address)}
		q.Summary = "Open " + plaintext.Line(a.address(d.Address), maxShownName)
		q.Fields = []approval.Field{{Label: "Address", Value: q.Request.URL}}
		return q
	}
	label := a.shown(cmp.Or(d.Field.Label, "a field with no name"))
	text := a.shown(d.Text)
	if d.Field.Secret {
		text = withheld
	}
	q.Site, q.Control = parsed(d.Field.Reader()).Host, &approval.Control{Role: "textbox", Name: label}
	q.Summary = fmt.Sprintf("Type into %q on %s", plaintext.Line(label, maxShownName), cmp.Or(q.Site, "a page of no site"))
	q.Fields = []approval.Field{{Label: label, Value: text}}
	q.Warnings = append(q.Warnings, "This is the text so far. An approval covers whatever else the agent types into this field.")
	return q
}
