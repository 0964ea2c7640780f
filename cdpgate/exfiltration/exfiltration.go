// Package exfiltration shows the exfiltration guard what the agent puts into a browser: the addresses that it opens (open.go),
// the text that it types (text.go), and the requests that follow from its scripts and edits (edits.go, label.go).
package exfiltration

import (
	_ "embed"
	"sync"
	"sync/atomic"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/agentscript"
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/pagetext"
	"sallyport/cdpgate/senders"
	"sallyport/internal/guard/pagewatch"
	"sallyport/policy"
)

//go:embed links.js
var source string

// Watch follows the agent in one browser.
type Watch struct {
	gate    *cdpgate.Gate
	guard   pagewatch.ExfiltrationGuard
	text    *pagetext.Reader
	senders *senders.Tracker

	relays     atomic.Bool // the agent has written with no question, for a host that may pass it on
	scriptLeft atomic.Bool // for new documents

	mu    sync.Mutex // also guards each tab's pageEdits
	links linkSet
}

// Install begins to watch.
func Install(g *cdpgate.Gate, guard pagewatch.ExfiltrationGuard, text *pagetext.Reader, tracker *senders.Tracker) *Watch {
	w := &Watch{gate: g, guard: guard, text: text, senders: tracker, links: linkSet{}}
	g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{Source: source, Start: "offerLinks"})
	g.Hooks.Document.Add(w.onDocument)
	g.Hooks.Open.Add(w.onOpen)
	g.Hooks.PressPassed.Add(w.onPress)
	g.Hooks.Handle(agentscript.Methods, w.onScript)
	g.Hooks.Handle("Autofill.trigger DOM.setAttributeValue DOM.setAttributesAsText DOM.setOuterHTML Runtime.runScript", w.onEdit(false))
	g.Hooks.Handle(`CSS.addRule CSS.setEffectivePropertyValueForNode CSS.setStyleSheetText CSS.setStyleTexts
		DOM.setNodeValue Page.setDocumentContent`, w.onEdit(true))
	g.Hooks.Handle("Page.addScriptToEvaluateOnLoad Page.addScriptToEvaluateOnNewDocument Page.reload", w.onScriptLeft)
	g.Hooks.Handle("Fetch.fulfillRequest", func(_ *cdpgate.Command, next func()) {
		w.expectRequests() // What it supplies may make some.
		next()
	})
	return w
}

// Active is the guard's state once the text that the agent may have read is scanned.
func (w *Watch) Active() bool {
	if !w.guard.GuardActive() {
		w.text.CatchUp()
	}
	return w.guard.GuardActive()
}

// expectRequests is for when something of the agent's making is about to run.
func (w *Watch) expectRequests() {
	if w.guard.GuardActive() {
		w.followRequests()
	}
}

// followRelays is for when the agent writes with no question while the guard is active.
func (w *Watch) followRelays() {
	w.relays.Store(true)
	w.followRequests()
}

func (w *Watch) followRequests() {
	if w.senders.FollowAll(w) {
		w.guard.Scripted(w.senders)
	}
}

// disclose is false if the guard has refused the command.
func (w *Watch) disclose(cmd *cdpgate.Command, d pagewatch.Disclosure) bool {
	decision := w.guard.Disclose(cmd.Peer().Context(), d)
	if decision.Verdict != policy.Allow {
		cmd.RefuseAct(decision)
	}
	return decision.Verdict == policy.Allow
}
