package cdpgate

import (
	"context"

	"sallyport/internal/gate/pagestate"
	"sallyport/internal/text/weburl"
)

type cookiePlace struct {
	Domain string `json:"domain"`
	URL    string `json:"url"`
}

// name is a host or a ".domain", and "" if it cannot be told.
func (c cookiePlace) name() string {
	if u, err := weburl.Parse(c.URL); c.Domain == "" && err == nil {
		return u.Hostname()
	}
	return c.Domain
}

func (g *Gate) jar(context string) pagestate.Jar {
	return pagestate.Jar{Browser: g.names.World, Context: context}
}

// noteImport tells the breaker of cookies that the agent puts into a context: the session's own, or else the one that it names.
func (cmd *command) noteImport(i pagestate.Import, context string) {
	g := cmd.client.gate
	if g.config.Commits == nil || len(i.Brought)+len(i.Returned) == 0 {
		return
	}
	g.mu.Lock()
	if s := cmd.session; s != nil && s.target != nil {
		context = s.target.info.Context
	}
	context, _ = g.contextKey(context)
	for _, t := range g.targets {
		if _, created := g.contexts[t.info.Context]; t.info.Context == context || context == "" && !created {
			i.Pages = append(i.Pages, t.info.URL)
		}
	}
	g.mu.Unlock()
	i.Jar = g.jar(context)
	g.config.Exfiltration.Imported(i)
}

// noteDiscarded tells the breaker that a context is gone, or with "" the whole browser.
func (g *Gate) noteDiscarded(context string) {
	if g.config.Commits != nil {
		g.config.Exfiltration.Discarded(g.jar(context))
	}
}

// CookieDomains lists the hosts and ".domains" that the browser's profile has cookies for: HttpOnly ones, as a login's usually is, and others.
func (g *Gate) CookieDomains(ctx context.Context) (httpOnly, others []string, err error) {
	var all struct {
		Cookies []struct {
			Domain   string `json:"domain"`
			HTTPOnly bool   `json:"httpOnly"`
		} `json:"cookies"`
	}
	err = g.link.Call(ctx, "", "Storage.getCookies", nil, &all)
	for _, c := range all.Cookies {
		if c.HTTPOnly {
			httpOnly = append(httpOnly, c.Domain)
		} else {
			others = append(others, c.Domain)
		}
	}
	return httpOnly, others, err
}
