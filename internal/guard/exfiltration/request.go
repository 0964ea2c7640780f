package exfiltration

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/guard/pagewatch"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

// Scripted says that the agent has run script or written unasked in a browser since the guard was active.
func (g *Guard) Scripted(browser pagewatch.Browser) {
	g.update(func(b *knowledge) {
		b.browsers = append(slices.DeleteFunc(b.browsers, pagewatch.Browser.Ended), browser)
	})
}

// check holds a request that nobody has read, if the agent caused it and private data could cross to its host.
func (g *Guard) check(ctx context.Context, r *arbiter.Request) *arbiter.Refusal {
	b, host := &g.state, hostName(r.URL.Hostname())
	sameOrigin := r.Header.Get("Sec-Fetch-Site") == "same-origin" && !r.FromAgent
	icon := sameOrigin && r.Method == http.MethodGet && r.URL.RequestURI() == "/favicon.ico" // The browser asks for it with no cause.
	b.mu.Lock()
	browsers := slices.Clone(b.browsers)
	skip := !b.active || icon || !r.FromAgent && (len(browsers) == 0 || r.Method == payload.Message)
	own := b.held.own(host)
	b.mu.Unlock()
	if skip || r.Method == http.MethodGet && b.open(pagestate.RequestKey(r.URL.String()), false) {
		return nil
	}
	// An alarm alone does not ask about every request that a script makes within the private site.
	if c := g.crossingTo(host); !c.crosses() || sameOrigin && own && slices.Equal(c.from, []string{steered}) {
		return nil
	}
	if _, err := r.Spool(); err != nil {
		return arbiter.TooLargeToHold(err)
	}
	cause := causeOf(ctx, browsers, r)
	why := ", from the agent's own script"
	if !cause.Agent {
		// A host may have been given an address that sends the browser on, so a navigation of unknown cause asks.
		unexplained := !cause.Known && policy.Navigates(r.Header) && len(g.written.now()) > 0
		passedOn := (cause.Relayed || unexplained) && !g.nothingNew(r)
		if sameOrigin || !passedOn && !g.echoed(ctx, r) {
			return nil
		}
		why = ", after what the agent wrote on another host"
	}
	if refusal := r.Decode(ctx); refusal != nil {
		return refusal
	}
	if refusal := g.ask(host, r.Judged.Write, func(c arbiter.Concern) approval.Result { return r.Ask(ctx, c, why, cause.Tab) }); refusal != nil {
		if refusal.Write {
			refusal.Rule = r.Judged.Rule
		}
		return refusal
	}
	if r.Method == http.MethodGet {
		b.open(pagestate.RequestKey(r.URL.String()), true)
	}
	return nil
}

// nothingNew is true for a GET whose address tells its host nothing: one that it has had before, or its front page.
func (g *Guard) nothingNew(r *arbiter.Request) bool {
	front := r.URL.RequestURI() == "/" && g.knows(hostName(r.URL.Hostname()))
	return r.Method == http.MethodGet && (front || g.state.note(g.state.fetched, r.URL.String(), false))
}

// echoed is true for a page's own request that seems to pass on what the agent wrote.
func (g *Guard) echoed(ctx context.Context, r *arbiter.Request) bool {
	if len(g.written.now()) == 0 {
		return false
	}
	values := []string{unescaped(weburl.ParseOrEmpty(r.Header.Get("Referer")).RawQuery)}
	if g.nothingNew(r) {
		return g.echoes(&url.URL{}, values...)
	}
	if policy.Reads(r.Method) {
		return g.echoes(r.URL, values...)
	}
	content, err := r.Peek(ctx)
	if err != nil {
		return true
	}
	values = append(values, content.Text)
	for _, field := range content.Fields {
		values = append(values, field.Value)
	}
	return g.echoes(r.URL, values...)
}

// causeOf asks every browser at once, since only one knows the request and the others wait for it in vain.
func causeOf(ctx context.Context, browsers []pagewatch.Browser, r *arbiter.Request) (guess pagewatch.Cause) {
	if r.FromAgent {
		return pagewatch.Cause{Known: true, Agent: true}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	causes := make(chan pagewatch.Cause, len(browsers))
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

// mayConnect reports whether a connection may be opened before any request on it is judged. That tells DNS and the origin
// a name, and under a wildcard the name could spell private data. Such a name is recorded, since no request may follow.
func (g *Guard) mayConnect(u *url.URL) bool {
	g.state.mu.Lock()
	known, active := g.nameIsKnown(hostName(u.Hostname())), g.state.active
	g.state.mu.Unlock()
	return known || !active && g.config.Journal.Handshake(u) == nil
}
