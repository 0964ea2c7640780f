package control

import (
	"context"

	"sallyport/internal/answer/liveinput"
)

// PersonSession is a person in one session.
type PersonSession struct {
	Person  Person
	Session any // only compared
}

// Driver says, to one session, who has a run's page. It is empty while the agent has it.
type Driver string

// The drivers.
const (
	You          Driver = "you"
	YouElsewhere Driver = "you_elsewhere" // the same person, in another session
	Another      Driver = "another"
)

// View is the live picture as one session may see it.
type View struct {
	liveinput.Frame
	Driver Driver `json:"driver,omitempty"`
}

// Watch shows the run's live picture until ctx or the run ends. During a take-over only the session that drives
// sees the page. Any other is told so once, and does not learn even when the page changes.
func (g *Registry) Watch(ctx context.Context, id string, at PersonSession, see func(View)) error {
	_, err := g.with(id, func(e *entry) error {
		frames, ended := make(chan liveinput.Frame), make(chan error)
		go func() { ended <- e.Screen.Watch(ctx, func(f liveinput.Frame) { frames <- f }) }()
		var frame liveinput.Frame
		var told Driver
		for fresh := false; ; {
			driver, changed := g.driver(e, at)
			// The frame's own mark counts too, since it may be older or newer than the run's state.
			if shown := driver == You || driver == "" && !frame.Private; shown && (fresh || driver != told) {
				see(View{frame, driver})
			} else if driver != told {
				see(View{Driver: driver})
			}
			told, fresh = driver, false
			select {
			case frame = <-frames:
				fresh = true
			case <-changed:
			case err := <-ended:
				return err
			}
		}
	})
	return err
}

// driver also returns a channel that closes when the answer may have changed.
func (g *Registry) driver(e *entry, at PersonSession) (Driver, <-chan struct{}) {
	changed := g.nextChange()
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case e.state != TakenOver:
		return "", changed
	case e.driver == at:
		return You, changed
	case e.driver.Person == at.Person:
		return YouElsewhere, changed
	}
	return Another, changed
}
