// Package forms reads the state of forms for the report, and tells the arbiter what password fields hold.
package forms

import (
	"context"
	_ "embed"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/marks"
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/pagetext"
	"sallyport/internal/gate/dom"
	"sallyport/internal/guard/pagewatch"
)

// readTimeout is how long a closing page has to tell its forms' last state.
const readTimeout = 500 * time.Millisecond

// Source is the page script.
//
//go:embed forms.js
var Source string

// Reader reads one browser's forms.
type Reader struct {
	gate  *cdpgate.Gate
	pages pagewatch.PageObserver
	text  *pagetext.Reader
}

// touched says whether a peer has acted in a tab.
type touched struct{ atomic.Bool }

type report struct {
	Forms   []dom.FormState `json:"forms"`
	Secrets []string        `json:"secrets"`
}

// Install has pages report their forms after input, and reads them once more before they close.
func Install(g *cdpgate.Gate, pages pagewatch.PageObserver, text *pagetext.Reader) *Reader {
	r := &Reader{g, pages, text}
	g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{Source: Source, Start: "followForms"})
	frames.OnReport(g, "forms", func(_ cdpgate.ElementRef, p report) { pages.FormsRead(p.Forms) })
	frames.OnReport(g, "secrets", func(from cdpgate.ElementRef, p report) { pages.SecretsRead(from.World, p.Secrets) })
	g.Hooks.ActSent.Add(func(t *cdpgate.Tab) { cdpgate.Local[touched](t).Store(true) })
	g.Hooks.Disconnect.Add(func(*cdpgate.Peer) { r.ReadAll() }) // Its contexts may end with it.
	g.Hooks.Slow(marks.Closing)
	g.Hooks.Handle(marks.Closing, func(_ *cdpgate.Command, next func()) {
		r.ReadAll()
		next()
	})
	return r
}

// ReadAll reads the forms of every tab that the agent has acted in, and any text that is due.
func (r *Reader) ReadAll() {
	r.text.CatchUp()
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	var reads sync.WaitGroup
	for _, t := range r.gate.Tabs() {
		if !cdpgate.Local[touched](t).Load() || frames.ShowsDialog(t) {
			continue
		}
		for _, at := range frames.Of(r.gate, t) {
			reads.Go(func() {
				var forms []dom.FormState
				if at.Ask(ctx, &forms, "forms") == nil {
					r.pages.FormsRead(forms)
				}
			})
		}
	}
	reads.Wait()
}
