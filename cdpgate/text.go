package cdpgate

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/wire"
)

const (
	textSettles    = 500 * time.Millisecond // from a frame's first change until it is read
	catchUpTimeout = time.Second
	maxQueuedText  = 8 << 20 // bytes that wait to be scanned
)

// reader brings the text of every frame to the scanner. It implements scene.Reader.
type reader struct {
	gate  *Gate
	scans wire.Lane

	mu     sync.Mutex
	due    map[spot]*time.Timer // frames with text that has not been read
	queued int
	late   bool // a wait for the scans ran out, and they have not caught up since
	warned bool
}

// onDue runs on the link's goroutine, as does onText.
func (r *reader) onDue(at spot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if timer := r.due[at]; timer != nil {
		timer.Stop()
	}
	r.due[at] = time.AfterFunc(textSettles, func() { r.request(at, false) })
}

func (r *reader) onText(at spot, report page.Report) {
	r.forget(at)
	size := len(report.Passages)
	r.mu.Lock()
	fits := r.queued+size <= maxQueuedText
	warn := (report.Cut || !fits) && !r.warned
	if r.warned = r.warned || warn; fits {
		r.queued += size
	}
	r.mu.Unlock()
	if warn {
		r.gate.config.Arbiter.Note(Attempt{What: "scan", Page: report.Page}, "There was too much text to scan all of it for planted instructions.")
	}
	if !fits {
		return
	}
	r.scans.Add(func() {
		r.gate.config.Scanner.Offered(report.Page, report.Passages)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.queued -= size
		r.late = r.late && r.queued > 0
	})
}

func (r *reader) forget(at spot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if timer := r.due[at]; timer != nil {
		timer.Stop()
		delete(r.due, at)
	}
}

// request has a frame report its text, which it does before it answers.
func (r *reader) request(at spot, hurried bool) <-chan struct{} {
	answered := make(chan struct{})
	params := wire.Object{"expression": r.gate.names.Call("readText", hurried), "uniqueContextId": at.world, "returnByValue": true, "silent": true}
	r.gate.link.Send(at.own.id, "Runtime.evaluate", params, func(m wire.Message) {
		if m.Failure() != nil { // The document is gone.
			r.forget(at)
		}
		close(answered)
	})
	return answered
}

// CatchUp costs nothing unless text is due. It must not run on the link's goroutine.
func (r *reader) CatchUp() {
	r.mu.Lock()
	frames, idle := slices.Collect(maps.Keys(r.due)), r.queued == 0 || r.late
	r.mu.Unlock()
	if frames = slices.DeleteFunc(frames, r.inDialog); len(frames) == 0 && idle {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), catchUpTimeout)
	defer cancel()
	answers := make([]<-chan struct{}, len(frames))
	for i, at := range frames {
		answers[i] = r.request(at, true)
	}
	for i, answered := range answers {
		select {
		case <-answered:
		case <-ctx.Done():
			r.forget(frames[i]) // It reports when it can, and nobody waits for it again.
		}
	}
	scanned := make(chan struct{})
	r.scans.Add(func() { close(scanned) })
	select {
	case <-scanned:
	case <-ctx.Done():
		r.mu.Lock()
		defer r.mu.Unlock()
		r.late = r.queued > 0
	}
}

// inDialog is true for a frame that cannot answer until its tab's dialog closes.
func (r *reader) inDialog(at spot) bool {
	t := r.gate.tabOf(at.own)
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	return t != nil && t.dialog != nil
}

func (r *reader) Ended() bool { return closed(r.gate.Done()) }

// armed is the breaker's state once the text that the agent may have read is scanned.
func (g *Gate) armed() bool {
	if !g.config.Exfiltration.GuardActive() {
		g.text.CatchUp()
	}
	return g.config.Exfiltration.GuardActive()
}
