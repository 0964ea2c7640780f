package cdpgate

import (
	"context"
	"sync"
	"time"

	"sallyport/internal/gate/dom"
)

// formsTimeout is how long a closing page has to tell its forms' last state.
const formsTimeout = 500 * time.Millisecond

// readForms reads the forms of every tab that the agent has acted in. The page
// reports them by itself after input, but a client may close it sooner.
func (g *Gate) readForms() {
	g.text.CatchUp()
	var frames []spot
	tabs := g.tabs()
	g.mu.Lock()
	for _, t := range tabs {
		if t.touched && t.dialog == nil {
			frames = append(frames, t.frames()...)
		}
	}
	g.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), formsTimeout)
	defer cancel()
	var reads sync.WaitGroup
	for _, at := range frames {
		reads.Go(func() {
			var forms []dom.FormState
			if g.ask(ctx, at, &forms, "forms") == nil {
				g.config.Pages.FormsRead(forms)
			}
		})
	}
	reads.Wait()
}

// closePage serves the commands that close a page or the browser.
func closePage(cmd *command, p targetInfo) {
	own := cmd.client.gate.tabOf(cmd.session)
	closes := func(t *tab) bool { return cmd.Method == "Browser.close" || t.page.id == p.ID || p.ID == "" && t == own }
	cmd.afterLastWrites(closes, func() {
		cmd.client.gate.readForms()
		cmd.forward()
	})
}
