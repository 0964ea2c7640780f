package exfiltration

import (
	"slices"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/senders"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/pagewatch"
)

// editsOf returns a copy, in which the map of fields must not be used.
func (w *Watch) editsOf(t *cdpgate.Tab) (edits pageEdits) {
	w.withEdits(t, func(e *pageEdits) { edits = *e })
	return edits
}

// leaves is what sends the browser on: a redirect's address, or the page which a navigation replaces or was opened by.
func (w *Watch) leaves(r senders.Request) pageEdits {
	switch {
	case r.Redirect != nil:
		return pageEdits{address: r.Redirect.URL}
	case r.Tab == nil || r.Type != "Document" || r.Frame != r.Tab.ID():
		return pageEdits{}
	}
	own := w.editsOf(r.Tab)
	if opener := w.gate.Watching(r.Tab.Page().Info().Opener); opener != nil && opener.Parent() == nil && opener.Tab() != nil && !cdpgate.IsWeb(own.address) {
		return w.editsOf(opener.Tab())
	}
	return own
}

// Label decides whether a request is the agent's.
func (w *Watch) Label(r senders.Request) pagewatch.Cause {
	from := w.leaves(r)
	unasked := from.address != "" && !w.guard.Crosses(from.address)
	hidden := len(r.Request.Fragment) > 1 && w.guard.Crosses(r.Request.URL)
	c := pagewatch.Cause{Known: true, Agent: r.ByAgent}
	if t := r.Tab; t != nil {
		navigation, supplied := r.Type == "Document", t.Supplied()
		w.withEdits(t, func(e *pageEdits) {
			// The browser names no script for much of what one sets off: an image, a form, a click on a link that it made.
			unexplained := !r.ByPage && (r.Initiator.Type != "parser" || e.restyled) &&
				(time.Since(e.editedAt) < pagestate.ActWindow || navigation && (e.retargeted || e.edited && len(e.fields) == 0))
			unknown := r.MayHaveBody() || !w.links[linkKey(r.Request.URL)]
			relayed := w.relays.Load() && navigation && (unasked || e.typedUnasked && r.Redirect == nil)
			c.Tab, c.Agent, c.Relayed = t, (r.ByAgent || unexplained || e.inFragment || from.inFragment || supplied) && unknown, relayed && unknown
			if navigation && r.Frame == t.ID() {
				e.inNextFragment = hidden && (relayed || r.ByAgent || from.inFragment || e.inNextFragment && r.Redirect != nil) &&
					!w.links[linkKey(r.Request.URL+r.Request.Fragment)]
			}
		})
	}
	// A redirect follows a request that was asked about, unless its host needed no question.
	c.Agent = c.Agent && (r.Redirect == nil || unasked)
	return c
}

// ScriptIsAbout is true while a script of the agent's runs, which keeps the browser
// from mentioning its requests, or has just run, or while a document of its making shows.
func (w *Watch) ScriptIsAbout() bool {
	return slices.ContainsFunc(w.gate.Tabs(), func(t *cdpgate.Tab) bool {
		supplied, suppliedNext := w.gate.Supplied(t.ID())
		_, _, running := t.Handling()
		e := w.editsOf(t)
		return supplied || suppliedNext || running || e.inFragment || time.Since(e.editedAt) < pagestate.ActWindow
	})
}

// ScriptWasLeft is true once the agent has left a script for new documents.
func (w *Watch) ScriptWasLeft() bool { return w.scriptLeft.Load() }
