// Package popups closes each tab that a page opens, unless allow.popups covers the first address that it goes to.
// The gate watches a popup like any other page, and its requests meet the network gate.
package popups

import (
	"cmp"
	"context"
	_ "embed"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/hostlist"
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/wire"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

const (
	// blankGrace is how long a popup that cannot be allowed may stay blank and unseen.
	// Its first address tells the person which host to allow.
	blankGrace = time.Second
	// requestGrace is for one whose first request is on its way, or waits for a new process.
	requestGrace = 10 * time.Second
)

//go:embed popups.js
var source string

// Judge judges one browser's popups.
type Judge struct {
	// Claim, if set, is first offered each request that is paused on one of the gate's sessions. It is true if it has answered it.
	Claim func(*cdpgate.Session, frames.PausedRequest) bool

	gate           *cdpgate.Gate
	downloadSource func(address string) string
}

// popup is the state of a page, by the gate's session on it.
type popup struct {
	undecided   atomic.Bool // it has not reached an allowed host yet
	navigating  atomic.Bool // it has set out for an address
	downloading atomic.Bool // its request may yet turn out to be a download
	judging     sync.Mutex  // held while it is decided, so that nobody reads half a verdict
	intercepts  bool        // its requests are being paused; only the link's goroutine uses this
}

// Install begins to judge. downloadSource returns the origin in allow.downloads whose redirect has led to an address, or "".
func Install(g *cdpgate.Gate, downloadSource func(address string) string) *Judge {
	j, allow := &Judge{gate: g, downloadSource: downloadSource}, g.Policy.Allow
	g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{
		Source: hostlist.Source + source, Start: "stopNewTabs", Arguments: []any{append([]string{}, allow.Popups...), append([]string{}, allow.Downloads...)},
	})
	frames.AdmitReported(g, policy.ReasonPopup)
	g.Hooks.SetUp.Add(func(u *cdpgate.SetUp) {
		if u.Popup {
			cdpgate.Local[popup](u.Session).undecided.Store(true)
			u.InBrowser = append(u.InBrowser, cdpgate.Step{Method: "Fetch.enable", Params: frames.PauseDocuments})
		}
	})
	g.Hooks.Watched.Add(func(u *cdpgate.SetUp) {
		if u.Popup {
			j.judgeByAddress(u.Session)
			go j.expireBlank(u.Session)
		}
	})
	g.Hooks.Event.Add(j.onEvent)
	g.Hooks.Document.Add(endInterception)
	return j
}

// Undecided is true for the gate's session on a popup that has not reached an allowed host yet.
func Undecided(s *cdpgate.Session) bool { return cdpgate.Local[popup](s).undecided.Load() }

// Drop gives a popup up with no line in the record, since it was only the way to a download.
func Drop(s *cdpgate.Session) {
	s.Ban()
	cdpgate.Local[popup](s).undecided.Store(false)
}

func (j *Judge) onEvent(e cdpgate.Event) {
	switch e.Method {
	case "Fetch.requestPaused":
		cdpgate.On(e, func(p frames.PausedRequest) {
			if j.Claim == nil || !j.Claim(e.Session, p) {
				j.onRequest(e.Session, p)
			}
		})
	case "Page.frameStartedNavigating":
		cdpgate.On(e, func(p frames.StartedNavigation) {
			if p.Frame == e.Session.Info().ID && !cdpgate.IsBlank(p.URL) {
				cdpgate.Local[popup](e.Session).navigating.Store(true)
			}
		})
	case "Target.targetInfoChanged":
		cdpgate.On(e, func(p struct {
			Info cdpgate.TargetInfo `json:"targetInfo"`
		},
		) {
			if s := j.gate.Watching(p.Info.ID); s != nil {
				j.judgeByAddress(s)
			}
		})
	}
}

// onRequest sees a popup's navigations until the first has been judged.
func (j *Judge) onRequest(s *cdpgate.Session, p frames.PausedRequest) {
	cdpgate.Local[popup](s).intercepts = true
	request := wire.Object{"requestId": p.ID}
	switch top := p.Frame == s.Info().ID; {
	case top && j.mayBeDownload(s, p):
		request["interceptResponse"] = true
	case top && !j.judge(s, p.Request.URL):
		// The request fails first: closing the page would let a paused one go on.
		request["errorReason"] = "Aborted"
		s.Send("Fetch.failRequest", request, nil)
		s.CloseTarget()
		return
	}
	s.Send("Fetch.continueRequest", request, nil)
}

// mayBeDownload lets a link to an allowed download work even if it opens a tab that is not allowed.
// The tab is judged as a popup once the response turns out to be a page.
func (j *Judge) mayBeDownload(s *cdpgate.Session, p frames.PausedRequest) bool {
	allows := func(judge func(*url.URL) policy.Decision, address string) bool {
		u, err := weburl.Parse(address)
		return err == nil && judge(u).Verdict == policy.Allow
	}
	address := p.Request.URL
	file := allows(j.gate.Policy.JudgeDownload, cmp.Or(j.downloadSource(address), address)) &&
		!allows(j.gate.Policy.JudgePopup, address) && mayBeFile(p) && Undecided(s)
	cdpgate.Local[popup](s).downloading.Store(file)
	return file
}

// mayBeFile is false once the answer is known to be none, or could be a page that runs or loads something.
// Of other types only Chromium knows which it saves. If it shows one, judgeByAddress closes the tab.
func mayBeFile(p frames.PausedRequest) bool {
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
func (j *Judge) judgeByAddress(s *cdpgate.Session) {
	if address := s.Info().URL; Undecided(s) && address != "" && !cdpgate.IsBlank(address) && !j.judge(s, address) {
		s.CloseTarget()
	}
}

// judge decides a popup once, by the first address that it goes to.
func (j *Judge) judge(s *cdpgate.Session, address string) (allowed bool) {
	p := cdpgate.Local[popup](s)
	p.judging.Lock()
	defer p.judging.Unlock()
	if !p.undecided.Swap(false) {
		return !s.Banned()
	}
	attempt := cdpgate.Attempt{Kind: policy.ReasonPopup, What: "popup", URL: address, Page: j.gate.Watching(s.Info().Opener).Info().URL}
	if allowed = j.gate.Arbiter.Admit(attempt).Verdict == policy.Allow; !allowed {
		s.Ban()
	}
	return allowed
}

// expireBlank closes a popup that cannot be allowed, if it goes nowhere.
func (j *Judge) expireBlank(s *cdpgate.Session) {
	if len(j.gate.Policy.Allow.Popups) > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), requestGrace)
	defer cancel()
	p, scriptful := cdpgate.Local[popup](s), s.Info().Scriptful
	if scriptful {
		// Its renderer is its opener's, and answers only between scripts. So a slow one does not use the grace up.
		s.CatchUp(ctx)
		time.Sleep(blankGrace)
		s.CatchUp(ctx)
	}
	if !s.Banned() && (!scriptful || p.navigating.Load()) {
		<-ctx.Done()
	}
	if !p.downloading.Load() || s.Banned() {
		j.judge(s, "about:blank")
		s.CloseTarget()
	}
}

// endInterception is for an allowed popup's first page.
func endInterception(d cdpgate.Document) {
	p := cdpgate.Local[popup](d.Session)
	if p.intercepts && d.Parent == "" && d.ID == d.Session.Info().ID && (cdpgate.IsWeb(d.URL) || cdpgate.IsMadeUp(d.URL)) {
		p.intercepts = false
		d.Session.Send("Fetch.disable", nil, nil)
	}
}
