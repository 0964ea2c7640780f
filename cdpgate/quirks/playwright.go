package quirks

import (
	"sallyport/cdpgate"
	"sallyport/cdpgate/actions"
	"sallyport/cdpgate/internal/marks"
	"sallyport/cdpgate/wire"
)

const maxActions = 1024 // locator actions that are followed at once

// Marks in Playwright's commands.
const (
	playwrightScript  = `utilityScript.evaluate(`
	playwrightLookup  = `success: !!element` // begins each try of a locator's action
	playwrightResult  = `success: r.success` // reads that look-up's result
	playwrightElement = `(r) => r.element`   // takes its element, which is released when the try ends
)

// hearsExceptions marks a script call whose client hears an exception, and no error.
type hearsExceptions bool

// followPlaywright ends a locator's retries, which stop only for an exception in a script.
// Input from page.mouse or an element handle is not retried, so nothing is expected after it.
func (h *habits) followPlaywright(cmd *cdpgate.Command) (answered bool) {
	switch cmd.Method() {
	case "Runtime.callFunctionOn":
		*cdpgate.Local[hearsExceptions](cmd) = hearsExceptions(marks.Has(cmd, playwrightScript))
		switch {
		case marks.Has(cmd, playwrightResult):
			h.follow(lastArgument(cmd), nil)
		case marks.Has(cmd, playwrightElement):
			h.beginAction(cmd)
		case marks.Has(cmd, playwrightLookup):
			text, found := h.takeRetry(cmd.Tab())
			if found {
				actions.End(cmd.Peer()) // The locator gives up, so another press is the agent's own.
				throw(cmd, text)
			}
			return found
		}
	case "Runtime.releaseObject":
		var released cdpgate.Handle
		if wire.Decode(cmd.Params(), &released) == nil {
			h.mu.Lock()
			delete(h.actions, released.ID)
			h.mu.Unlock()
		}
	}
	return false
}

func lastArgument(cmd *cdpgate.Command) (objectID string) {
	var call struct {
		Arguments []cdpgate.Handle `json:"arguments"`
	}
	if wire.Decode(cmd.Params(), &call) != nil || len(call.Arguments) == 0 {
		return ""
	}
	return call.Arguments[len(call.Arguments)-1].ID
}

func (h *habits) beginAction(cmd *cdpgate.Command) {
	result, t := lastArgument(cmd), cmd.Tab()
	h.mu.Lock()
	_, forAction := h.actions[result] // waitForSelector takes an element too, and keeps it.
	h.mu.Unlock()
	if !forAction {
		return
	}
	cmd.OnReply(func(m wire.Message, relay func(wire.Message)) {
		var reply struct {
			Element cdpgate.Handle `json:"result"`
		}
		if m.Result(&reply) == nil && reply.Element.ID != "" {
			h.follow(reply.Element.ID, t)
		}
		relay(m)
	})
}

func (h *habits) follow(objectID string, t *cdpgate.Tab) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.actions == nil || len(h.actions) == maxActions { // Those of closed pages are never released.
		h.actions = map[string]*cdpgate.Tab{}
	}
	h.actions[objectID] = t
}

func (h *habits) acting(t *cdpgate.Tab) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, in := range h.actions {
		if in == t {
			return true
		}
	}
	return false
}

// throw answers a script call as if the script had thrown.
func throw(cmd *cdpgate.Command, text string) {
	thrown := wire.Object{"type": "string", "value": text}
	cmd.Reply(wire.Object{
		"result":           thrown,
		"exceptionDetails": wire.Object{"exceptionId": 1, "text": "Uncaught", "lineNumber": 0, "columnNumber": 0, "exception": thrown},
	})
}
