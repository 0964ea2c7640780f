package cdpgate

import (
	"maps"
	"slices"

	"sallyport/cdpgate/wire"
)

// World is a JavaScript execution context.
type World struct {
	Unique   string // unlike the numeric id, this is never reused by another process
	Frame    string
	Origin   string
	Isolated bool
	Own      bool // the gate's isolated world
}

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
func (g *Gate) trackWorlds(e Event) (own bool) {
	On(e, func(p worldEvent) {
		g.mu.Lock()
		defer g.mu.Unlock()
		switch s := e.Session; e.Method {
		case "Runtime.executionContextCreated":
			if s.worlds == nil {
				s.worlds = map[int64]World{}
			}
			own = p.Created.Name == g.Names.World
			s.worlds[p.Created.ID] = World{p.Created.Unique, p.Created.Aux.Frame, p.Created.Origin, p.Created.Aux.Type == "isolated", own}
		case "Runtime.executionContextDestroyed":
			if w := s.worlds[p.Destroyed]; w.Unique == p.DestroyedUnique {
				own = w.Own
				delete(s.worlds, p.Destroyed)
			}
		default:
			s.worlds = nil
		}
	})
	return own
}

// Worlds lists the session's worlds.
func (s *Session) Worlds() []World {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	return slices.Collect(maps.Values(s.worlds))
}

// FindWorld returns one of the session's worlds that matches. match must not call the gate.
func (s *Session) FindWorld(match func(World) bool) (id int64, w World, found bool) {
	if s == nil {
		return 0, World{}, false
	}
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	for id, w := range s.worlds {
		if match(w) {
			return id, w, true
		}
	}
	return 0, World{}, false
}

// world finds a context by what this session was told, else by what the gate's was,
// which may be a moment behind.
func (s *Session) world(id int64) (w World, told, found bool) {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	if w, told = s.worlds[id]; told || s.target == nil || s.target.own == nil {
		return w, told, told
	}
	w, found = s.target.own.worlds[id]
	return w, false, found
}

// isClientWorld is true for a live context that is not the gate's.
func (s *Session) isClientWorld(unique string) bool {
	for _, told := range []*Session{s, s.Own()} {
		if _, w, found := told.FindWorld(func(w World) bool { return w.Unique == unique }); found {
			return !w.Own
		}
	}
	return false
}

// Showing returns the gate's session on the target that shows a frame, or nil.
func (g *Gate) Showing(frame string) *Session {
	if s := g.Watching(frame); s != nil {
		return s
	}
	for _, s := range g.Sessions() {
		if _, _, found := s.FindWorld(func(w World) bool { return w.Frame == frame }); found && s.peer == nil {
			return s
		}
	}
	return nil
}

func disableRuntime(cmd *Command) {
	g := cmd.peer.gate
	cmd.forwardThen(func(m wire.Message) {
		g.mu.Lock()
		cmd.session.worlds = nil
		g.mu.Unlock()
		cmd.relay(m)
	})
}
