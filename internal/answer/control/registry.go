package control

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"sallyport/internal/gate/approval"
)

// Run is what an operator can reach of a live run.
type Run struct {
	ID, Policy, Mode string
	Caller           string // who started it
	Began            time.Time
	Queue            *approval.Queue
	Answers          StandingAnswers
	Controls         Controls
	Screen           Screen
	BarStarter       bool // Caller may not approve
}

// Controls work one run. by says who asks, for the record. Pause and Resume are called in turn, and Stop at any time.
type Controls interface {
	// Pause holds the agent, even if it returns an error.
	Pause(by string) error
	// Resume leaves the run paused if it returns an error.
	Resume(by string) error
	// Stop returns when nothing more can leave the run's browsers, and they are gone.
	Stop(by string) error
}

// State is what a run is doing.
type State string

// States of a run. The last two are only read from a record.
const (
	Running    State = "running"
	Paused     State = "paused"
	TakenOver  State = "taken_over"
	Stopping   State = "stopping"
	Ended      State = "ended"
	Unfinished State = "unfinished" // it was killed, or its process did not reply
)

// Status is a run at one moment.
type Status struct {
	ID        string    `json:"id"`
	Policy    string    `json:"policy"`
	Mode      string    `json:"mode"`
	Caller    string    `json:"started_by"`
	Began     time.Time `json:"started"`
	State     State     `json:"state"`
	By        string    `json:"by,omitempty"` // who paused it, took it over, or is stopping it
	Questions int       `json:"questions"`    // open ones
	Reason    string    `json:"reason,omitempty"`
}

// Errors of a Registry.
var (
	ErrNoRun  = errors.New("no such run is live")
	ErrPaused = errors.New("nothing can be approved while the run is paused (paused); resume it first, or decline")
)

// Registry holds the live runs of one process, and is the way to operate them, over the socket or from
// within. Answer through it, not a run's Queue, so that a pause is respected. Its zero value is ready.
type Registry struct {
	mu      sync.Mutex
	runs    map[string]*entry
	changed chan struct{}
	endsBy  time.Time // of a drain
	asked   askedIn
}

type entry struct {
	Run
	pausing   sync.Mutex   // orders pauses and resumes
	approving sync.RWMutex // shared by approvals under way, for which a pause waits
	pausedBy  string       // who had paused it before a take-over; guarded by turning

	state  State // this and the rest are guarded by the registry's mu
	by     string
	driver PersonSession // while it is taken over
}

// Add offers a run until remove is called.
func (g *Registry) Add(r Run) (remove func()) {
	g.change(func() {
		if g.runs == nil {
			g.runs = map[string]*entry{}
		}
		g.runs[r.ID] = &entry{Run: r, state: Running}
		r.Queue.EndBy(g.endsBy)
	})
	removed := make(chan struct{})
	go func() {
		for {
			open, changed := r.Queue.Questions()
			g.asked.note(open)
			g.change(func() {})
			select {
			case <-changed:
			case <-removed:
				return
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(removed)
		g.change(func() { delete(g.runs, r.ID) })
	})
}

// EndBy says when the process will end its runs, so that no question promises more time.
func (g *Registry) EndBy(deadline time.Time) {
	g.change(func() { g.endsBy = deadline })
	for _, e := range g.live() {
		e.Queue.EndBy(deadline)
	}
}

// List returns the runs, oldest first, and a channel that closes when a run or its questions may have changed.
func (g *Registry) List() ([]Status, <-chan struct{}) {
	changed := g.nextChange()
	all := []Status{}
	for _, e := range g.live() {
		all = append(all, g.status(e))
	}
	return all, changed
}

// Pause holds a run's agent, and returns when no approval is under way. A paused run stays as it is.
func (g *Registry) Pause(id, by string) (Status, error) {
	return g.with(id, func(e *entry) (err error) {
		e.pausing.Lock()
		defer e.pausing.Unlock()
		if g.state(e) == TakenOver {
			return ErrTakenOver
		}
		if g.changeState(e, Running, Paused, by) {
			err = e.Controls.Pause(by)
		}
		e.approving.Lock()
		defer e.approving.Unlock()
		return err
	})
}

// Resume lets a paused run go on. Any other stays as it is.
func (g *Registry) Resume(id, by string) (Status, error) {
	return g.with(id, func(e *entry) error {
		e.pausing.Lock()
		defer e.pausing.Unlock()
		if g.state(e) != Paused {
			return nil
		}
		// Approvals wait for the new state, as one may follow at once on what the agent does next.
		e.approving.Lock()
		defer e.approving.Unlock()
		if err := e.Controls.Resume(by); err != nil {
			return err
		}
		g.changeState(e, Paused, Running, "")
		return nil
	})
}

// Stop ends a run, and takes it off the list.
func (g *Registry) Stop(id, by string) (Status, error) {
	return g.with(id, func(e *entry) error {
		g.change(func() { e.state, e.by = Stopping, by })
		if err := e.Controls.Stop(by); err != nil {
			return err
		}
		g.change(func() {
			e.state = Ended
			delete(g.runs, id)
		})
		return nil
	})
}

func (g *Registry) with(id string, operation func(*entry) error) (Status, error) {
	g.mu.Lock()
	e := g.runs[id]
	g.mu.Unlock()
	if e == nil {
		return Status{}, ErrNoRun
	}
	err := operation(e)
	return g.status(e), err
}

func (g *Registry) changeState(e *entry, from, to State, by string) (moved bool) {
	g.change(func() {
		if moved = e.state == from; moved {
			e.state, e.by = to, by
		}
	})
	return moved
}

func (g *Registry) change(apply func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if apply(); g.changed != nil {
		close(g.changed)
		g.changed = nil
	}
}

func (g *Registry) nextChange() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.changed == nil {
		g.changed = make(chan struct{})
	}
	return g.changed
}

func (g *Registry) state(e *entry) State {
	g.mu.Lock()
	defer g.mu.Unlock()
	return e.state
}

func (g *Registry) status(e *entry) Status {
	open, _ := e.Queue.Questions()
	g.mu.Lock()
	defer g.mu.Unlock()
	return Status{
		ID: e.ID, Policy: e.Policy, Mode: e.Mode, Caller: e.Caller, Began: e.Began.UTC(),
		State: e.state, By: e.by, Questions: len(open),
	}
}

func (g *Registry) live() []*entry {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.SortedFunc(maps.Values(g.runs), func(x, y *entry) int { return cmp.Compare(x.ID, y.ID) })
}
