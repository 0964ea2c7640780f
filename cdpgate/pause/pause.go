// Package pause holds back the commands of every client of a run, for an operator or for a person who has taken over.
// Replies and events still reach the clients.
package pause

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/policy"
)

const byPerson = "take-over" // a holder

// Pause is shared by the gates of one run, and is on for as long as anyone holds it. Its zero value is off.
type Pause struct {
	mu       sync.Mutex
	holders  map[string]bool
	released chan struct{} // nil while it is off
	since    time.Time     // when it last came on
	held     time.Duration // how long it had been on by then

	loss atomic.Pointer[policy.Decision] // see Loss

	turn  atomic.Pointer[Turn] // nil unless a person has taken over
	turns atomic.Int64
}

// Hold puts the pause on in the name of holder. Holding twice is the same as once.
func (p *Pause) Hold(holder string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.released == nil {
		p.holders, p.released, p.since = map[string]bool{}, make(chan struct{}), time.Now()
	}
	p.holders[holder] = true
}

// Release ends holder's hold. The pause ends with the last.
func (p *Pause) Release(holder string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.holders, holder); len(p.holders) == 0 && p.released != nil {
		close(p.released)
		p.released, p.held = nil, p.held+time.Since(p.since)
	}
}

// on returns nil if the pause is off, and else a channel that closes when it ends.
func (p *Pause) on() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.released
}

// heldSoFar is a clock that runs only while the pause is on.
func (p *Pause) heldSoFar() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.released == nil {
		return p.held
	}
	return p.held + time.Since(p.since)
}

// Await returns when the pause is off, or ctx has ended.
func (p *Pause) Await(ctx context.Context) {
	for released := p.on(); released != nil && ctx.Err() == nil; released = p.on() {
		select {
		case <-released:
		case <-ctx.Done():
		}
	}
}

// Turn is one take-over.
type Turn struct {
	cdpgate.Locals
	ctx context.Context
	end func()
}

// Context ends with the hand-back.
func (t *Turn) Context() context.Context { return t.ctx }

// BeginTurn holds the pause for a person, whose own input it lets through.
func (p *Pause) BeginTurn() {
	p.Hold(byPerson)
	t := &Turn{}
	t.ctx, t.end = context.WithCancel(context.Background())
	p.turns.Add(1)
	p.turn.Store(t)
}

// EndTurn undoes BeginTurn.
func (p *Pause) EndTurn(t *Turn) {
	p.turns.Add(1)
	p.turn.Store(nil)
	t.end()
	p.Release(byPerson)
}

// Turn is nil unless a person has taken over.
func (p *Pause) Turn() *Turn { return p.turn.Load() }

// TakenOver is true while a person works the page.
func (p *Pause) TakenOver() bool { return p.Turn() != nil }

// Turns grows at each take-over and each hand-back.
func (p *Pause) Turns() int64 { return p.turns.Load() }

// AwaitHandBack returns once no person has the page, or ctx has ended.
func (p *Pause) AwaitHandBack(ctx context.Context) error {
	for t := p.Turn(); t != nil && ctx.Err() == nil; t = p.Turn() {
		select {
		case <-t.ctx.Done():
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
