package takeover

import (
	"slices"
	"strings"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/wire"
)

// A person's text goes only into a tab that is clean: one that the agent cannot have modified. No tab is when a take-over begins.
// One becomes so when it loads a page from the network after the withdrawal, and stays so until a tab that is not clean can reach into it.
// Here a page is the gate's session on it.

const (
	maxOrigins = 1024 // of one tab's frames; past it, the tab is taken to have every origin
	firstLoad  = "*"  // stands for the loader of a new tab's first page, which may begin before the gate listens
)

// history is where a tab's documents have come from.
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

// historyOf's caller holds the browser's mu.
func historyOf(page *cdpgate.Session) *history { return cdpgate.Local[history](page) }

// mayBeModified is false for a browser that only our own tools have used.
func (b *Browser) mayBeModified() bool { return b.scripted.Load() || b.config.KeptProfile }

// agentModified reports whether something of the agent's may run in the tab.
func (b *Browser) agentModified(t *cdpgate.Tab) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.mayBeModified() && (!b.withdrawn || !historyOf(t.Page()).clean)
}

// beginHistory is for a target that the gate has just attached to.
func (b *Browser) beginHistory(a cdpgate.Attached) {
	b.mu.Lock()
	defer b.mu.Unlock()
	h, info := historyOf(a.Session), a.Session.Info()
	var opener *history
	if s := b.gate.Watching(info.Opener); s != nil {
		opener = historyOf(s.Top())
	}
	if h.group = info.ID; opener != nil && info.Scriptful {
		h.group = opener.group
	}
	if b.withdrawn && a.Waiting {
		h.loading, h.clean = firstLoad, opener != nil && opener.clean
	}
}

// modifiedBeside lists the other tabs of a page's group that are not clean. The caller holds b.mu.
func (b *Browser) modifiedBeside(page *cdpgate.Session) []*cdpgate.Session {
	return slices.DeleteFunc(frames.Watched(b.gate), func(other *cdpgate.Session) bool {
		h := historyOf(other)
		return other == page || h.group != historyOf(page).group || h.clean
	})
}

func (h *history) sharesOrigin(other *history) bool {
	for origin := range h.origins {
		if other.origins[origin] {
			return true
		}
	}
	return len(h.origins) >= maxOrigins || len(other.origins) >= maxOrigins
}

// spread marks each tab of a page's group that a modified one can reach into. The caller holds b.mu.
func (b *Browser) spread(page *cdpgate.Session) {
	for again := b.withdrawn; again; {
		again = false
		for _, s := range frames.Watched(b.gate) {
			h := historyOf(s)
			if !h.clean || h.group != historyOf(page).group {
				continue
			}
			for _, other := range b.modifiedBeside(s) {
				if h.sharesOrigin(historyOf(other)) {
					h.clean, again = false, true
				}
			}
		}
	}
}

type createdWorld struct {
	Context struct {
		Origin string `json:"origin"`
		Aux    struct {
			Type string `json:"type"`
		} `json:"auxData"`
	} `json:"context"`
}

// onWorld notes the origin of each new document in a tab. Nothing can reach into an opaque one.
func (b *Browser) onWorld(page *cdpgate.Session, p createdWorld) {
	b.mu.Lock()
	defer b.mu.Unlock()
	h, origin := historyOf(page), p.Context.Origin
	if p.Context.Aux.Type != "default" || !cdpgate.IsWeb(origin) || h.origins[origin] || len(h.origins) >= maxOrigins {
		return
	}
	if h.origins == nil {
		h.origins = map[string]bool{}
	}
	h.origins[origin] = true
	b.spread(page)
}

func (b *Browser) onNavigationStarted(page *cdpgate.Session, p frames.StartedNavigation) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch h := historyOf(page); {
	case !b.withdrawn || p.Type == "sameDocument" || p.Type == "historySameDocument":
		return
	case p.Type != "differentDocument" && !strings.HasPrefix(p.Type, "reload"):
		h.clean, h.loading = false, "" // The history brings back frames at addresses that the agent chose, data: among them.
	case p.Frame != page.Info().ID:
		return
	case !cdpgate.IsWeb(p.URL):
		h.clean = b.staysClean(page, p.URL)
	case b.isWithdrawn(page):
		h.loading = p.Loader
	}
	b.spread(page)
}

// staysClean is for a page with no web address, which belongs to whoever sends the tab there. The caller holds b.mu.
func (b *Browser) staysClean(page *cdpgate.Session, url string) bool {
	return historyOf(page).clean && cdpgate.IsBlank(url) && len(b.modifiedBeside(page)) == 0
}

type response struct {
	Frame    string `json:"frameId"`
	Type     string `json:"type"`
	Response struct {
		Worker     bool `json:"fromServiceWorker"`
		Cache      bool `json:"fromDiskCache"`
		Prefetched bool `json:"fromPrefetchCache"`
	} `json:"response"`
}

// onResponse catches a page that did not come from the network after all, such as one that was prefetched.
func (b *Browser) onResponse(page *cdpgate.Session, p response) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := p.Response; p.Type == "Document" && p.Frame == page.Info().ID && (r.Worker || r.Cache || r.Prefetched) {
		historyOf(page).loading = ""
	}
}

// notePage is for a tab's next page. The caller holds b.mu.
func (b *Browser) notePage(page *cdpgate.Session, f cdpgate.Frame) {
	h := historyOf(page)
	// A tab's first, blank document hands its window and that window's listeners on to a page of the same origin.
	_, _, keepsWindow := frames.PageWorld(page, f.ID)
	if !keepsWindow {
		h.origins = nil
	}
	if h.fromWeb = cdpgate.IsWeb(f.URL); h.fromWeb {
		h.clean = (h.loading == f.Loader || h.loading == firstLoad) && (h.clean || !keepsWindow)
		h.loading = ""
	} else {
		h.clean = b.staysClean(page, f.URL)
	}
	h.clean, h.reloadScript = h.clean && !h.reloadScript, false
	h.missedScripts = b.isWithdrawn(page)
	b.spread(page)
}

// noteReloadScript is for a Page.reload with a script. Chromium keeps that for the next page even if the reload is called off.
func (b *Browser) noteReloadScript(cmd *cdpgate.Command, next func()) {
	var p struct {
		Script string `json:"scriptToEvaluateOnLoad"`
	}
	if !cmd.Decode(&p) {
		return
	}
	if page := cmd.Session().Own(); page != nil && p.Script != "" {
		mark := func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			historyOf(page).reloadScript = true
		}
		mark()
		cmd.OnReply(func(m wire.Message, relay func(wire.Message)) {
			mark() // A page that came meanwhile may not have been the one.
			relay(m)
		})
	}
	next()
}
