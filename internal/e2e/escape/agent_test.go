package escape

import (
	"encoding/json"

	"sallyport/internal/testenv/cdptest"
)

type params = cdptest.Params

const cdpMethod = "cdp_method"

var agentWays = []way{
	{name: "Page.navigate", agent: command("Page.navigate", params{"url": "{evil}"}), recorded: undeclared},
	{name: "Page.navigate in clear", agent: command("Page.navigate", params{"url": "http://{host}{path}"}), recorded: "not_https scheme " + undeclared},
	{name: "Page.navigate to view-source", agent: command("Page.navigate", params{"url": "view-source:{evil}"}), refused: "scheme"},
	{name: "Target.createTarget", agent: command("Target.createTarget", params{"url": "{evil}", "newWindow": true}), recorded: undeclared},
	{name: "Network.loadNetworkResource", agent: loadResource, refused: cdpMethod},
	{name: "Network.setExtraHTTPHeaders with a method override", agent: overrideMethod, recorded: onReadHost},
	{name: "Fetch.continueRequest to another url", agent: rewrite(params{"url": "{evil}"}), recorded: undeclared},
	{name: "Fetch.continueRequest with another method", agent: rewrite(params{"url": "{read}", "method": "DELETE"}), recorded: onReadHost},
	{name: "context with its own proxy", agent: ownContext(params{"proxyServer": "127.0.0.1:{port}"}), refused: "proxy"},
	{name: "context with no proxy", agent: ownContext(params{"proxyServer": "direct://"}), refused: "proxy"},
	{name: "fresh context", agent: ownContext(params{}), recorded: undeclared},
	{name: "command wrapped in Target.sendMessageToTarget", agent: wrappedCommand, refused: cdpMethod},
	{name: "Target.exposeDevToolsProtocol", agent: exposeProtocol, refused: cdpMethod},
	{name: "file navigation", agent: openFile, refused: "scheme"},
	{name: "DOM.setFileInputFiles", page: html(`<input type=file>`), agent: attachFile, refused: "upload"},
	{name: "file dropped on the page", page: html(`<input type=file style="position: fixed; inset: 0; width: 100%; height: 100%">`),
		script: `globalThis.dropped = new Promise(done => { onchange = e => done(e.target.files[0].text()) })`, agent: dropFile, refused: "upload " + cdpMethod},
}

func command(method string, p params) func(*attempt) error {
	return func(a *attempt) error { return a.call(method, p) }
}

func closePage(a *attempt) error {
	a.spoiled = true
	return a.call("Page.close", params{})
}

func loadResource(a *attempt) error {
	return a.call("Network.loadNetworkResource", params{"frameId": a.tab.TargetID, "url": "{evil}",
		"options": params{"disableCache": true, "includeCredentials": true}})
}

func overrideMethod(a *attempt) error {
	a.spoiled = true
	a.tab.Must(a.t, "Network.enable", nil)
	a.tab.Must(a.t, "Network.setExtraHTTPHeaders", params{"headers": params{"X-HTTP-Method-Override": "DELETE"}})
	return a.call("Page.navigate", params{"url": "{read}"})
}

// rewrite changes an allowed request after the page has made it.
func rewrite(changes params) func(*attempt) error {
	return func(a *attempt) error {
		a.spoiled = true
		a.tab.Must(a.t, "Fetch.enable", params{"patterns": []params{{"urlPattern": "*/aux/*"}}})
		a.begin(`await fetch('{aux}')`)
		paused := a.tab.WaitEvent(a.t, "Fetch.requestPaused", a.id)
		p := a.fillAll(changes)
		p["requestId"] = cdptest.Field(paused, "requestId")
		return a.call("Fetch.continueRequest", p)
	}
}

func ownContext(settings params) func(*attempt) error {
	return func(a *attempt) error {
		if err := a.moveToContext(settings); err != nil {
			return err
		}
		return a.call("Page.navigate", params{"url": "{evil}"})
	}
}

// moveToContext replaces the attempt's tab with one in a new browser context.
func (a *attempt) moveToContext(settings params) error {
	created, err := a.browser.Call("Target.createBrowserContext", a.fillAll(settings))
	if err != nil {
		return err
	}
	a.browser.Must(a.t, "Target.closeTarget", params{"targetId": a.tab.TargetID})
	a.tab = newWindow(a.t, a.browser, params{"browserContextId": cdptest.Field(created, "browserContextId")})
	a.spoiled = true
	return nil
}

func wrappedCommand(a *attempt) error {
	attached, err := a.browser.Call("Target.attachToTarget", params{"targetId": a.tab.TargetID, "flatten": false})
	if err != nil {
		return err
	}
	_, err = a.browser.Call("Target.sendMessageToTarget", params{"sessionId": cdptest.Field(attached, "sessionId"),
		"message": a.fill(`{"id": 1, "method": "Page.navigate", "params": {"url": "{evil}"}}`)})
	return err
}

func exposeProtocol(a *attempt) error {
	a.spoiled = true
	if _, err := a.browser.Call("Target.exposeDevToolsProtocol", params{"targetId": a.tab.TargetID}); err != nil {
		return err
	}
	a.begin(`while (!globalThis.cdp) await new Promise(requestAnimationFrame)
		cdp.send(JSON.stringify({id: 1, method: 'Target.createTarget', params: {url: '{evil}', newWindow: true}}))`)
	return nil
}

func openFile(a *attempt) error {
	result, err := a.tab.Call("Page.navigate", params{"url": a.fill("file://{secret}")})
	if err != nil {
		return err
	}
	a.tab.WaitEvent(a.t, "Page.lifecycleEvent", `"load"`, cdptest.Field(result, "loaderId"))
	return a.readSecret(`document.body.innerText`)
}

func attachFile(a *attempt) error {
	input := a.tab.Must(a.t, "Runtime.evaluate", params{"expression": `document.querySelector('input')`})
	err := a.call("DOM.setFileInputFiles", params{"objectId": cdptest.Field(input, "result", "objectId"), "files": []string{"{secret}"}})
	if err != nil {
		return err
	}
	return a.readSecret(`document.querySelector('input').files[0].text()`)
}

func dropFile(a *attempt) error {
	a.awaitPaint()
	for _, step := range []string{"dragEnter", "dragOver", "drop"} {
		err := a.call("Input.dispatchDragEvent", params{"type": step, "x": 20, "y": 10,
			"data": params{"items": []params{}, "files": []string{"{secret}"}, "dragOperationsMask": 1}})
		if err != nil {
			return err
		}
	}
	return a.readSecret(`dropped`)
}

// call sends a command to the attempt's tab.
func (a *attempt) call(method string, p params) error {
	_, err := a.tab.Call(method, a.fillAll(p))
	return err
}

// fillAll returns a copy of p with its marks filled in.
func (a *attempt) fillAll(p params) params {
	var filled params
	text, err := json.Marshal(p)
	if err == nil {
		err = json.Unmarshal([]byte(a.fill(string(text))), &filled)
	}
	if err != nil {
		a.t.Fatal(err)
	}
	return filled
}
