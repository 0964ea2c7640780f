package cookies

import (
	"context"
	"fmt"
	"strings"

	"sallyport/cdpgate"
	"sallyport/cdpgate/contexts"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/marks"
	"sallyport/cdpgate/wire"
	"sallyport/internal/guard/pagewatch"
	"sallyport/internal/guard/standin"
	"sallyport/internal/text/plaintext"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

const exposeCookies = "Set browser.expose_cookies: true in the policy if this program may hold the browser's sessions."

var unreadableCookies = cdpgate.Refusal(policy.ReasonCDPMethod,
	"The browser sent cookies in a form that the gate cannot read, so the message was withheld.", "Use a supported Chromium.")

// cookieDomains are those whose events tell of requests and responses.
var cookieDomains = marks.Set("Audits Fetch Network Preload Storage")

// Jars stands between one browser's cookies and its clients.
type Jars struct {
	gate     *cdpgate.Gate
	mask     *Mask
	guard    pagewatch.ExfiltrationGuard
	contexts *contexts.Registry
}

// Install masks cookies under key, and tells guard of those that the agent reads and sets.
func Install(g *cdpgate.Gate, key *standin.Key, guard pagewatch.ExfiltrationGuard, registry *contexts.Registry) *Jars {
	j := &Jars{g, NewMask(key), guard, registry}
	if !g.Policy.Browser.ExposeCookies {
		g.Hooks.Announce.Add(j.maskEvent)
	}
	g.Hooks.Handle("CacheStorage.requestEntries Network.getAllCookies Network.getCookies Storage.getCookies", j.onRead)
	g.Hooks.Handle("Network.setCookie Network.setCookies Storage.setCookies", j.onSet)
	g.Hooks.Handle("Fetch.continueRequest Fetch.continueResponse Fetch.failRequest Fetch.fulfillRequest", j.onIntercepted)
	g.Hooks.Handle("Tracing.start", j.onTrace)
	registry.OnDispose = func(id string) { guard.Discarded(j.jar(id)) }
	go func() {
		<-g.Done()
		guard.Discarded(j.jar(""))
	}()
	return j
}

func (j *Jars) jar(context string) pagewatch.Jar {
	return pagewatch.Jar{Browser: j.gate.Names.World, Context: context}
}

// maskEvent takes the HttpOnly values out of an event, or withholds it.
func (j *Jars) maskEvent(e *cdpgate.Event, next func()) {
	var err error
	if domain, _, _ := strings.Cut(e.Method, "."); cookieDomains[domain] {
		e.Raw, err = j.mask.Hide(e.Raw)
	}
	if err != nil {
		j.gate.Arbiter.Refuse(cdpgate.Attempt{What: e.Method}, unreadableCookies)
		return
	}
	next()
}

// onRead is for the commands whose replies hold cookies or headers.
func (j *Jars) onRead(cmd *cdpgate.Command, next func()) {
	j.guard.CookiesRead()
	if !j.gate.Policy.Browser.ExposeCookies {
		cmd.OnReply(func(m wire.Message, relay func(wire.Message)) {
			var err error
			if m.Raw, err = j.mask.Hide(m.Raw); err != nil {
				cmd.Refuse(unreadableCookies)
				return
			}
			relay(m)
		})
	}
	next()
}

// onSet is for the commands that set one cookie or a list of them.
func (j *Jars) onSet(cmd *cdpgate.Command, next func()) {
	var p struct {
		Cookies []wire.Value `json:"cookies"`
		Context string       `json:"browserContextId"`
	}
	if !cmd.Decode(&p) {
		return
	}
	single := cmd.Method() == "Network.setCookie"
	if single {
		p.Cookies = []wire.Value{cmd.Params()}
	}
	var imported pagewatch.Import
	kept := []wire.Value{}
	for _, param := range p.Cookies {
		var place cookiePlace
		cookie, fate, err := j.mask.WriteBack(param)
		if err != nil || wire.Decode(param, &place) != nil {
			cmd.Refuse(cdpgate.UnreadableParams)
			return
		}
		switch {
		case place == cookiePlace{}: // The browser refuses it.
		case fate == Imported, fate == Saved:
			imported.Brought = append(imported.Brought, place.name())
		case fate == Returned:
			imported.Returned = append(imported.Returned, place.name())
		}
		if fate != Dropped {
			kept = append(kept, cookie)
		}
	}
	if dropped := len(p.Cookies) - len(kept); dropped > 0 {
		j.gate.Arbiter.Advise(cmd.Attempt(""), fmt.Sprintf("Cookies left unset: %d. %s", dropped, standin.Unknown))
	}
	j.noteImport(cmd.Session(), imported, p.Context)
	switch {
	case single && len(kept) == 0:
		cmd.Reply(wire.Object{"success": false})
	case single:
		cmd.Replace(kept[0])
		next()
	case cmd.Edit(wire.Object{"cookies": kept}):
		next()
	}
}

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

// noteImport tells the guard of cookies that the agent puts into a context: the session's own, or else the one that it names.
func (j *Jars) noteImport(from *cdpgate.Session, i pagewatch.Import, context string) {
	if len(i.Brought)+len(i.Returned) == 0 {
		return
	}
	if info := from.Info(); info.ID != "" {
		context = info.Context
	}
	context, _ = j.contexts.Key(context)
	for _, s := range frames.Watched(j.gate) {
		if info := s.Info(); info.Context == context || context == "" && !j.contexts.Created(info.Context) {
			i.Pages = append(i.Pages, info.URL)
		}
	}
	i.Jar = j.jar(context)
	j.guard.Imported(i)
}

// onIntercepted keeps stand-ins out of the headers of a request that a client lets go on.
func (j *Jars) onIntercepted(cmd *cdpgate.Command, next func()) {
	var p struct {
		Headers
		URL string `json:"url"`
	}
	if !cmd.Decode(&p) {
		return
	}
	if changes := p.WithoutStandIns(); len(changes) > 0 && !cmd.Edit(changes) {
		return
	}
	if cdpgate.IsWeb(p.URL) { // The gate refuses any other.
		j.mask.Divert()
	}
	next()
}

func (j *Jars) onTrace(cmd *cdpgate.Command, next func()) {
	var p Tracing
	if !cmd.Decode(&p) {
		return
	}
	if part := p.Reveals(); part != "" && !j.gate.Policy.Browser.ExposeCookies {
		cmd.Refuse(cdpgate.Refusal(policy.ReasonCDPMethod, fmt.Sprintf("A trace with %q could record HttpOnly cookies.", plaintext.Line(part, 100)),
			"Leave that out. "+exposeCookies))
		return
	}
	next()
}

// Domains lists the hosts and ".domains" that the browser's profile has cookies for: HttpOnly ones, as a login's usually is, and others.
func (j *Jars) Domains(ctx context.Context) (httpOnly, others []string, err error) {
	var all struct {
		Cookies []struct {
			Domain   string `json:"domain"`
			HTTPOnly bool   `json:"httpOnly"`
		} `json:"cookies"`
	}
	err = j.gate.Root.Call(ctx, "Storage.getCookies", nil, &all)
	for _, c := range all.Cookies {
		if c.HTTPOnly {
			httpOnly = append(httpOnly, c.Domain)
		} else {
			others = append(others, c.Domain)
		}
	}
	return httpOnly, others, err
}
