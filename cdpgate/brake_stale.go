package cdpgate

import (
	"slices"
	"strings"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// A client whose clock runs sends nothing when it gives up on a command. An act that was delivered
// after that would be done twice by its retry, so one that has outwaited its client is refused.

var staleRefusal = refusal(policy.ReasonPaused,
	"The run was paused while this command waited, and your client's clock could not be stopped, so it may have given up.",
	"Nothing was done. Look at the page again before you retry.")

// editingMethods act on a page as input and script do.
var editingMethods = wordSet(`DOM.setAttributeValue DOM.setAttributesAsText DOM.setFileInputFiles DOM.setNodeValue DOM.setOuterHTML
	Autofill.trigger Page.setDocumentContent Runtime.runScript WebMCP.invokeTool`)

// stale is true for an act that has waited out a hold, if its client may have given up on it meanwhile.
// While a script's world is not known, pass true: only one that names an action then counts.
func (cmd *command) stale(isolated bool) bool {
	if cmd.overtaken() {
		return true
	}
	if cmd.client.person || cmd.client.gate.config.Pause.heldSoFar()-cmd.held <= cmd.patience() {
		return false
	}
	acts := strings.HasPrefix(cmd.Method, "Input.") && (cmd.client.Own || !cmd.onlyTypes()) || editingMethods[cmd.Method]
	switch cmd.Method {
	case "Runtime.evaluate", "Runtime.callFunctionOn":
		acts = namesAction(cmd.Params) || !isolated && len(cmd.Params) <= maxHandScript && editsPage.Match(cmd.Params)
	case "Page.handleJavaScriptDialog": // A client that gave up has left it open, so a dismissal may pass.
		var p struct {
			Accept bool `json:"accept"`
		}
		acts = wire.Decode(cmd.Params, &p) != nil || p.Accept
	}
	return acts && !cmd.client.patient()
}

// patience is how long the client is taken to wait for this command.
func (cmd *command) patience() time.Duration {
	c := cmd.client
	known := c.waits()
	switch {
	case c.Own: // Its caller may have left, and its model is told to look again.
		return 0
	case c.habits.kind.Load() == browserUse && cmd.Method != "Input.dispatchMouseEvent":
		known = browserUseWaits
	}
	return c.gate.config.Policy.Commits.HoldFor(known)
}

// onlyTypes is true for input that puts text into a page. Clients wait long for it, Playwright's keyboard
// without end, and a refusal would leave a field half filled.
func (cmd *command) onlyTypes() bool {
	if cmd.Method != "Input.dispatchKeyEvent" {
		return cmd.Method == "Input.insertText" || cmd.Method == "Input.imeSetComposition"
	}
	var p keyParams
	if wire.Decode(cmd.Params, &p) != nil || cmd.presses {
		return false
	}
	edits := p.types() || slices.Contains([]string{"Shift", "Backspace", "Tab"}, p.Key)
	return p.Type == "keyUp" || edits && p.activatingKey() != "Enter" && p.Modifiers&altKey == 0
}

// overtaken is true for input that was aimed at the page as it was before a person had it.
func (cmd *command) overtaken() bool {
	return !cmd.client.person && cmd.turns != cmd.client.gate.config.Pause.turnsSoFar() && strings.HasPrefix(cmd.Method, "Input.")
}

// refuseStale records the refusal. It is not the agent's fault, so limits.retries does not count it.
func (cmd *command) refuseStale() policy.Decision {
	d, loss := staleRefusal, refusedAfterPause
	if cmd.overtaken() {
		d, loss = overtakenRefusal, refusedAfterTakeOver
	}
	g := cmd.client.gate
	g.config.Arbiter.Refuse(cmd.attempt(""), d)
	if !cmd.client.Own {
		g.config.Pause.loss.Store(&loss)
	}
	return d
}

func (cmd *command) staleFailure() *wire.Error {
	return &wire.Error{Code: wire.CodeServer, Message: explain(cmd.refuseStale())}
}
