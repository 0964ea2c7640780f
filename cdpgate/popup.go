package cdpgate

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

const (
	// blankPopupGrace is how long a popup that cannot be allowed may stay blank and unseen.
	// Its first address tells the person which host to allow.
	blankPopupGrace = time.Second
	// ownProcessGrace is for one that no script can reach, whose first request waits for a new process.
	ownProcessGrace = 10 * time.Second
)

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
	request := wire.Object{"requestId": p.ID}
	switch top := p.Frame == s.target.id; {
	case top && g.mayBeDownload(s.target, p):
		request["interceptResponse"] = true
	case top && !g.judgePopup(s.target, p.Request.URL):
		// The request fails first: closing the page would let a paused one go on.
		request["errorReason"] = "Aborted"
		g.link.Send(s.id, "Fetch.failRequest", request, nil)
		g.closeTarget(s.target)
		return
	}
	g.link.Send(s.id, "Fetch.continueRequest", request, nil)
}

// mayBeDownload lets a link to an allowed download work even if it opens a tab that is not allowed.
// The tab is judged as a popup once the response turns out to be a page.
func (g *Gate) mayBeDownload(t *target, p pausedRequest) bool {
	allows := func(judge func(*url.URL) policy.Decision, address string) bool {
		u, err := weburl.Parse(address)
		return err == nil && judge(u).Verdict == policy.Allow
	}
	address := p.Request.URL
	file := allows(g.config.Policy.JudgeDownload, cmp.Or(g.downloadSource(address), address)) &&
		!allows(g.config.Policy.JudgePopup, address) && p.mayBeFile()
	g.mu.Lock()
	defer g.mu.Unlock()
	t.downloading = file && t.popup
	return t.downloading
}

// mayBeFile is false once the answer is known to be none, or could be a page that runs or loads something.
// Of other types only Chromium knows which it saves. If it shows one, judgeByAddress closes the tab.
func (p pausedRequest) mayBeFile() bool {
	h := http.Header{}
	for _, field := range p.Headers {
		h.Add(field.Name, strings.ToLower(field.Value))
	}
	switch kind := strings.Join(h["Content-Type"], ","); {
	case p.Status == 0 || p.Status/100 == 3 && h.Get("Location") != "":
		return true
	case p.Status/100 != 2 || p.Status == http.StatusNoContent || p.Status == http.StatusResetContent:
		return false
	default:
		return attached.MatchString(h.Get("Content-Disposition")) || strings.Contains(kind, "/") && !activeType.MatchString(kind)
	}
}

var (
	attached = regexp.MustCompile(`^attachment\s*(;|$)`)
	// activeType has markup, and the types for which Chromium guesses from the content.
	activeType = regexp.MustCompile(`(/html|[/+]xml|/xsl|/unknown|/\*)\s*([;,(]|\s|$)|multipart/`)
)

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
	grace := ownProcessGrace
	g.mu.Lock()
	if t.info.Scriptful {
		grace = blankPopupGrace
	}
	g.mu.Unlock()
	if len(g.config.Policy.Allow.Popups) == 0 {
		time.AfterFunc(grace, func() {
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
	if !isWeb(url) && !isMadeUp(url) {
		g.config.Arbiter.Refuse(Attempt{What: "navigation", URL: url}, schemeRefusal)
		g.closeTarget(s.target)
	} else if s.intercepts {
		s.intercepts = false
		g.link.Send(s.id, "Fetch.disable", nil, nil)
	}
}
