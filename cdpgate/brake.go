package cdpgate

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// Pause holds back every command of every client of the gates that share it, for as long as anyone holds it.
// Replies and events still reach the clients. Its zero value is off.
type Pause struct {
	mu       sync.Mutex
	holders  map[string]bool
	released chan struct{} // nil while it is off
	since    time.Time     // when it last came on
	held     time.Duration // how long it had been on by then

	loss atomic.Pointer[policy.Decision] // see Loss

	turn  atomic.Pointer[turn] // nil unless a person has taken over
	turns atomic.Int64         // grows at each take-over and each hand-back
}

// Hold puts the brake on in the name of holder. Holding twice is the same as once.
func (b *Pause) Hold(holder string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.released == nil {
		b.holders, b.released, b.since = map[string]bool{}, make(chan struct{}), time.Now()
	}
	b.holders[holder] = true
}

// Release ends holder's hold. The brake comes off with the last.
func (b *Pause) Release(holder string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if delete(b.holders, holder); len(b.holders) == 0 && b.released != nil {
		close(b.released)
		b.released, b.held = nil, b.held+time.Since(b.since)
	}
}

// Holders lists, sorted, who holds the brake.
func (b *Pause) Holders() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.holders))
}

// on returns nil if the brake is off, and else a channel that closes when it comes off.
func (b *Pause) on() <-chan struct{} {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.released
}

// heldSoFar is a clock that runs only while the brake is on.
func (b *Pause) heldSoFar() time.Duration {
	if b == nil {
		return 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.released == nil {
		return b.held
	}
	return b.held + time.Since(b.since)
}

// Await returns when the brake is off, or ctx has ended.
func (b *Pause) Await(ctx context.Context) {
	for released := b.on(); released != nil && ctx.Err() == nil; released = b.on() {
		select {
		case <-released:
		case <-ctx.Done():
		}
	}
}

func (c *client) braked() bool { return !c.person && c.gate.config.Pause.on() != nil }

// awaitRelease returns false if the client leaves first.
func (c *client) awaitRelease() bool {
	for released := c.gate.config.Pause.on(); released != nil && !c.person; released = c.gate.config.Pause.on() {
		select {
		case <-released:
		case <-c.ctx.Done():
			return false
		}
	}
	return c.ctx.Err() == nil
}

// sendAfterRelease is for a command that was already being judged when the brake came on.
func (cmd *command) sendAfterRelease(onReply func(wire.Message)) {
	c, size := cmd.client, int64(len(cmd.Params))
	cmd.noteKept()
	c.queuedBytes.Add(size) // So that newer commands meet the limit.
	c.judged.Add(func() {
		defer c.queuedBytes.Add(-size)
		failure := wire.SessionGone
		for c.awaitRelease() {
			if cmd.stale(cmd.isolated) {
				failure = cmd.staleFailure()
				break
			}
			if cmd.send(onReply) {
				return
			}
		}
		// Its handler has state to undo, as for any error of the browser's.
		if m, err := wire.Peek(wire.Failed(math.MaxInt32, cmd.session.id, failure)); err == nil {
			onReply(m)
		}
	})
}
