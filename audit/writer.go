package audit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"sallyport/audit/internal/format"
)

const (
	flushInterval = 200 * time.Millisecond //limit:record-flush
	earlyFlush    = 256 << 10              // bytes waiting that start a flush before the interval is up
	maxWaiting    = 8 << 20                // bytes that may wait for the disk //limit:record-queue
)

var (
	errClosed     = errors.New("the audit record is closed")
	errBufferFull = errors.New("the audit record's buffer is full, since the disk is full, failing or too slow")
)

// An Encoder turns any event into one line's JSON object. This package has none of its own, so no record
// can be written without the one that removes secrets, [sallyport/audit/encode.Event].
type Encoder func(Event) []byte

// A Writer appends to one run's record. It is safe for concurrent use.
//
// A line is chained in memory, waits in a buffer, and leaves the buffer only when it and a head that
// covers it are on disk. So a failure of the disk delays lines and never forks the chain.
type Writer struct {
	encode  Encoder
	wake    chan struct{}
	stop    chan struct{}
	stopped chan struct{}

	diskMu sync.Mutex // held across fsync; taken before mu
	store  *store

	mu      sync.Mutex // never held across I/O
	waiting []byte
	tip     format.Head // describes the last line chained
	lost    int         // events turned away and not yet reported in a "lost" line
	failure error       // of the last flush
	closed  bool
	tee     func(line []byte)
}

// Create starts the record runs/RUN/audit.jsonl in stateDir. It fails if the run already has one.
func Create(stateDir, run string, encode Encoder) (*Writer, error) {
	if err := format.CheckRunID(run); err != nil {
		return nil, err
	}
	store, err := createStore(stateDir, run)
	if err != nil {
		return nil, fmt.Errorf("create the audit record: %w", err)
	}
	w := &Writer{
		wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{}),
		encode: encode, store: store, tip: store.signed,
	}
	go w.flushRegularly()
	return w, nil
}

// Tee passes each later line to see as soon as it is chained, in order and without its newline. That is
// before the line is on disk. see must not block, call w, or keep or change the line.
func (w *Writer) Tee(see func(line []byte)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tee = see
}

// Record adds e without waiting for the disk, and returns its line number. The line and the head are on
// disk within a second. While the disk is failing it returns an error: with a line number if the line is
// kept for another try, and with 0 if the buffer is full, in which case a later "lost" line counts it.
func (w *Writer) Record(e Event) (seq uint64, err error) {
	body := w.encode(e)
	w.mu.Lock()
	defer w.mu.Unlock()
	if seq, err = w.admit(body); err != nil {
		return 0, err
	}
	if len(w.waiting) >= earlyFlush && w.failure == nil {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
	return seq, w.failure
}

// Commit adds e and returns once the line and a head that covers it are on disk. After an error the
// caller must not do what e describes; should the line reach the disk later, a "commit_failed" line names it.
func (w *Writer) Commit(e Event) (seq uint64, err error) {
	return w.CommitThen(e, func() {})
}

// CommitThen is Commit that calls chained before it waits for the disk. Lines that follow from then on may share that wait.
func (w *Writer) CommitThen(e Event, chained func()) (seq uint64, err error) {
	if seq, err = w.Record(e); seq == 0 {
		return 0, err
	}
	chained()
	w.diskMu.Lock()
	defer w.diskMu.Unlock()
	if w.store.signed.Seq >= seq { // another caller's flush took this line along
		return seq, nil
	}
	if err := w.flush(); err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		if !w.tip.Closed {
			w.chain(w.encode(Event{Type: "commit_failed", Message: err.Error(), Detail: map[string]any{"seq": seq}}))
		}
		return 0, err
	}
	return seq, nil
}

// Close stores what is waiting and signs the record as ended. An error means that lines may be missing.
// Later calls do nothing.
func (w *Writer) Close() error {
	w.mu.Lock()
	again := w.closed
	w.closed = true
	w.mu.Unlock()
	if again {
		<-w.stopped
		return nil
	}
	defer close(w.stopped)
	w.stop <- struct{}{}

	w.diskMu.Lock()
	defer w.diskMu.Unlock()
	w.mu.Lock()
	w.reportLost()
	w.tip.Closed = true
	last := w.tip.Seq
	w.mu.Unlock()
	err := w.flush()
	if err != nil {
		err = fmt.Errorf("%w; its last %d lines may be missing", err, last-w.store.signed.Seq)
	}
	return errors.Join(err, w.store.file.Close())
}

// admit chains a caller's line if there is room for it. The caller holds mu.
func (w *Writer) admit(body []byte) (uint64, error) {
	if w.closed {
		return 0, errClosed
	}
	if len(body) > format.MaxBody || bytes.IndexByte(body, '\n') >= 0 {
		return 0, errors.New("the event does not fit one line of the audit record")
	}
	if len(w.waiting)+len(body) > maxWaiting {
		w.lost++
		return 0, errBufferFull
	}
	w.chain(body)
	return w.tip.Seq, nil
}

// chain appends a line to the buffer. The caller holds mu.
func (w *Writer) chain(body []byte) {
	start := len(w.waiting)
	w.tip.Seq++
	w.waiting = format.AppendLine(w.waiting, w.tip.Seq, time.Now(), w.tip.Hash, body)
	w.tip.Hash = format.HashLine(w.waiting[start:])
	if w.tee != nil {
		w.tee(slices.Clip(w.waiting[start:]))
	}
	w.waiting = append(w.waiting, '\n')
}

// reportLost counts, in a line, the events that admit turned away. The caller holds mu.
func (w *Writer) reportLost() {
	if w.lost > 0 {
		w.chain(w.encode(Event{Type: format.TypeLost, Message: errBufferFull.Error(), Detail: map[string]any{"events": w.lost}}))
		w.lost = 0
	}
}

// flush stores every line chained so far. The caller holds diskMu.
func (w *Writer) flush() error {
	w.mu.Lock()
	lines, tip := w.waiting, w.tip // later lines go past len(lines), so these bytes stay as they are
	if len(lines) == 0 {
		w.waiting = nil // gives a burst's memory back
	}
	w.mu.Unlock()
	if len(lines) == 0 && tip.Closed == w.store.signed.Closed {
		return nil
	}
	err := w.store.save(lines, tip)

	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.failure = fmt.Errorf("store the audit record: %w", err)
		return w.failure
	}
	w.failure = nil
	w.waiting = slices.Delete(w.waiting, 0, len(lines))
	w.reportLost()
	return nil
}

func (w *Writer) flushRegularly() {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for {
		select {
		case <-w.stop:
			return
		case <-ticker.C:
		case <-w.wake:
		}
		w.diskMu.Lock()
		_ = w.flush() // kept in w.failure, for Record to report
		w.diskMu.Unlock()
	}
}
