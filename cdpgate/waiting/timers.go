package waiting

import (
	_ "embed"
	"fmt"
	"slices"
	"sync"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/agentscript"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/page"
)

const maxTimed = 64 // frames of one document whose timers can be stopped

//go:embed timers.js
var timersSource string

// timers lets a page's timeouts wait while a write is held, so that the page does not give up on it.
type timers struct {
	names         page.Names
	script, event string
}

// timedFrames is the page's own world in each frame of a tab whose timers can be stopped.
type timedFrames struct {
	telling sync.Mutex // orders what they are told

	mu     sync.Mutex
	frames []cdpgate.ElementRef
}

func installTimers(g *cdpgate.Gate) timers {
	all := timers{names: g.Names, event: page.RandomName()}
	all.script = g.Names.Wrap(timersSource, "waitWithWrites", all.event)
	g.Hooks.ActBegins.Add(func(a cdpgate.Act) {
		if at := a.Control; at.Element != 0 || at.Role == "button" {
			all.wrap(a.Tab, at.Session, at.Frame)
		}
	})
	agentscript.OnAct(g, func(_ *cdpgate.Command, t *cdpgate.Tab) { all.wrap(t, t.Page(), t.ID()) })
	g.Hooks.Document.Add(func(d cdpgate.Document) {
		if d.Tab != nil {
			timed := cdpgate.Local[timedFrames](d.Tab)
			timed.mu.Lock()
			defer timed.mu.Unlock()
			timed.frames = nil
		}
	})
	return all
}

// wrap takes hold of the timers that a frame sets from now on.
func (all timers) wrap(t *cdpgate.Tab, s *cdpgate.Session, frame string) {
	at, _, isNew := frames.PageWorld(s, frame)
	timed := cdpgate.Local[timedFrames](t)
	timed.mu.Lock()
	if isNew = isNew && !slices.Contains(timed.frames, at) && len(timed.frames) < maxTimed; isNew {
		timed.frames = append(timed.frames, at)
	}
	timed.mu.Unlock()
	if isNew {
		at.Run(all.script, nil)
	}
}

// tell says how things stand, and not what changed, so the last word is right whatever came before.
func (all timers) tell(t *cdpgate.Tab) {
	timed := cdpgate.Local[timedFrames](t)
	timed.telling.Lock()
	defer timed.telling.Unlock()
	timed.mu.Lock()
	told := timed.frames
	timed.mu.Unlock()
	expression := all.names.Label(fmt.Sprintf("void dispatchEvent(new CustomEvent(%q, {detail: %t}))", all.event, holdsOf(t).count > 0))
	for _, at := range told {
		at.Run(expression, nil)
	}
}
