package presses

import (
	"context"
	_ "embed"
	"sync/atomic"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

//go:embed clicks.js
var clicksSource string

// click is the release of a harmless press, which the gate sends without looking at the page again.
type click struct {
	passed  atomic.Bool
	refusal atomic.Pointer[policy.Decision]
}

// lastClick is a tab's click that has not been heard of yet, if it has one.
type lastClick struct{ atomic.Pointer[click] }

func followClicks(g *cdpgate.Gate) {
	g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{Source: clicksSource, Start: "reportClicks"})
	g.Hooks.Deliver.Add(func(d cdpgate.Delivery) {
		var c *click
		if (d.Tap || d.Mouse && d.Part != d.Command) && d.Control.Element == 0 {
			c = &click{}
			c.answer(d.Part, d.Control.Session)
		}
		if c != nil || !d.Mouse || d.Control.Element != 0 { // A harmless press may be sent before the last click is heard of.
			cdpgate.Local[lastClick](d.Tab).Store(c)
		}
	})
	onClick := func(kind string, take func(*cdpgate.Tab, *click)) {
		frames.OnReport(g, kind, func(from cdpgate.ElementRef, _ struct{}) {
			if t := from.Session.Tab(); t != nil {
				take(t, cdpgate.Local[lastClick](t).Swap(nil))
			}
		})
	}
	onClick("clicked", func(t *cdpgate.Tab, c *click) {
		if c == nil {
			return
		}
		c.passed.Store(true)
		if act := g.Senders.Current(t); act != nil {
			g.Senders.Begin(act) // Anew, since what a field saved as it lost the focus is not the click's request.
		}
	})
	onClick("changed", func(t *cdpgate.Tab, c *click) {
		if refusal := t.Changed(cdpgate.ChangedUnderPointer).Decision; c != nil {
			c.refusal.Store(&refusal)
		}
	})
}

// answer waits for the page only if the browser answers the release before the click is heard of.
func (c *click) answer(release *cdpgate.Command, frame *cdpgate.Session) {
	release.OnReply(func(m wire.Message, next func(wire.Message)) {
		if c.passed.Load() {
			next(m)
			return
		}
		go func() {
			ctx, cancel := context.WithTimeout(release.Peer().Context(), frames.MaxLinger)
			defer cancel()
			frame.CatchUp(ctx)
			release.AnswerAfter(c.refusal.Load)
			next(m)
		}()
	})
}
