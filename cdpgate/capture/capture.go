// Package capture takes a browser's pictures on the gate's own sessions: for questions (outline.go),
// for the live view (liveview.go), and for the replay (snapshot.go).
package capture

import (
	_ "embed"
	"slices"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/credentials"
	"sallyport/cdpgate/internal/agentscript"
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/pause"
	"sallyport/cdpgate/wire"
)

//go:embed viewport.js
var source string

// Camera takes the pictures of one browser.
type Camera struct {
	gate    *cdpgate.Gate
	pause   *pause.Pause
	secrets *credentials.Secrets

	front     front
	snapshots snapshots
	view      atomic.Pointer[LiveView]
}

// Install provides the Picture hook. keep, if set, is given a JPEG of the page after each burst of actions.
func Install(g *cdpgate.Gate, p *pause.Pause, secrets *credentials.Secrets, keep func(jpeg []byte)) *Camera {
	c := &Camera{gate: g, pause: p, secrets: secrets, snapshots: snapshots{keep: keep, turn: make(chan struct{}, 1)}}
	c.front = front{gate: g, since: map[*cdpgate.Session]time.Time{}}
	g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{Source: source, Start: "offerViewport"})
	g.Hooks.Picture = c.picture
	g.Hooks.Command.Add(c.onCommand)
	agentscript.OnAct(g, func(_ *cdpgate.Command, t *cdpgate.Tab) { c.actedIn(t) })
	g.Hooks.Attached.Add(func(a cdpgate.Attached) {
		if a.Session.Peer() == nil {
			c.front.bring(a.Session)
		}
	})
	g.Hooks.Document.Add(func(d cdpgate.Document) { c.onPageChanged(d.Session, d.Parent == "") })
	g.Hooks.Event.Add(func(e cdpgate.Event) {
		switch e.Method {
		case "Page.loadEventFired", "Page.navigatedWithinDocument":
			c.onPageChanged(e.Session, false)
		case "Page.screencastFrame":
			c.onCastFrame(e)
		}
	})
	return c
}

// onCommand keeps the live view and the replay's pictures with what a client does.
func (c *Camera) onCommand(cmd *cdpgate.Command, next func()) {
	switch cmd.Method() {
	case "Page.navigate", "Page.reload", "Page.navigateToHistoryEntry", "Page.bringToFront", "Page.captureScreenshot":
		if t := cmd.Tab(); t != nil {
			c.front.bring(t.Page())
		}
	case "Target.activateTarget":
		var named cdpgate.TargetInfo
		_ = wire.Decode(cmd.Params(), &named) // The browser reports a mistake.
		c.front.bring(c.gate.Watching(named.ID))
	case "Page.close", "Target.closeTarget", "Target.disposeBrowserContext", "Browser.close":
		c.LastSnapshot()
	case "DOM.setFileInputFiles", "Page.handleJavaScriptDialog", "Page.setDocumentContent":
		c.actedIn(cmd.Tab())
	default:
		if cmd.IsInput() {
			c.actedIn(cmd.Tab())
		}
	}
	next()
}

func (c *Camera) actedIn(t *cdpgate.Tab) {
	if t != nil {
		c.front.bring(t.Page())
		c.schedule(t, snapshotSettle)
	}
}

// onPageChanged is for what a page loads. Only the tab in front has its picture taken for that.
func (c *Camera) onPageChanged(s *cdpgate.Session, loading bool) {
	if c.snapshots.keep == nil {
		return
	}
	switch t := s.Tab(); {
	case t == nil || t != c.FrontTab():
	case loading && s == t.Page(): // A picture would slow the load, and its end brings another.
		c.schedule(t, snapshotMaxWait)
	default:
		c.schedule(t, snapshotSettle)
	}
}

func (c *Camera) private(t *cdpgate.Tab) bool { return credentials.Filled(t) || c.pause.TakenOver() }

// Private is true while no picture of this browser may be kept: a person has
// taken it over, or a tab shows a document into which a credential was filled.
func (c *Camera) Private() bool { return slices.ContainsFunc(c.gate.Tabs(), c.private) }
