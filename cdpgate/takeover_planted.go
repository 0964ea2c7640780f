package cdpgate

import (
	"strings"

	"sallyport/cdpgate/wire"
)

// A person's text goes only into a tab that is clean. No tab is when a take-over begins. One becomes so when it
// loads a page from the network after the withdrawal, and stays so until a tab that is not clean can reach into it.

const (
	maxOrigins = 1024 // of one tab's frames; past it, the tab is taken to have every origin
	firstLoad  = "*"  // stands for the loader of a new tab's first page, which may begin before the gate listens
)

// history is where a tab's documents have come from. The gate's mu guards it.
type history struct {
	// group is shared by the tabs that can hold each other's windows: it is the id of the first, which opened the others.
	group   string
	origins map[string]bool // of every frame since the last page
	fromWeb bool            // the page has a web address, and so is no blank one or blob

	clean         bool
	loading       string // the loader whose page would make it clean
	reloadScript  bool   // a client's Page.reload has left a script for its next page
	missedScripts bool   // its page was loaded without the clients' scripts
}

// mayBePlanted is false for a browser that only our own tools have used.
func (g *Gate) mayBePlanted() bool { return g.scripted.Load() || g.config.KeptProfile }

// AgentModified reports whether something of the agent's may run in the tab.
func (t *tab) AgentModified() bool {
	g := t.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.mayBePlanted() && (!g.withdrawn || !t.page.history.clean)
}

// beginHistory is for a target that the gate has just attached to. The caller holds g.mu.
func (g *Gate) beginHistory(t *target, a attachment) {
	h, opener := &t.history, g.targets[a.Info.Opener]
	if opener != nil && opener.own != nil {
		opener = opener.own.page()
	}
	if h.group = t.id; opener != nil && a.Info.Scriptful {
		h.group = opener.history.group
	}
	if g.withdrawn && a.Waiting {
		h.loading, h.clean = firstLoad, opener != nil && opener.history.clean
	}
}

// page is the target at the top of one of the gate's own sessions.
func (s *session) page() *target {
	for s.parent != nil {
		s = s.parent
	}
	return s.target
}

// plantedBeside lists the other tabs of a page's group that are not clean. The caller holds g.mu.
func (g *Gate) plantedBeside(page *target) (others []*target) {
	for _, t := range g.targets {
		if t != page && t.history.group == page.history.group && !t.history.clean {
			others = append(others, t)
		}
	}
	return others
}

func (h *history) sharesOrigin(other *history) bool {
	for origin := range h.origins {
		if other.origins[origin] {
			return true
		}
	}
	return len(h.origins) >= maxOrigins || len(other.origins) >= maxOrigins
}

// spread marks each tab of a page's group that a planted one can reach into. The caller holds g.mu.
func (g *Gate) spread(page *target) {
	for again := g.withdrawn; again; {
		again = false
		for _, t := range g.targets {
			if !t.history.clean || t.history.group != page.history.group {
				continue
			}
			for _, other := range g.plantedBeside(t) {
				if t.history.sharesOrigin(&other.history) {
					t.history.clean, again = false, true
				}
			}
		}
	}
}

// noteOrigin is for each new document in a tab. Nothing can reach into an opaque origin. The caller holds g.mu.
func (g *Gate) noteOrigin(page *target, origin string) {
	h := &page.history
	if !isWeb(origin) || h.origins[origin] || len(h.origins) >= maxOrigins {
		return
	}
	if h.origins == nil {
		h.origins = map[string]bool{}
	}
	h.origins[origin] = true
	g.spread(page)
}

type startedNavigation struct {
	Frame  string `json:"frameId"`
	URL    string `json:"url"`
	Loader string `json:"loaderId"`
	Type   string `json:"navigationType"`
}

func (g *Gate) onNavigationStarted(s *session, p startedNavigation) {
	g.mu.Lock()
	defer g.mu.Unlock()
	page := s.page()
	switch h := &page.history; {
	case !g.withdrawn || p.Type == "sameDocument" || p.Type == "historySameDocument":
		return
	case p.Type != "differentDocument" && !strings.HasPrefix(p.Type, "reload"):
		h.clean, h.loading = false, "" // The history brings back frames at addresses that the agent chose, data: among them.
	case p.Frame != page.id:
		return
	case !isWeb(p.URL):
		h.clean = g.staysClean(page, p.URL)
	case g.isWithdrawn(page):
		h.loading = p.Loader
	}
	g.spread(page)
}

// staysClean is for a page with no web address, which belongs to whoever sends the tab there. The caller holds g.mu.
func (g *Gate) staysClean(page *target, url string) bool {
	return page.history.clean && isBlank(url) && len(g.plantedBeside(page)) == 0
}

// onResponse catches a page that did not come from the network after all, such as one that was prefetched.
func (g *Gate) onResponse(s *session, m wire.Message) {
	if !g.takenOver() {
		return
	}
	on(g, m, func(p struct {
		Frame    string `json:"frameId"`
		Type     string `json:"type"`
		Response struct {
			Worker     bool `json:"fromServiceWorker"`
			Cache      bool `json:"fromDiskCache"`
			Prefetched bool `json:"fromPrefetchCache"`
		} `json:"response"`
	},
	) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if page, r := s.page(), p.Response; p.Type == "Document" && p.Frame == page.id && (r.Worker || r.Cache || r.Prefetched) {
			page.history.loading = ""
		}
	})
}

// notePage is for a tab's next page. The caller holds g.mu.
func (g *Gate) notePage(page *target, p frameNavigated) {
	h := &page.history
	// A tab's first, blank document hands its window and that window's listeners on to a page of the same origin.
	_, _, keepsWindow := ownWorldOf(spot{own: page.own, frame: page.id})
	if !keepsWindow {
		h.origins = nil
	}
	if h.fromWeb = isWeb(p.Frame.URL); h.fromWeb {
		h.clean = (h.loading == p.Frame.Loader || h.loading == firstLoad) && (h.clean || !keepsWindow)
		h.loading = ""
	} else {
		h.clean = g.staysClean(page, p.Frame.URL)
	}
	h.clean, h.reloadScript = h.clean && !h.reloadScript, false
	h.missedScripts = g.isWithdrawn(page)
	g.spread(page)
}

// leaveReloadScript forwards a Page.reload with a script. Chromium keeps that for the next page even if the reload is called off.
func (cmd *command) leaveReloadScript() {
	g := cmd.client.gate
	mark := func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if t := cmd.session.target; t != nil {
			t.history.reloadScript = true
		}
	}
	mark()
	cmd.forwardThen(func(m wire.Message) {
		mark() // A page that came meanwhile may not have been the one.
		cmd.relay(m)
	})
}
