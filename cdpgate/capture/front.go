package capture

import (
	"maps"
	"sync"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/popups"
)

// front knows which tab is shown to a person: the open one that was last acted in or opened.
type front struct {
	gate *cdpgate.Gate

	mu    sync.Mutex
	since map[*cdpgate.Session]time.Time // by the gate's session on each page
}

// bring notes that a page was acted in or opened. s may be nil.
func (f *front) bring(s *cdpgate.Session) {
	if s.Info().Type != "page" {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.since[s]; !known {
		maps.DeleteFunc(f.since, func(old *cdpgate.Session, _ time.Time) bool { return old.Ended() })
	}
	f.since[s] = time.Now()
}

// page passes over a popup until it has reached an allowed host.
func (f *front) page() (page *cdpgate.Session, latest time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for s, since := range f.since {
		if since.After(latest) && !s.Banned() && s.Settled() && !popups.Undecided(s) && !f.gate.Hides(s.Info()) {
			page, latest = s, since
		}
	}
	return page, latest
}

// FrontTab is the tab that is shown to a person, or nil.
func (c *Camera) FrontTab() *cdpgate.Tab {
	page, _ := c.front.page()
	return page.Tab()
}

// InFrontSince says when the tab in front was last acted in or opened. It is zero if there is none.
func (c *Camera) InFrontSince() time.Time {
	_, since := c.front.page()
	return since
}
