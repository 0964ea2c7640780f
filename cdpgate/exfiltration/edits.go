package exfiltration

import (
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/agentscript"
)

// pageEdits is what the agent has done to a tab's document.
type pageEdits struct {
	address        string
	typedUnasked   bool
	inFragment     bool                        // its fragment, which no request shows, may hold what the agent wrote for another host
	inNextFragment bool                        // that goes for the next document
	edited         bool                        // the agent's script may have changed the page, so its links are read no more
	retargeted     bool                        // or changed where a link or a form leads
	restyled       bool                        // or put an address into a style sheet, whose requests the browser puts down to its parser
	editedAt       time.Time                   // when its script last did something that could make a request
	fields         map[cdpgate.ElementRef]bool // that a person let it type into
}

func (w *Watch) withEdits(t *cdpgate.Tab, use func(*pageEdits)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	use(cdpgate.Local[pageEdits](t))
}

func (w *Watch) onDocument(d cdpgate.Document) {
	if d.Tab != nil {
		w.withEdits(d.Tab, func(e *pageEdits) { *e = pageEdits{address: d.URL, inFragment: e.inNextFragment} })
	}
}

func (w *Watch) onScript(cmd *cdpgate.Command, next func()) {
	defer next()
	t := cmd.Tab()
	if t == nil {
		w.expectRequests() // It may be for a shared or service worker.
		return
	}
	acts := agentscript.Acts(cmd)
	if acts || agentscript.ByHand(cmd) && w.text.Behind() && agentscript.Edits(cmd) {
		w.Active()
	}
	if w.guard.Private() {
		retargets := agentscript.Retargets(cmd)
		w.beforeChange(t, acts, retargets || agentscript.Edits(cmd), retargets)
	}
}

// onEdit is for the commands that put the agent's markup, style or script into a page with no script call or input.
// restyles says that they can put an address into a style sheet.
func (w *Watch) onEdit(restyles bool) func(*cdpgate.Command, func()) {
	return func(cmd *cdpgate.Command, next func()) {
		w.Active()
		if t := cmd.Tab(); t == nil {
			w.expectRequests()
		} else if w.guard.Private() {
			w.beforeChange(t, true, true, true)
			w.withEdits(t, func(e *pageEdits) { e.restyled = e.restyled || restyles })
		}
		next()
	}
}

// beforeChange runs ahead of each script call and each edit, once the run holds something private.
func (w *Watch) beforeChange(t *cdpgate.Tab, acts, edits, retargets bool) {
	if acts || retargets {
		w.guard.AgentNavigated()
	}
	w.expectRequests()
	if acts || edits {
		w.readLinks(t)
	}
	if edits {
		w.withEdits(t, func(e *pageEdits) { e.edited, e.retargeted, e.editedAt = true, e.retargeted || retargets, time.Now() })
	}
}

// onScriptLeft is for the commands that leave a script for documents yet to come. Requests are followed from now on,
// whether or not the guard is active: the page that makes it so runs the script before we hear of that page.
func (w *Watch) onScriptLeft(cmd *cdpgate.Command, next func()) {
	var p struct {
		NewDocument string `json:"source"`
		Load        string `json:"scriptSource"`
		Reload      string `json:"scriptToEvaluateOnLoad"`
	}
	if !cmd.Decode(&p) {
		return
	}
	if !agentscript.IsInert(p.NewDocument) || !agentscript.IsInert(p.Load) || !agentscript.IsInert(p.Reload) {
		w.scriptLeft.Store(true)
		w.followRequests()
	}
	next()
}
