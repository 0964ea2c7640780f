package notice

import (
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const (
	maxQueued = 512             // messages that may wait for the terminal
	maxWait   = 2 * time.Second // for a terminal that takes nothing
)

// An output writes messages in order from a goroutine of its own, which lives while there are any.
type output struct {
	write func(message)
	limit int // of the queue

	mu      sync.Mutex
	queue   []message
	dropped int
	drained chan struct{} // closed when the goroutine ends; nil while there is none
	stalled bool          // a wait has timed out, and nothing was written since
}

// send never blocks.
func (o *output) send(m message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) >= o.limit {
		o.dropped++
		return
	}
	o.queue = append(o.queue, m)
	if o.drained == nil {
		o.drained = make(chan struct{})
		go o.drain()
	}
}

func (o *output) drain() {
	for m, ok := o.next(); ok; m, ok = o.next() {
		o.write(m)
	}
}

func (o *output) next() (message, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stalled = false
	switch {
	case len(o.queue) > 0:
		m := o.queue[0]
		o.queue = o.queue[1:]
		return m, true
	case o.dropped > 0:
		m := newMessage(slog.LevelWarn, fmt.Sprintf("%d messages were dropped while nothing read this output", o.dropped))
		o.dropped = 0
		return m, true
	}
	close(o.drained)
	o.drained = nil
	return message{}, false
}

// wait returns when all is written, or after maxWait. A terminal that is stuck costs that time only once.
func (o *output) wait() {
	o.mu.Lock()
	drained, stalled := o.drained, o.stalled
	o.mu.Unlock()
	if drained == nil || stalled {
		return
	}
	select {
	case <-drained:
	case <-time.After(maxWait):
		o.mu.Lock()
		o.stalled = o.drained == drained
		o.mu.Unlock()
	}
}
