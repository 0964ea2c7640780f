package wire

import (
	"bytes"
	"sync"
	"time"

	"sallyport/cdpgate/frame"
)

// outboxBytes is how much may wait for one client, besides the message that crosses the mark.
const outboxBytes = 8 << 20

const batchBytes = 64 << 10

// Outbox queues messages for one client. When it is full, Put waits, which stops the reading
// of the browser's pipe: the backlog then stays in the browser, not in our memory.
type Outbox struct {
	// Direct, if set, lets Put write a small reply itself, which saves waking another thread.
	Direct frame.Prompt

	conn  frame.Conn
	stall time.Duration

	mu      sync.Mutex
	changed sync.Cond
	queue   [][]byte
	bytes   int // queued or being written
	ending  bool
	stalled bool
}

// NewOutbox makes an outbox that drops its client after it has been full for stall.
func NewOutbox(conn frame.Conn, stall time.Duration) *Outbox {
	o := &Outbox{conn: conn, stall: stall}
	o.changed.L = &o.mu
	return o
}

// Put queues a message, or discards it if the client is gone.
func (o *Outbox) Put(message []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// Events come in bursts, which Run joins into one write.
	if o.bytes == 0 && !o.ending && bytes.HasPrefix(message, idPrefix) && o.Direct != nil && o.Direct.HasRoom(len(message)) {
		timer := time.AfterFunc(o.stall, func() { _ = o.conn.Close() }) // The client may hold our end too, and fill it.
		if err, late := o.conn.Write(message), !timer.Stop(); err != nil || late {
			o.ending, o.stalled = true, late
			o.changed.Broadcast()
		}
		return
	}
	if o.bytes > outboxBytes {
		timer := time.AfterFunc(o.stall, o.drop)
		for o.bytes > outboxBytes && !o.ending {
			o.changed.Wait()
		}
		timer.Stop()
	}
	if !o.ending {
		o.queue = append(o.queue, message)
		o.bytes += len(message)
		o.changed.Broadcast()
	}
}

// End lets Run return once the queue is written.
func (o *Outbox) End() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ending = true
	o.changed.Broadcast()
}

// Run writes until End or a failure, closes the connection, and reports whether the client stalled.
func (o *Outbox) Run() (stalled bool) {
	for written := 0; ; {
		var batch [][]byte
		if batch, written = o.next(written); batch == nil || o.conn.Write(batch...) != nil {
			break
		}
	}
	o.End()
	_ = o.conn.Close()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = nil
	return o.stalled
}

// next takes the next batch, once the last one's bytes are written.
func (o *Outbox) next(written int) (batch [][]byte, size int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.bytes -= written
	o.changed.Broadcast()
	for len(o.queue) == 0 {
		if o.ending {
			return nil, 0
		}
		o.changed.Wait()
	}
	for len(o.queue) > 0 && size < batchBytes {
		batch, size = append(batch, o.queue[0]), size+len(o.queue[0])
		o.queue[0], o.queue = nil, o.queue[1:]
	}
	return batch, size
}

func (o *Outbox) drop() {
	o.mu.Lock()
	o.stalled = true
	o.mu.Unlock()
	o.End()
	_ = o.conn.Close()
}
