package cdpgate

import (
	"maps"

	"sallyport/cdpgate/wire"
)

const maxTimed = 64 // frames of one document whose timers can be stopped

// ownWorldOf finds the page's own world in a frame. The caller holds g.mu.
func ownWorldOf(at spot) (_ spot, id int64, found bool) {
	for id, w := range at.own.worlds {
		if w.frame == at.frame && !w.isolated {
			return spot{own: at.own, frame: at.frame, world: w.unique}, id, true
		}
	}
	return spot{}, 0, false
}

// wrapTimers lets the timers that a frame sets from now on wait while a write is held, so that the page does not give up on it.
func (t *tab) wrapTimers(frame spot) {
	g := t.gate
	g.mu.Lock()
	at, _, found := ownWorldOf(frame)
	if found = found && !t.timed[at] && len(t.timed) < maxTimed; found {
		t.timed[at] = true
	}
	g.mu.Unlock()
	if found {
		g.runIn(at, g.scripts.timers)
	}
}

// tellTimers says how things stand, and not what changed, so the last word is right whatever came before.
func (t *tab) tellTimers() {
	g := t.gate
	t.telling.Lock()
	defer t.telling.Unlock()
	g.mu.Lock()
	held, frames := t.holds.count > 0, maps.Clone(t.timed)
	g.mu.Unlock()
	for at := range frames {
		g.runIn(at, g.names.StopTimers(held))
	}
}

func (g *Gate) runIn(at spot, expression string) {
	g.link.Send(at.own.id, "Runtime.evaluate", wire.Object{"expression": expression, "uniqueContextId": at.world, "silent": true, "returnByValue": true}, nil)
}
