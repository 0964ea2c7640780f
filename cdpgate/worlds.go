package cdpgate

import (
	"bytes"
	"slices"

	"sallyport/cdpgate/wire"
)

// world is a JavaScript execution context.
type world struct {
	unique   string // unlike the numeric id, this is never reused by another process
	frame    string
	origin   string
	isolated bool
	own      bool // the gate's isolated world
}

// worlds is what Chromium has told one session, by numeric id.
type worlds map[int64]world

type worldEvent struct {
	Created struct {
		ID     int64  `json:"id"`
		Unique string `json:"uniqueId"`
		Name   string `json:"name"`
		Origin string `json:"origin"`
		Aux    struct {
			Frame string `json:"frameId"`
			Type  string `json:"type"`
		} `json:"auxData"`
	} `json:"context"`
	Destroyed       int64  `json:"executionContextId"`
	DestroyedUnique string `json:"executionContextUniqueId"`
}

// trackWorlds follows a Runtime.executionContext* event, and says if it is about the gate's world.
func (g *Gate) trackWorlds(s *session, m wire.Message) (own bool) {
	on(g, m, func(p worldEvent) {
		g.mu.Lock()
		defer g.mu.Unlock()
		switch m.Method {
		case "Runtime.executionContextCreated":
			if s.worlds == nil {
				s.worlds = worlds{}
			}
			own = p.Created.Name == g.names.World
			s.worlds[p.Created.ID] = world{p.Created.Unique, p.Created.Aux.Frame, p.Created.Origin, p.Created.Aux.Type == "isolated", own}
			if s.client == nil && p.Created.Aux.Type == "default" {
				g.noteOrigin(s.page(), p.Created.Origin)
			}
		case "Runtime.executionContextDestroyed":
			if w := s.worlds[p.Destroyed]; w.unique == p.DestroyedUnique {
				own = w.own
				delete(s.worlds, p.Destroyed)
			}
		default:
			s.worlds = nil
		}
	})
	return own
}

// watchedWorlds is what the gate's own session knows of a session's target. The caller holds g.mu.
func (s *session) watchedWorlds() worlds {
	if s.target == nil || s.target.own == nil {
		return nil
	}
	return s.target.own.worlds
}

// world finds a context by what this session was told, else by what the gate's was,
// which may be a moment behind.
func (g *Gate) world(s *session, id int64) (w world, told, found bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if w, told = s.worlds[id]; told {
		return w, true, true
	}
	w, found = s.watchedWorlds()[id]
	return w, false, found
}

// isClientWorld is true for a live context that is not the gate's.
func (g *Gate) isClientWorld(s *session, unique string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, known := range []worlds{s.worlds, s.watchedWorlds()} {
		for _, w := range known {
			if w.unique == unique {
				return !w.own
			}
		}
	}
	return false
}

// targetOfFrame finds the target that shows a frame. The caller holds g.mu.
func (g *Gate) targetOfFrame(frame string) *target {
	if t := g.targets[frame]; t != nil {
		return t
	}
	for _, t := range g.targets {
		if t.own == nil {
			continue
		}
		for _, w := range t.own.worlds {
			if w.frame == frame {
				return t
			}
		}
	}
	return nil
}

func disableRuntime(cmd *command) {
	g := cmd.client.gate
	cmd.forwardThen(func(m wire.Message) {
		g.mu.Lock()
		cmd.session.worlds = nil
		g.mu.Unlock()
		cmd.relay(m)
	})
}

func (g *Gate) namesOwnScript(message []byte) bool {
	return bytes.Contains(message, []byte(g.names.Script))
}

// takeCoverage leaves the gate's scripts out of a coverage report.
func takeCoverage(cmd *command) {
	cmd.forwardThen(func(m wire.Message) {
		var report struct {
			Scripts   []wire.Value `json:"result"`
			Timestamp float64      `json:"timestamp,omitzero"`
		}
		if m.Result(&report) != nil {
			cmd.relay(m)
			return
		}
		report.Scripts = slices.DeleteFunc(report.Scripts, func(s wire.Value) bool { return cmd.client.gate.namesOwnScript(s) })
		cmd.answer(wire.Reply(cmd.ID, cmd.Session, report))
	})
}
