package exfiltration

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/pagewatch"
	"sallyport/internal/text/plaintext"
	"sallyport/internal/text/weburl"
)

// Disclose decides an address that the agent opens, or a field that it types into.
func (g *Guard) Disclose(ctx context.Context, d pagewatch.Disclosure) *arbiter.Refusal {
	if d.Address != "" {
		if g.AgentNavigated(); g.opensUnasked(ctx, d) {
			g.opened(d.Address)
			return nil
		}
	}
	refusal := g.ask(hostOf(cmp.Or(d.Address, d.Field.Reader())), false, func(c arbiter.Concern) approval.Result {
		q := arbiter.GuardQuestion{Concern: c, Key: cmp.Or(d.Address, d.Field.ID), Describe: func() approval.Question { return g.describeDisclosure(d) }}
		if !d.ClockPausable {
			q.HoldEnds = time.After(g.config.Policy.Commits.HoldFor(d.Waits))
		}
		return g.config.Arbiter.Ask(ctx, q)
	})
	if refusal != nil {
		g.config.Journal.RefuseDisclosure(d.Method, d.Address, refusal.Decision())
	} else if d.Address != "" {
		g.opened(d.Address)
	}
	return refusal
}

// opensUnasked is true for an address that carries nothing of the agent's to another host.
func (g *Guard) opensUnasked(ctx context.Context, d pagewatch.Disclosure) bool {
	u, host, b := weburl.ParseOrEmpty(d.Address), hostOf(d.Address), &g.state
	// The network gate refuses an undeclared host, with a page that says why.
	if d.Early || !g.GuardActive() || b.open(d.Address, false) || host != "" && !g.config.Policy.Declares(host) {
		return true
	}
	_, fragment, _ := strings.Cut(d.Address, "#")
	if !g.crossingTo(host).crosses() {
		g.written.noteAddress(u.RequestURI() + "#" + fragment)
		return true
	}
	// It goes by the very text, since a parsed address has lost its user and fragment.
	root := strings.TrimSuffix(d.Address, "/") == u.Scheme+"://"+u.Host && g.knows(host)
	return root || !g.echoes(u, unescaped(fragment)) && d.Linked(ctx)
}

// opened remembers an address as the agent wrote it, and as the network gate will see it.
func (g *Guard) opened(address string) {
	g.state.open(address, true)
	g.state.open(pagestate.RequestKey(address), true)
}

func (g *Guard) describeDisclosure(d pagewatch.Disclosure) approval.Question {
	q := approval.Question{Page: g.config.Passwords.Address(d.Page)}
	if d.Picture != nil {
		q.PNG = d.Picture(context.Background())
	}
	if d.Address != "" {
		// Whole, and not redacted: what looks like a secret in it is what the person must see.
		q.Site, q.Request = weburl.ParseOrEmpty(d.Address).Host, &approval.Request{Method: http.MethodGet, URL: g.config.Passwords.Shown(d.Address)}
		q.Summary = "Open " + plaintext.Line(g.config.Passwords.Address(d.Address), mask.MaxName)
		q.Fields = []approval.Field{{Label: "Address", Value: q.Request.URL}}
		return q
	}
	label := g.config.Passwords.Shown(cmp.Or(d.Field.Label, "a field with no name"))
	text := g.config.Passwords.Shown(d.Text)
	if d.Field.Secret {
		text = mask.Withheld
	}
	q.Site, q.Control = weburl.ParseOrEmpty(d.Field.Reader()).Host, &approval.Control{Role: "textbox", Name: label}
	q.Summary = fmt.Sprintf("Type into %q on %s", plaintext.Line(label, mask.MaxName), cmp.Or(q.Site, "a page of no site"))
	q.Fields = []approval.Field{{Label: label, Value: text}}
	q.Warnings = append(q.Warnings, "This is the text so far. An approval covers whatever else the agent types into this field.")
	return q
}
