package exfiltration

import (
	"iter"
	"maps"
	"net/http"
	"slices"
	"strings"

	"sallyport/internal/gate/arbiter"
	"sallyport/internal/guard/pagewatch"
	"sallyport/policy"
)

// anyHost stands for a login whose host is not known.
const anyHost = ""

// logins are the logins that a run may hold, by host, ".domain" or anyHost.
type logins map[string]*login

type login struct {
	// jars have cookies that the agent imported. Until a request uses them they have taught it nothing, and they end with their jars.
	jars map[pagewatch.Jar]bool
	kept bool // for the rest of the run
	// own is unset for cookies that came while the guard was active, or the agent could free a host by setting a cookie for it.
	own bool
	// readable says that a client can ask the browser for cookies here that it did not bring.
	readable bool
}

func (h *login) live() bool { return h.kept || len(h.jars) > 0 }

// placesOf yields a host and each ".domain" that covers it.
func placesOf(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		more := host != anyHost && yield(host)
		for rest := strings.TrimPrefix(host, "."); more && rest != ""; _, rest, _ = strings.Cut(rest, ".") {
			more = yield("." + rest)
		}
	}
}

func covers(place, host string) bool {
	return host != anyHost && (place == host || strings.HasPrefix(place, ".") && strings.HasSuffix("."+host, place))
}

// placeName is hostName for what may be a cookie's ".domain".
func placeName(place string) string {
	name := hostName(strings.TrimPrefix(place, "."))
	if name != anyHost && strings.HasPrefix(place, ".") {
		return "." + name
	}
	return name
}

func (all logins) any() bool {
	for _, h := range all {
		if h.live() {
			return true
		}
	}
	return false
}

// own is true for a host that the run's login is for.
func (all logins) own(host string) bool {
	for place := range placesOf(host) {
		if h := all[place]; h != nil && h.live() && h.own {
			return true
		}
	}
	return false
}

// use keeps the logins that a host would be sent, and says if there is one.
func (all logins) use(host string) (held bool) {
	for place := range placesOf(host) {
		if h := all[place]; h != nil && h.live() {
			h.kept, held = true, true
		}
	}
	return held
}

func (b *knowledge) hold(place string) *login {
	b.secret = true
	h := b.held[place]
	if h == nil {
		h = &login{jars: map[pagewatch.Jar]bool{}}
		if b.alarmed = b.alarmed || len(b.held) >= maxPlaces; len(b.held) < maxPlaces {
			b.held[place] = h
		}
	}
	return h
}

// keep notes a login that lasts for the run.
func (b *knowledge) keep(place string) *login {
	h := b.hold(place)
	h.kept, h.own = true, true
	return h
}

// MarkPrivate notes that the agent can see a host's private content.
func (g *Guard) MarkPrivate(host string) {
	host = hostName(host)
	g.update(func(b *knowledge) {
		if b.keep(host); host != anyHost {
			b.add(b.learnt, host)
		}
	})
}

// Kept notes what a kept profile holds: data for hosts and ".domains", of which "" stands for any, and cookies that a client can read.
func (g *Guard) Kept(places, readable []string) {
	g.update(func(b *knowledge) {
		for _, place := range places {
			b.keep(placeName(place))
		}
		for _, place := range readable {
			b.keep(placeName(place)).readable = true
		}
	})
}

// CookiesRead says that a client has asked the browser for its cookies.
func (g *Guard) CookiesRead() {
	g.update(func(b *knowledge) {
		for place, h := range b.held {
			if h.readable {
				b.add(b.learnt, place)
			}
		}
	})
}

// Imported notes cookies that the agent puts into a jar.
func (g *Guard) Imported(i pagewatch.Import) {
	g.update(func(b *knowledge) {
		places := slices.Clone(i.Brought)
		for _, place := range i.Returned { // Or a login could pass as a stand-in from one jar to the next, and end with the first.
			if base := strings.TrimPrefix(placeName(place), "."); b.held[base] != nil || b.held["."+base] != nil {
				places = append(places, place)
			}
		}
		for _, place := range places {
			place = placeName(place)
			h := b.hold(place)
			h.jars[i.Jar], h.own = true, h.own || !b.active
			for _, page := range i.Pages { // An open page can use a cookie with no request to its host.
				if host := hostOf(page); covers(place, host) && b.held.use(host) {
					b.add(b.learnt, host)
				}
			}
		}
	})
}

// Discarded says that a jar's cookies are gone. With no context, that is true of the whole browser's.
func (g *Guard) Discarded(gone pagewatch.Jar) {
	g.update(func(b *knowledge) {
		for _, h := range b.held {
			maps.DeleteFunc(h.jars, func(jar pagewatch.Jar, _ bool) bool {
				return jar == gone || gone.Context == "" && jar.Browser == gone.Browser
			})
		}
	})
}

// decided notes a request that is let out.
func (g *Guard) decided(r *arbiter.Request, d policy.Decision) {
	if d.Verdict != policy.Allow {
		return
	}
	if host := r.URL.Hostname(); g.config.Policy.Private(host) {
		g.MarkPrivate(host)
	}
	host, b := hostName(r.URL.Hostname()), &g.state
	if r.Method == http.MethodGet {
		b.note(b.fetched, r.URL.String(), true)
	}
	b.mu.Lock()
	if len(b.contacted) < maxPlaces {
		b.contacted[host] = true
	}
	teaches := b.held.use(host) && !b.learnt[host]
	b.mu.Unlock()
	if !teaches {
		return
	}
	learn := func() { g.update(func(b *knowledge) { b.add(b.learnt, host) }) }
	if r.Header.Get("Upgrade") != "" {
		learn()
		return
	}
	r.OnAnswer(func(res *http.Response) {
		// A host that only passes the browser on, as in single sign-on, has shown nothing.
		if res == nil || res.StatusCode/100 != 3 || res.Header.Get("Location") == "" {
			learn()
		}
	})
}
