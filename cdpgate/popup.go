package cdpgate

import (
	"context"
	"strings"
	"time"

	"sallyport/cdpgate/internal/wire"
	"sallyport/policy"
)

// blankPopupGrace is how long a popup that cannot be allowed may stay blank and unseen.
// Its first address tells the person which host to allow.
const blankPopupGrace = time.Second

type pausedRequest struct {
	ID      string    `json:"requestId"`
	Request addressed `json:"request"`
	Frame   string    `json:"frameId"`
	Type    string    `json:"resourceType"`
}

type frameNavigated struct {
	Frame struct {
		ID     string `json:"id"`
		Parent string `json:"parentId"`
		URL    string `json:"url"`
	} `json:"frame"`
}

// isPopup is true for every new page that no client asked for. Chromium announces a page
// before it answers the Target.createTarget that made it, so those answers are awaited.
func (g *Gate) isPopup(ctx context.Context, t *target, a attachment, opening []chan struct{}) bool {
	if a.Info.Type != "page" || !a.Waiting && a.Info.Opener == "" {
		return false
	}
	if a.Info.Opener == "" {
		for _, answered := range opening {
			select {
			case <-answered:
			case <-ctx.Done():
			}
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	t.popup = !t.requested
	return t.popup
}

// onPopupRequest sees a popup's requests until its first navigation has been judged.
func (g *Gate) onPopupRequest(s *session, p pausedRequest) {
	s.intercepts = true
	navigation := p.Type == "Document" && p.Frame == s.target.id
	if navigation && g.judgePopup(s, p.Request.URL) || !navigation && len(g.config.Policy.Allow.Popups) > 0 {
		g.link.Send(s.id, "Fetch.continueRequest", wire.Object{"requestId": p.ID}, nil)
		return
	}
	// The request fails first: closing the page would let a paused one go on.
	g.link.Send(s.id, "Fetch.failRequest", wire.Object{"requestId": p.ID, "errorReason": "Aborted"}, nil)
	if navigation {
		g.closeTarget(s.target)
	}
}

// judgePopup decides a popup once, by the first address that it goes to.
func (g *Gate) judgePopup(s *session, url string) bool {
	g.mu.Lock()
	t := s.target
	undecided, refused := t.popup, t.failed
	t.popup = false
	attempt := Attempt{Kind: policy.ReasonPopup, What: "popup", URL: url}
	if opener := g.targets[t.info.Opener]; opener != nil {
		attempt.Page = opener.info.URL
	}
	g.mu.Unlock()
	if !undecided {
		return !refused
	}
	allowed := g.config.Arbiter.Admit(attempt).Verdict == policy.Allow
	g.mu.Lock()
	t.failed = t.failed || !allowed
	g.mu.Unlock()
	return allowed
}

func (g *Gate) expireBlankPopup(s *session) {
	if len(g.config.Policy.Allow.Popups) == 0 {
		time.AfterFunc(blankPopupGrace, func() {
			g.judgePopup(s, "about:blank")
			g.closeTarget(s.target)
		})
	}
}

// onNavigated catches what loads with no request: a popup that a service worker or a blob
// fills, and a page that reached one of the browser's own schemes by a way that we missed.
func (g *Gate) onNavigated(s *session, p frameNavigated) {
	url := p.Frame.URL
	if p.Frame.Parent != "" || p.Frame.ID != s.target.id || isBlank(url) || strings.HasPrefix(url, "chrome-error:") {
		return
	}
	switch {
	case !g.judgePopup(s, url):
		g.closeTarget(s.target)
	case !isWeb(url) && !strings.HasPrefix(url, "blob:"):
		g.config.Arbiter.Refuse(Attempt{What: "navigation", URL: url}, schemeRefusal)
		g.closeTarget(s.target)
	case s.intercepts:
		s.intercepts = false
		g.link.Send(s.id, "Fetch.disable", nil, nil)
	}
}
