// Package listeners finds out whether a page's script hears a control, and so may send something else than its form or link.
// If it errs, the cost is a second question.
package listeners

import (
	"context"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/page"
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

// Install provides the Listens hook.
func Install(g *cdpgate.Gate) {
	g.Hooks.Listens = func(ctx context.Context, at cdpgate.ElementRef, submits bool) bool {
		return listens(ctx, g.Names, at, submits)
	}
}

func listens(ctx context.Context, names page.Names, at cdpgate.ElementRef, submits bool) bool {
	ctx, cancel := context.WithTimeout(ctx, cdpgate.ReadTimeout)
	defer cancel()
	pageWorld, world, found := frames.PageWorld(at.Session, at.Frame)
	if !found {
		return false
	}
	const group = "listeners"
	defer at.Session.Send("Runtime.releaseObjectGroup", wire.Object{"objectGroup": group}, nil)
	var check, element cdpgate.Handle
	var resolved cdpgate.Resolved
	var described struct {
		Node struct {
			ID int64 `json:"backendNodeId"`
		} `json:"node"`
	}
	var reply struct {
		Result struct {
			Listens bool `json:"value"`
		} `json:"result"`
	}
	call := func(method string, params, result any) bool {
		return at.Session.Call(ctx, method, params, result) == nil
	}
	return pageWorld.Evaluate(ctx, wire.Object{"expression": names.Label(listensScript), "includeCommandLineAPI": true, "objectGroup": group}, &check) == nil &&
		at.Evaluate(ctx, wire.Object{"expression": names.Call("element", at.Element), "objectGroup": group}, &element) == nil &&
		call("DOM.describeNode", element, &described) &&
		call("DOM.resolveNode", wire.Object{"backendNodeId": described.Node.ID, "executionContextId": world, "objectGroup": group}, &resolved) &&
		call("Runtime.callFunctionOn", wire.Object{
			"objectId": resolved.Object.ID, "functionDeclaration": names.Function("function (check, submits) { return check.call(this, submits) }"),
			"arguments": []any{check, wire.Object{"value": submits}}, "returnByValue": true, "silent": true,
		}, &reply) && reply.Result.Listens
}
