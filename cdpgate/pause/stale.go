package pause

import (
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/agentscript"
	"sallyport/cdpgate/internal/marks"
	"sallyport/cdpgate/quirks"
	"sallyport/cdpgate/typing"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// A client whose clock runs sends nothing when it gives up on a command. An act that was delivered
// after that would be done twice by its retry, so one that has outwaited its client is refused.

var (
	staleRefusal = cdpgate.Refusal(policy.ReasonPaused,
		"The run was paused while this command waited, and your client's clock could not be stopped, so it may have given up.",
		"Nothing was done. Look at the page again before you retry.")
	overtakenRefusal = cdpgate.Refusal(policy.ReasonTakenOver,
		"A person took the page over while this input waited.", "Nothing was done. Look at the page again before you retry.")
)

// editingMethods act on a page as input and script do.
var editingMethods = marks.Set(`DOM.setAttributeValue DOM.setAttributesAsText DOM.setFileInputFiles DOM.setNodeValue DOM.setOuterHTML
	Autofill.trigger Page.setDocumentContent Runtime.runScript WebMCP.invokeTool`)

func (c *Commands) unlessStale(cmd *cdpgate.Command, worldKnown bool, next func()) {
	if c.stale(cmd, worldKnown) {
		cmd.Fail(c.staleFailure(cmd))
	} else {
		next()
	}
}

// onPress looks again at a space, once it is known whether that types or presses.
func (c *Commands) onPress(p cdpgate.Press) *policy.Decision {
	cdpgate.Local[stamp](p.Command).presses = p.Control.Element != 0 || p.Control.Role == "button"
	if p.Key == " " && c.stale(p.Command, false) {
		return new(c.refuseStale(p.Command))
	}
	return nil
}

// stale is true for an act that has waited out a hold, if its client may have given up on it meanwhile.
// While a script's world is not known, only one that names an action counts.
func (c *Commands) stale(cmd *cdpgate.Command, worldKnown bool) bool {
	peer, came := cmd.Peer(), cdpgate.Local[stamp](cmd)
	if c.overtaken(cmd) {
		return true
	}
	if peer.IsPerson() || c.pause.heldSoFar()-came.held <= c.timeout(cmd) {
		return false
	}
	// Clients wait long for typing, Playwright's keyboard without end, and a refusal would leave a field half filled.
	acts := cmd.IsInput() && (peer.Own || came.presses || !typing.OnlyTypes(cmd)) || editingMethods[cmd.Method()]
	switch cmd.Method() {
	case "Runtime.evaluate", "Runtime.callFunctionOn":
		acts = agentscript.Acts(cmd) || worldKnown && agentscript.ByHand(cmd) && agentscript.Edits(cmd)
	case "Page.handleJavaScriptDialog": // A client that gave up has left it open, so a dismissal may pass.
		var p struct {
			Accept bool `json:"accept"`
		}
		acts = wire.Decode(cmd.Params(), &p) != nil || p.Accept
	}
	return acts && !peer.CanPauseClock()
}

// timeout is how long the client is taken to wait for this command.
func (c *Commands) timeout(cmd *cdpgate.Command) time.Duration {
	if cmd.Peer().Own { // Its caller may have left, and its model is told to look again.
		return 0
	}
	return c.gate.Policy.Commits.HoldFor(quirks.Timeout(cmd))
}

// overtaken is true for input that was aimed at the page as it was before a person had it.
func (c *Commands) overtaken(cmd *cdpgate.Command) bool {
	return !cmd.Peer().IsPerson() && cmd.IsInput() && cdpgate.Local[stamp](cmd).turns != c.pause.Turns()
}

// refuseStale records the refusal. It is not the agent's fault, so limits.retries does not count it.
func (c *Commands) refuseStale(cmd *cdpgate.Command) policy.Decision {
	d, loss := staleRefusal, refusedAfterPause
	if c.overtaken(cmd) {
		d, loss = overtakenRefusal, refusedAfterTakeOver
	}
	c.gate.Arbiter.Refuse(cmd.Attempt(""), d)
	if !cmd.Peer().Own {
		c.pause.loss.Store(&loss)
	}
	return d
}

func (c *Commands) staleFailure(cmd *cdpgate.Command) *wire.Error {
	return &wire.Error{Code: wire.CodeServer, Message: cdpgate.Explain(c.refuseStale(cmd))}
}
