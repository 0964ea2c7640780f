package cdpgate

import (
	"context"

	"sallyport/cdpgate/wire"
)

// listensScript is given the console's getEventListeners, which lists the listeners of the world that calls it.
const listensScript = `((listeners) => function (submits) {
	if (this.localName !== "form" && listeners(this).click) return true;
	for (let node = submits && (this.localName === "form" ? this : this.form); node; node = node.parentNode) {
		if (listeners(node).submit) return true;
	}
	return submits && !!listeners(window).submit;
})(getEventListeners)`

// listens reports whether a script of the page hears a control's click, or its form's submission, and so may send something else.
// If it errs, the cost is a second question.
func (g *Gate) listens(ctx context.Context, at spot, submits bool) bool {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	g.mu.Lock()
	page, world, found := ownWorldOf(at)
	g.mu.Unlock()
	if !found {
		return false
	}
	const group = "listeners"
	defer g.link.Send(at.own.id, "Runtime.releaseObjectGroup", wire.Object{"objectGroup": group}, nil)
	var check, element handleOf
	var resolved struct {
		Object handleOf `json:"object"`
	}
	var described struct {
		Node node `json:"node"`
	}
	var reply struct {
		Result struct {
			Listens bool `json:"value"`
		} `json:"result"`
	}
	call := func(method string, params, result any) bool {
		return g.link.Call(ctx, at.own.id, method, params, result) == nil
	}
	return g.evaluate(ctx, page, wire.Object{"expression": g.names.Label(listensScript), "includeCommandLineAPI": true, "objectGroup": group}, &check) == nil &&
		g.evaluate(ctx, at, wire.Object{"expression": g.names.Call("element", at.element), "objectGroup": group}, &element) == nil &&
		call("DOM.describeNode", element, &described) &&
		call("DOM.resolveNode", wire.Object{"backendNodeId": described.Node.ID, "executionContextId": world, "objectGroup": group}, &resolved) &&
		call("Runtime.callFunctionOn", wire.Object{
			"objectId": resolved.Object.ID, "functionDeclaration": g.names.Label("function (check, submits) { return check.call(this, submits) }") + "\n",
			"arguments": []any{check, wire.Object{"value": submits}}, "returnByValue": true, "silent": true,
		}, &reply) && reply.Result.Listens
}
