package arbiter

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

// Scripted says that the agent has run script or written unasked in a browser since the breaker was armed.
func (a *Arbiter) Scripted(browser pagestate.Browser) {
	a.updateBreaker(func(b *breaker) {
		b.browsers = append(slices.DeleteFunc(b.browsers, pagestate.Browser.Ended), browser)
	})
}

// screen holds a request that the policy allows, if the agent caused it and private data could cross to its host.
func (a *Arbiter) screen(ctx context.Context, r *outgoing, d policy.Decision) policy.Decision {
	b, host := &a.breaker, hostName(r.URL.Hostname())
	sameOrigin := r.Header.Get("Sec-Fetch-Site") == "same-origin" && !r.FromAgent
	icon := sameOrigin && r.Method == http.MethodGet && r.URL.RequestURI() == "/favicon.ico" // The browser asks for it with no cause.
	b.mu.Lock()
	browsers := slices.Clone(b.browsers)
	skip := !b.armed || icon || !r.FromAgent && (len(browsers) == 0 || r.Method == payload.Message)
	own := b.held.own(host)
	b.mu.Unlock()
	if skip || r.Method == http.MethodGet && b.open(pagestate.RequestKey(r.URL.String()), false) {
		return d
	}
	// An alarm alone does not ask about every request that a script makes within the private site.
	if c := a.crossingTo(host); !c.crosses() || sameOrigin && own && slices.Equal(c.from, []string{steered}) {
		return d
	}
	if _, err := r.Spool(); err != nil {
		return tooLargeToHold(err)
	}
	cause := causeOf(ctx, browsers, r)
	why := ", from the agent's own script"
	if !cause.Agent {
		// A host may have been given an address that sends the browser on, so a navigation of unknown cause asks.
		unexplained := !cause.Known && navigates(r.Header) && len(a.entrusted.now()) > 0
		passedOn := (cause.Relayed || unexplained) && !a.nothingNew(r)
		if sameOrigin || !passedOn && !a.echoed(ctx, r) {
			return d
		}
		why = ", after what the agent wrote on another host"
	}
	w, refused := a.decode(ctx, r, policy.Decision{})
	if refused != nil {
		return *refused
	}
	result, c := a.awaitCrossing(ctx, host, approval.Commit{Fingerprint: "disclose " + w.Fingerprint(), Describe: func(id string) approval.Question {
		q := a.describeWrite(w, &pagestate.Mention{Tab: cause.Tab})
		q.Kind, q.Summary = approval.KindExfiltration, q.Summary+why
		if cause.Tab == nil {
			return q
		}
		return a.withPicture(q, id, cause.Tab.Picture)
	}})
	if result.ID != "" {
		r.decidedBy(result)
	}
	if d.Write && result.Outcome == approval.Joined {
		return a.conclude(d, result)
	}
	if decision := a.concludeDisclosure(result, c); decision.Verdict != policy.Allow {
		return decision
	}
	if r.Method == http.MethodGet {
		b.open(pagestate.RequestKey(r.URL.String()), true)
	}
	return d
}

// nothingNew is true for a GET whose address tells its host nothing: one that it has had before, or its front page.
func (a *Arbiter) nothingNew(r *outgoing) bool {
	front := r.URL.RequestURI() == "/" && a.knows(hostName(r.URL.Hostname()))
	return r.Method == http.MethodGet && (front || a.breaker.note(a.breaker.fetched, r.URL.String(), false))
}

// echoed is true for a page's own request that seems to pass on what the agent wrote.
func (a *Arbiter) echoed(ctx context.Context, r *outgoing) bool {
	if len(a.entrusted.now()) == 0 {
		return false
	}
	values := []string{unescaped(parsed(r.Header.Get("Referer")).RawQuery)}
	if a.nothingNew(r) {
		return a.echoes(&url.URL{}, values...)
	}
	if policy.Reads(r.Method) {
		return a.echoes(r.URL, values...)
	}
	content, err := r.Decode(ctx)
	if err != nil {
		return true
	}
	values = append(values, content.Text)
	for _, field := range content.Fields {
		values = append(values, field.Value)
	}
	return a.echoes(r.URL, values...)
}

// causeOf asks every browser at once, since only one knows the request and the others wait for it in vain.
func causeOf(ctx context.Context, browsers []pagestate.Browser, r *outgoing) (guess pagestate.Cause) {
	if r.FromAgent {
		return pagestate.Cause{Known: true, Agent: true}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	causes := make(chan pagestate.Cause, len(browsers))
	for _, browser := range browsers {
		go func() { causes <- browser.Cause(ctx, r.Method, r.URL.String()) }()
	}
	for range browsers {
		c := <-causes
		if c.Known {
			return c
		}
		guess.Agent = guess.Agent || c.Agent
	}
	return guess
}
