package notice

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	maxStreamed   = 16 << 20 // bytes that may wait for a Stream's reader //limit:audit-stream
	maxStreamWait = 5 * time.Second
)

// A Stream copies the lines of all records to one reader, and drops what that reader is too slow for.
type Stream struct {
	w       io.Writer
	notices *Printer
	wake    chan struct{}
	done    chan struct{}
	torn    bool // a write failed in the middle of a line
	failing bool

	mu      sync.Mutex
	queue   [][]byte
	size    int // bytes in queue
	dropped int // lines that no stream_dropped line has counted yet
	closed  bool
}

// NewStream returns a Stream to w, which tells notices when w fails. Close it after the last run has ended.
func NewStream(w io.Writer, notices *Printer) *Stream {
	s := &Stream{w: w, notices: notices, wake: make(chan struct{}, 1), done: make(chan struct{})}
	go s.writeLoop()
	return s
}

// Send queues a record's line, with "run" put in as its first member and every other byte kept. It never blocks.
func (s *Stream) Send(run string, line []byte) {
	id, _ := json.Marshal(run) // a string always encodes
	labelled := slices.Concat([]byte(`{"run":`), id, []byte(","), line[1:], []byte("\n"))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size+len(labelled) > maxStreamed {
		s.dropped++
		return
	}
	s.queue = append(s.queue, labelled)
	s.size += len(labelled)
	s.wakeWriter()
}

// Close waits a bounded time for the reader to take what is queued, and says how many lines it missed.
func (s *Stream) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.wakeWriter()
	select {
	case <-s.done:
	case <-time.After(maxStreamWait):
	}
	s.mu.Lock()
	missed := s.dropped + len(s.queue)
	s.mu.Unlock()
	if missed > 0 {
		s.notices.Warn("the reader of the audit stream missed %d lines; `sallyport audit show RUN --json` has them", missed)
	}
}

func (s *Stream) wakeWriter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Stream) writeLoop() {
	defer close(s.done)
	for range s.wake {
		s.mu.Lock()
		closed := s.closed
		s.mu.Unlock()
		for s.writeNext() {
		}
		if closed {
			return
		}
	}
}

// writeNext owns up to any drops, then writes the oldest line. It reports whether there was one.
func (s *Stream) writeNext() bool {
	s.mu.Lock()
	dropped, queue := s.dropped, s.queue // only this goroutine takes from either
	s.mu.Unlock()
	if dropped > 0 && s.write(droppedLine(dropped)) {
		s.mu.Lock()
		s.dropped -= dropped
		s.mu.Unlock()
	}
	if len(queue) == 0 {
		return false
	}
	written := s.write(queue[0])

	s.mu.Lock()
	defer s.mu.Unlock()
	s.size -= len(s.queue[0])
	s.queue[0], s.queue = nil, s.queue[1:]
	if !written {
		s.dropped++
	}
	return true
}

func (s *Stream) write(line []byte) bool {
	if s.torn {
		line = slices.Concat([]byte("\n"), line)
	}
	n, err := s.w.Write(line)
	if n > 0 {
		s.torn = line[n-1] != '\n'
	}
	if err != nil && !s.failing {
		s.notices.Warn("cannot write the audit stream: %v; runs go on, and their records are kept as usual", err)
	}
	s.failing = err != nil
	return err == nil
}

func droppedLine(count int) []byte {
	return fmt.Appendf(nil, `{"v":1,"time":%q,"type":"stream_dropped","detail":{"lines":%d}}`+"\n", time.Now().UTC().Format(time.RFC3339Nano), count)
}
