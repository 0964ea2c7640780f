// Package pagetext brings the text of every frame to the scanner that looks for injected instructions.
package pagetext

import (
	"context"
	_ "embed"
	"maps"
	"slices"
	"sync"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/wire"
	"sallyport/internal/guard/pagewatch"
)

const (
	textSettles    = 500 * time.Millisecond // from a frame's first change until it is read
	catchUpTimeout = time.Second            //limit:scan-wait
	maxQueuedText  = 8 << 20                // bytes that wait to be scanned //limit:scan-queue
)

//go:embed passages.js
var source string

// Reader reads one browser's pages.
type Reader struct {
	gate    *cdpgate.Gate
	scanner pagewatch.Scanner
	scans   wire.Lane

	mu     sync.Mutex
	due    map[cdpgate.ElementRef]*time.Timer // frames with text that has not been read
	queued int
	late   bool // a wait for the scans ran out, and they have not caught up since
	warned bool
}

type textReport struct {
	Page     string     `json:"page"`
	Passages wire.Value `json:"passages"` // decoded later, off the link's goroutine
	Cut      bool       `json:"cut"`
}

// Install has every frame report its text.
func Install(g *cdpgate.Gate, scanner pagewatch.Scanner) *Reader {
	r := &Reader{gate: g, scanner: scanner, due: map[cdpgate.ElementRef]*time.Timer{}}
	g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{Source: source, Start: "followText"})
	frames.OnReport(g, "text_due", r.onDue)
	frames.OnReport(g, "text", r.onText)
	scanner.Reading(r)
	return r
}

func (r *Reader) onDue(at cdpgate.ElementRef, _ struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if timer := r.due[at]; timer != nil {
		timer.Stop()
	}
	r.due[at] = time.AfterFunc(textSettles, func() { r.request(at, false) })
}

func (r *Reader) onText(at cdpgate.ElementRef, report textReport) {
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
		r.gate.Arbiter.Note(cdpgate.Attempt{What: "scan", Page: report.Page}, "There was too much text to scan all of it for planted instructions.")
	}
	if !fits {
		return
	}
	r.scans.Add(func() {
		r.scanner.Offered(report.Page, report.Passages)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.queued -= size
		r.late = r.late && r.queued > 0
	})
}

func (r *Reader) forget(at cdpgate.ElementRef) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if timer := r.due[at]; timer != nil {
		timer.Stop()
		delete(r.due, at)
	}
}

// request has a frame report its text, which it does before it answers.
func (r *Reader) request(at cdpgate.ElementRef, hurried bool) <-chan struct{} {
	answered := make(chan struct{})
	at.Run(r.gate.Names.Call("readText", hurried), func(m wire.Message) {
		if m.Failure() != nil { // The document is gone.
			r.forget(at)
		}
		close(answered)
	})
	return answered
}

// Behind is true if some text is yet to be read or scanned.
func (r *Reader) Behind() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.due) > 0 || r.queued > 0
}

// CatchUp waits a bounded moment until all that the pages show has been scanned.
// It costs nothing unless text is due, and must not run on the link's goroutine.
func (r *Reader) CatchUp() {
	r.mu.Lock()
	due, idle := slices.Collect(maps.Keys(r.due)), r.queued == 0 || r.late
	r.mu.Unlock()
	due = slices.DeleteFunc(due, func(at cdpgate.ElementRef) bool { return frames.ShowsDialog(at.Session.Tab()) })
	if len(due) == 0 && idle {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), catchUpTimeout)
	defer cancel()
	answers := make([]<-chan struct{}, len(due))
	for i, at := range due {
		answers[i] = r.request(at, true)
	}
	for i, answered := range answers {
		select {
		case <-answered:
		case <-ctx.Done():
			r.forget(due[i]) // It reports when it can, and nobody waits for it again.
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

// Ended is true once the browser has gone.
func (r *Reader) Ended() bool { return frames.IsClosed(r.gate.Done()) }
