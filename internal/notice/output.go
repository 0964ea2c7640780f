package notice

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	maxQueued = 512             // messages that may wait for the terminal
	maxWait   = 2 * time.Second // for a terminal that takes nothing
)

// An output writes messages in order from a goroutine of its own, which lives while there are any.
type output struct {
	w io.Writer

	mu      sync.Mutex
	queue   []string
	dropped int
	drained chan struct{} // closed when the goroutine ends; nil while there is none
	stalled bool          // a wait has timed out, and nothing was written since
}

// send never blocks.
func (o *output) send(message string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) >= maxQueued {
		o.dropped++
		return
	}
	o.queue = append(o.queue, message)
	if o.drained == nil {
		o.drained = make(chan struct{})
		go o.drain()
	}
}

func (o *output) drain() {
	for message, ok := o.next(); ok; message, ok = o.next() {
		_, _ = io.WriteString(o.w, message) // there is nowhere else to report a broken stderr
	}
}

func (o *output) next() (string, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stalled = false
	switch {
	case len(o.queue) > 0:
		message := o.queue[0]
		o.queue = o.queue[1:]
		return message, true
	case o.dropped > 0:
		message := fmt.Sprintf("%s%d messages were dropped while nothing read this output\n", prefix, o.dropped)
		o.dropped = 0
		return message, true
	}
	close(o.drained)
	o.drained = nil
	return "", false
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
