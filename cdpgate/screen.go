package cdpgate

import (
	"bytes"
	"context"
	"math"
	"sync"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
)

// captureEvery is the pace for a tab that sends no screencast, as one behind another may not.
const captureEvery = 400 * time.Millisecond

// restartEvery is the pace of restarts for a page that seems unchanged.
const restartEvery = time.Second

type castFrame struct {
	Data     []byte `json:"data"`
	Cast     int    `json:"sessionId"`
	Metadata struct {
		Width  float64 `json:"deviceWidth"`
		Height float64 `json:"deviceHeight"`
		Scale  float64 `json:"pageScaleFactor"`
	} `json:"metadata"`
}

// Screen is the live picture of a browser's front tab, taken on the gate's own session.
// A gate has one at a time, and one goroutine uses it.
type Screen struct {
	gate      *Gate
	frame     pagestate.Frame
	document  string    // that the frame shows
	undrawn   bool      // a screencast could begin with what the tab showed before, so none has been asked for
	casting   bool      // the tab has sent a frame since the screencast was last started
	behind    bool      // Chromium may have dropped the last frame of a burst
	captureAt time.Time // while it is not casting
	restartAt time.Time // the earliest, while it is behind

	mu      sync.Mutex
	tab     *tab
	failed  bool        // the screencast did not start, as it does not while a navigation commits
	arrived []castFrame // Chromium sends only a few before it waits for their acknowledgement
}

// OpenScreen asks nothing of the browser until Look.
func (g *Gate) OpenScreen() *Screen {
	s := &Screen{gate: g}
	g.screen.Store(s)
	return s
}

// Close ends the screencast.
func (s *Screen) Close() {
	s.turnTo(nil)
	s.gate.screen.CompareAndSwap(s, nil)
}

func (g *Gate) onCastFrame(from *session, m wire.Message) {
	var f castFrame
	s := g.screen.Load()
	if s == nil || m.Params(&f) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tab != nil && s.tab.page == from.target {
		s.arrived = append(s.arrived, f)
	}
}

// Look returns the front tab as it is now, or nothing if there is none. The pace of
// the calls is the pace of the screencast. The JPEG is missing until the tab has drawn its present document.
func (s *Screen) Look(ctx context.Context) pagestate.Frame {
	g := s.gate
	t := g.frontTab()
	patience := glanceTimeout
	if t != s.tab || t != nil && t.Document() != s.document {
		s.turnTo(t)
		patience = captureEvery // Until this returns, watchers have the page before.
	}
	if t == nil {
		return pagestate.Frame{}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var about struct {
		Info targetInfo `json:"targetInfo"`
	}
	// Asked for, since no event tells of a new title.
	if g.link.Call(ctx, "", "Target.getTargetInfo", wire.Object{"targetId": t.page.id}, &about) == nil {
		s.frame.URL, s.frame.Title = g.scrubbed(about.Info.URL), g.scrubbed(about.Info.Title)
	}
	s.takeCast()
	text, blocked := t.dialogText()
	s.frame.Dialog = g.scrubbed(text)
	if !s.casting && !blocked && time.Now().After(s.captureAt) {
		s.takeCapture(ctx)
	}
	return s.frame
}

func (s *Screen) turnTo(t *tab) {
	if s.tab != nil {
		s.order("Page.stopScreencast", nil)
	}
	// Chromium keeps the last pixels until the page draws again, and they may show what a person typed.
	s.undrawn = t == s.tab || s.gate.config.Pause.turnsSoFar() > 0
	s.mu.Lock()
	s.tab, s.arrived, s.failed = t, nil, false
	s.mu.Unlock()
	s.frame, s.casting, s.behind, s.captureAt = pagestate.Frame{}, false, false, time.Time{}
	if t == nil {
		return
	}
	if s.document = t.Document(); !s.undrawn {
		s.startCast()
	}
}

func (s *Screen) order(method string, params any) {
	s.gate.link.Send(s.tab.page.own.id, method, params, nil)
}

// startCast leaves the picture to captures until a frame proves that the screencast runs.
func (s *Screen) startCast() {
	s.mu.Lock()
	s.arrived, s.failed = nil, false
	s.mu.Unlock()
	s.undrawn, s.casting, s.behind = false, false, false
	params := wire.Object{"format": "jpeg", "quality": jpegQuality, "maxWidth": maxPictureSide, "maxHeight": maxPictureSide}
	s.gate.link.Send(s.tab.page.own.id, "Page.startScreencast", params, func(m wire.Message) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failed = m.Failure() != nil
	})
}

func (s *Screen) takeCast() {
	s.mu.Lock()
	arrived, failed := s.arrived, s.failed
	s.arrived = nil
	s.mu.Unlock()
	if s.undrawn {
		return
	}
	if len(arrived) == 0 {
		if (s.behind || failed) && time.Now().After(s.restartAt) { // A new screencast begins with the page as it is.
			if s.casting {
				s.captureAt = time.Now().Add(captureEvery)
			}
			s.order("Page.stopScreencast", nil)
			s.startCast()
		}
		return
	}
	for _, f := range arrived {
		s.order("Page.screencastFrameAck", wire.Object{"sessionId": f.Cast})
	}
	last := arrived[len(arrived)-1]
	same := bytes.Equal(last.Data, s.frame.JPEG)
	s.casting, s.behind, s.restartAt = true, s.behind || len(arrived) > 1 || !same, time.Time{} // A busy machine spreads a burst over several looks.
	if same {                                                                                   // A restart can itself bring such a burst, which still may hide a change.
		s.restartAt = time.Now().Add(restartEvery)
	}
	if size := last.Metadata; size.Scale > 0 {
		s.show(last.Data, size.Width/size.Scale, size.Height/size.Scale)
	}
}

func (s *Screen) takeCapture(ctx context.Context) {
	defer func() { s.captureAt = time.Now().Add(captureEvery) }()
	t := s.tab
	shot := t.shoot(ctx)
	if shot != nil && s.undrawn { // A capture makes the page draw.
		s.startCast()
	}
	picture := shrunk(shot)
	if picture == nil {
		return
	}
	var size [2]float64
	if top, err := s.gate.enter(ctx, t.page.own, t.page.id); err == nil && s.gate.ask(ctx, top, &size, "viewport") == nil {
		s.show(picture, size[0], size[1])
	}
}

func (s *Screen) show(picture []byte, width, height float64) {
	s.frame.JPEG, s.frame.Width, s.frame.Height = picture, int(math.Round(width)), int(math.Round(height))
}
