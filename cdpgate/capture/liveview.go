package capture

import (
	"bytes"
	"context"
	"math"
	"sync"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/wire"
	"sallyport/internal/answer/liveinput"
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

// LiveView is the live picture of a browser's front tab, taken on the gate's own session.
// A gate has one at a time, and one goroutine uses it.
type LiveView struct {
	camera    *Camera
	frame     liveinput.Frame
	document  string    // that the frame shows
	undrawn   bool      // a screencast could begin with what the tab showed before, so none has been asked for
	casting   bool      // the tab has sent a frame since the screencast was last started
	behind    bool      // Chromium may have dropped the last frame of a burst
	captureAt time.Time // while it is not casting
	restartAt time.Time // the earliest, while it is behind

	mu      sync.Mutex
	tab     *cdpgate.Tab
	failed  bool        // the screencast did not start, as it does not while a navigation commits
	arrived []castFrame // Chromium sends only a few before it waits for their acknowledgement
}

// OpenLiveView asks nothing of the browser until Look.
func (c *Camera) OpenLiveView() *LiveView {
	v := &LiveView{camera: c}
	c.view.Store(v)
	return v
}

// Close ends the screencast.
func (v *LiveView) Close() {
	v.turnTo(nil)
	v.camera.view.CompareAndSwap(v, nil)
}

func (c *Camera) onCastFrame(e cdpgate.Event) {
	var f castFrame
	v := c.view.Load()
	if v == nil || e.Params(&f) != nil {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.tab != nil && v.tab.Page() == e.Session {
		v.arrived = append(v.arrived, f)
	}
}

// Look returns the front tab as it is now, or nothing if there is none. The pace of
// the calls is the pace of the screencast. The JPEG is missing until the tab has drawn its present document.
func (v *LiveView) Look(ctx context.Context) liveinput.Frame {
	c := v.camera
	t := c.FrontTab()
	timeout := cdpgate.BestEffortTimeout
	if t != v.tab || t != nil && t.Document() != v.document {
		v.turnTo(t)
		timeout = captureEvery // Until this returns, watchers have the page before.
	}
	if t == nil {
		return liveinput.Frame{}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var about struct {
		Info cdpgate.TargetInfo `json:"targetInfo"`
	}
	// Asked for, since no event tells of a new title.
	if c.gate.Root.Call(ctx, "Target.getTargetInfo", wire.Object{"targetId": t.ID()}, &about) == nil {
		v.frame.URL, v.frame.Title = c.secrets.Text(about.Info.URL), c.secrets.Text(about.Info.Title)
	}
	v.takeCast()
	kind, text := t.Dialog()
	if kind != "" && text == "" {
		text = "(" + kind + ")"
	}
	v.frame.Dialog = c.secrets.Text(text)
	if !v.casting && kind == "" && time.Now().After(v.captureAt) {
		v.takeCapture(ctx)
	}
	return v.frame
}

func (v *LiveView) turnTo(t *cdpgate.Tab) {
	if v.tab != nil {
		v.send("Page.stopScreencast", nil)
	}
	// Chromium keeps the last pixels until the page draws again, and they may show what a person typed.
	v.undrawn = t == v.tab || v.camera.pause.Turns() > 0
	v.mu.Lock()
	v.tab, v.arrived, v.failed = t, nil, false
	v.mu.Unlock()
	v.frame, v.casting, v.behind, v.captureAt = liveinput.Frame{}, false, false, time.Time{}
	if t == nil {
		return
	}
	if v.document = t.Document(); !v.undrawn {
		v.startCast()
	}
}

func (v *LiveView) send(method string, params any) {
	v.tab.Page().Send(method, params, nil)
}

// startCast leaves the picture to captures until a frame proves that the screencast runs.
func (v *LiveView) startCast() {
	v.mu.Lock()
	v.arrived, v.failed = nil, false
	v.mu.Unlock()
	v.undrawn, v.casting, v.behind = false, false, false
	params := wire.Object{"format": "jpeg", "quality": jpegQuality, "maxWidth": maxPictureSide, "maxHeight": maxPictureSide}
	v.tab.Page().Send("Page.startScreencast", params, func(m wire.Message) {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.failed = m.Failure() != nil
	})
}

func (v *LiveView) takeCast() {
	v.mu.Lock()
	arrived, failed := v.arrived, v.failed
	v.arrived = nil
	v.mu.Unlock()
	if v.undrawn {
		return
	}
	if len(arrived) == 0 {
		if (v.behind || failed) && time.Now().After(v.restartAt) { // A new screencast begins with the page as it is.
			if v.casting {
				v.captureAt = time.Now().Add(captureEvery)
			}
			v.send("Page.stopScreencast", nil)
			v.startCast()
		}
		return
	}
	for _, f := range arrived {
		v.send("Page.screencastFrameAck", wire.Object{"sessionId": f.Cast})
	}
	last := arrived[len(arrived)-1]
	same := bytes.Equal(last.Data, v.frame.JPEG)
	v.casting, v.behind, v.restartAt = true, v.behind || len(arrived) > 1 || !same, time.Time{} // A busy machine spreads a burst over several looks.
	if same {                                                                                   // A restart can itself bring such a burst, which still may hide a change.
		v.restartAt = time.Now().Add(restartEvery)
	}
	if size := last.Metadata; size.Scale > 0 {
		v.show(last.Data, size.Width/size.Scale, size.Height/size.Scale)
	}
}

func (v *LiveView) takeCapture(ctx context.Context) {
	defer func() { v.captureAt = time.Now().Add(captureEvery) }()
	t := v.tab
	shot := screenshot(ctx, t)
	if shot != nil && v.undrawn { // A capture makes the page draw.
		v.startCast()
	}
	picture := shrunk(shot)
	if picture == nil {
		return
	}
	var size [2]float64
	if top, err := t.Page().Enter(ctx); err == nil && top.Ask(ctx, &size, "viewport") == nil {
		v.show(picture, size[0], size[1])
	}
}

func (v *LiveView) show(picture []byte, width, height float64) {
	v.frame.JPEG, v.frame.Width, v.frame.Height = picture, int(math.Round(width)), int(math.Round(height))
}
