package arbiter

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"sallyport/audit"
	"sallyport/internal/approval"
	"sallyport/internal/payload"
	"sallyport/internal/plaintext"
	"sallyport/internal/scene"
	"sallyport/policy"
	"sallyport/proxy"
)

const whyArmed = "This run holds something private and has read a page from another host, or a page tried to instruct the agent. " +
	"What the agent writes here could carry private data out."

var allowed = policy.Decision{Verdict: policy.Allow}

// Disclose decides an address that the agent opens, or a field that it types into.
func (a *Arbiter) Disclose(ctx context.Context, d scene.Disclosure) policy.Decision {
	if d.Address != "" {
		a.Strayed()
		// The network gate refuses an undeclared host, with a page that says why.
		host := parsed(d.Address).Hostname()
		if !a.Armed() || a.breaker.open(d.Address, false) || host != "" && !a.Policy.Declares(host) || d.Linked(ctx) {
			return a.opened(d.Address)
		}
	}
	c := approval.Commit{
		Fingerprint: "disclose " + cmp.Or(d.Address, d.Field.ID),
		Describe:    func(id string) approval.Question { return a.withPicture(a.describeDisclosure(d), id, d.Picture) },
	}
	if !d.Patient {
		c.Impatient = time.After(a.Policy.Commits.HoldFor(d.Waits))
	}
	decision := a.concludeDisclosure(a.await(ctx, c))
	if decision.Verdict != policy.Allow {
		what := cmp.Or(d.Address, "typing into a field")
		a.block(audit.Event{Type: "cdp", Layer: layerCDP, Method: d.Method, URL: d.Address}, what, decision)
	} else if d.Address != "" {
		a.opened(d.Address)
	}
	return decision
}

// opened remembers an address as the agent wrote it, and as the network gate will see it.
func (a *Arbiter) opened(address string) policy.Decision {
	a.breaker.open(address, true)
	a.breaker.open(scene.RequestKey(address), true)
	return allowed
}

// concludeDisclosure lets a twin through as well: nothing is sent twice by opening an address again.
func (a *Arbiter) concludeDisclosure(r approval.Result) policy.Decision {
	d := a.conclude(policy.Decision{}, r)
	if d.Verdict == policy.Allow || r.Outcome == approval.Joined {
		return allowed
	}
	if d.Write = false; d.Reason == policy.ReasonDeclined || d.Reason == policy.ReasonUnanswered {
		d.Reason, d.Message = policy.ReasonExfiltration, "It could carry private data out. "+d.Message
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

func (a *Arbiter) describeDisclosure(d scene.Disclosure) approval.Question {
	q := approval.Question{Kind: approval.KindExfiltration, Page: a.address(d.Page), Warnings: []string{whyArmed}}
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
	q.Site, q.Control = parsed(d.Field.URL).Host, &approval.Control{Role: "textbox", Name: label}
	q.Summary = fmt.Sprintf("Type into %q on %s", plaintext.Line(label, maxShownName), q.Site)
	q.Fields = []approval.Field{{Label: label, Value: text}}
	q.Warnings = append(q.Warnings, "This is the text so far. An approval covers whatever else the agent types into this field.")
	return q
}

// Scripted says that the agent has run script in a browser since the breaker was armed.
func (a *Arbiter) Scripted(browser scene.Browser) {
	a.updateBreaker(func(b *breaker) {
		b.browsers = append(slices.DeleteFunc(b.browsers, scene.Browser.Ended), browser)
	})
}

// screen holds a request that the policy allows, if the agent's own script made it while the breaker is armed.
func (a *Arbiter) screen(ctx context.Context, r *outgoing, d policy.Decision) policy.Decision {
	b, host := &a.breaker, r.URL.Hostname()
	sameOrigin := r.Header.Get("Sec-Fetch-Site") == "same-origin" && !r.FromAgent
	icon := sameOrigin && r.Method == http.MethodGet && r.URL.RequestURI() == "/favicon.ico" // The browser asks for it with no cause.
	b.mu.Lock()
	stays := sameOrigin && b.isPrivate(host)
	browsers := slices.Clone(b.browsers)
	skip := !b.armed || stays || icon || !r.FromAgent && (len(browsers) == 0 || r.Method == payload.Message)
	b.mu.Unlock()
	if skip || r.Method == http.MethodGet && b.open(scene.RequestKey(r.URL.String()), false) {
		return d
	}
	if _, err := r.Spool(); err != nil {
		return tooLargeToHold(err)
	}
	tab, caused := causedByAgent(ctx, browsers, r.Request)
	if !caused {
		return d
	}
	w, refused := a.decode(ctx, r, policy.Decision{})
	if refused != nil {
		return *refused
	}
	result := a.await(ctx, approval.Commit{Fingerprint: "disclose " + w.Fingerprint(), Describe: func(id string) approval.Question {
		q := a.describeWrite(w, &scene.Mention{Tab: tab})
		q.Kind, q.Summary, q.Warnings = approval.KindExfiltration, q.Summary+", from the agent's own script", append(q.Warnings, whyArmed)
		if tab == nil {
			return q
		}
		return a.withPicture(q, id, tab.Picture)
	}})
	if r.question = result.ID; d.Write && result.Outcome == approval.Joined {
		return a.conclude(d, result)
	}
	if decision := a.concludeDisclosure(result); decision.Verdict != policy.Allow {
		return decision
	}
	if r.Method == http.MethodGet {
		b.open(scene.RequestKey(r.URL.String()), true)
	}
	return d
}

// causedByAgent asks every browser at once, since only one knows the request and the others wait for it in vain.
func causedByAgent(ctx context.Context, browsers []scene.Browser, r *proxy.Request) (tab scene.Tab, caused bool) {
	if r.FromAgent {
		return nil, true
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	causes := make(chan scene.Cause, len(browsers))
	for _, browser := range browsers {
		go func() { causes <- browser.Cause(ctx, r.Method, r.URL.String()) }()
	}
	for range browsers {
		c := <-causes
		if c.Known {
			return c.Tab, c.Agent
		}
		caused = caused || c.Agent
	}
	return nil, caused
}
