package cdpgate

import (
	"context"
	"regexp"
	"strings"
	"time"

	"sallyport/cdpgate/internal/wire"
	"sallyport/internal/weburl"
	"sallyport/policy"
)

// blankPopupGrace is how long a popup that cannot be allowed may stay blank and unseen.
// Its first address tells the person which host to allow.
const blankPopupGrace = time.Second

type pausedRequest struct {
	ID      string `json:"requestId"`
	Request struct {
		URL    string `json:"url"`
		Method string `json:"method"`
		Body   []struct {
			Bytes []byte `json:"bytes"`
		} `json:"postDataEntries"`
	} `json:"request"`
	Frame   string `json:"frameId"`
	Type    string `json:"resourceType"`
	Status  int    `json:"responseStatusCode"`
	Headers []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"responseHeaders"`
}

type frameNavigated struct {
	Frame struct {
		ID     string `json:"id"`
		Parent string `json:"parentId"`
		URL    string `json:"url"`
		Loader string `json:"loaderId"`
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

// onPopupRequest sees a popup's navigations until the first has been judged.
func (g *Gate) onPopupRequest(s *session, p pausedRequest) {
	s.intercepts = true
	if p.Frame == s.target.id && g.mayBeDownload(s.target, p) {
		g.link.Send(s.id, "Fetch.continueRequest", wire.Object{"requestId": p.ID, "interceptResponse": true}, nil)
		return
	}
	if p.Frame != s.target.id || g.judgePopup(s.target, p.Request.URL) {
		g.link.Send(s.id, "Fetch.continueRequest", wire.Object{"requestId": p.ID}, nil)
		return
	}
	// The request fails first: closing the page would let a paused one go on.
	g.link.Send(s.id, "Fetch.failRequest", wire.Object{"requestId": p.ID, "errorReason": "Aborted"}, nil)
	g.closeTarget(s.target)
}

// mayBeDownload lets a link to an allowed download work even if it opens a new tab.
// The tab is judged as a popup once the response turns out to be a page.
func (g *Gate) mayBeDownload(t *target, p pausedRequest) bool {
	u, err := weburl.Parse(p.Request.URL)
	if err != nil || g.config.Policy.JudgeDownload(u).Verdict != policy.Allow {
		return false
	}
	file := p.Status == 0 || p.Status/100 == 3
	for _, h := range p.Headers {
		switch value := strings.ToLower(h.Value); strings.ToLower(h.Name) {
		case "content-disposition":
			file = file || strings.HasPrefix(value, "attachment")
		case "content-type":
			file = file || !shownType.MatchString(value)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	t.downloading = file && t.popup
	return t.downloading
}

var shownType = regexp.MustCompile(`^(text/(html|plain|xml|css|javascript)|image/|audio/|video/|application/(pdf|json|xml|xhtml))`)

// judgeByAddress catches a popup whose first request we did not see: one that a service
// worker or a blob fills, or a tab that Chromium did not pause.
func (g *Gate) judgeByAddress(t *target) {
	g.mu.Lock()
	undecided, url := t.popup, t.info.URL
	g.mu.Unlock()
	if undecided && url != "" && !isBlank(url) && !g.judgePopup(t, url) {
		g.closeTarget(t)
	}
}

// judgePopup decides a popup once, by the first address that it goes to.
func (g *Gate) judgePopup(t *target, url string) bool {
	g.judging.Lock()
	defer g.judging.Unlock()
	g.mu.Lock()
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

func (g *Gate) expireBlankPopup(t *target) {
	if len(g.config.Policy.Allow.Popups) == 0 {
		time.AfterFunc(blankPopupGrace, func() {
			g.mu.Lock()
			downloading := t.downloading && !t.failed
			g.mu.Unlock()
			if !downloading {
				g.judgePopup(t, "about:blank")
				g.closeTarget(t)
			}
		})
	}
}

// onNavigated ends an allowed popup's interception, and closes a page that
// reached one of the browser's own schemes by a way that the gate missed.
func (g *Gate) onNavigated(s *session, p frameNavigated) {
	url := p.Frame.URL
	if p.Frame.Parent != "" || p.Frame.ID != s.target.id || isBlank(url) || strings.HasPrefix(url, "chrome-error:") {
		return
	}
	if !isWeb(url) && !strings.HasPrefix(url, "blob:") {
		g.config.Arbiter.Refuse(Attempt{What: "navigation", URL: url}, schemeRefusal)
		g.closeTarget(s.target)
	} else if s.intercepts {
		s.intercepts = false
		g.link.Send(s.id, "Fetch.disable", nil, nil)
	}
}
