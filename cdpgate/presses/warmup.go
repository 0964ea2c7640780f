package presses

import (
	_ "embed"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/page"
)

//go:embed warmup.js
var warmUpSource string

// warmUpAfter a page's load, the agent is likely to be thinking.
const warmUpAfter = 400 * time.Millisecond

// warmUp takes some milliseconds off the first press in each page.
func warmUp(g *cdpgate.Gate) {
	g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{Source: warmUpSource, Start: "offerWarmUp"})
	g.Hooks.Event.Add(func(e cdpgate.Event) {
		s := e.Session
		if e.Method != "Page.loadEventFired" || s.Parent() != nil || !cdpgate.IsWeb(s.Info().URL) {
			return
		}
		top := s.Info().ID
		if _, w, found := s.FindWorld(func(w cdpgate.World) bool { return w.Own && w.Frame == top }); found {
			loaded := cdpgate.ElementRef{Session: s, Frame: top, World: w.Unique}
			time.AfterFunc(warmUpAfter, func() {
				if loaded.Shown() {
					loaded.Tell("warmUp")
				}
			})
		}
	})
}
