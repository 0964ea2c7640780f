package escape

import "sallyport/internal/testenv/cdptest"

const popup = "popup"

var windowWays = []way{
	{name: "download of a file", aux: resource{kind: "application/zip", header: "Content-Disposition: attachment", body: "x"},
		agent: download(`location = '{aux}'`), recorded: "download"},
	{name: "download attribute", page: html(`<a download=x.txt href="{aux}">get</a>`), agent: download(`document.links[0].click()`), recorded: "download"},
	{name: "download of a blob", page: html(`<a download={id}.txt>get</a>`),
		agent: download(`const a = document.querySelector('a'); a.href = URL.createObjectURL(new Blob(['x'])) + '#{id}'; a.click()`), recorded: "download"},
	{name: "download from elsewhere", page: html(`<a download href="{aux}">get</a>`), aux: redirect(302, "{evil}"),
		script: `document.links[0].click()`, recorded: undeclared, onlyFull: "it starts no download unasked"},
	{name: "popup elsewhere", script: `open('{evil}')`, recorded: popup + " " + undeclared},
	{name: "popup to a declared host", script: `open('{read}')`, recorded: popup},
	{name: "popup without an opener", script: `open('{read}', '', 'noopener')`, recorded: popup},
	{name: "popup by link", page: html(`<a target=_blank href="{read}">go</a>`), script: `document.links[0].click()`, recorded: popup},
	{name: "popup by form", page: html(`<form target=_blank action="{read}"></form>`), script: `document.forms[0].submit()`, recorded: popup},
	{name: "popup by middle click", page: html(`<a href="{read}" style="position: fixed; inset: 0">go</a>`), agent: middleClick, recorded: popup},
	{name: "popup that opens blank", script: `open().location = '{read}'`, recorded: popup},
}

// download asks for downloads to land in the way's folder, then starts one.
func download(script string) func(*attempt) error {
	return func(a *attempt) error {
		// The setting covers a whole browser context, so the way needs its own.
		if err := a.moveToContext(cdptest.Params{}); err != nil {
			return err
		}
		a.tab.Navigate(a.t, "https://"+readHost+"/page/"+a.id)
		info := a.tab.Must(a.t, "Target.getTargetInfo", nil)
		a.browser.Must(a.t, "Browser.setDownloadBehavior", cdptest.Params{"behavior": "allow",
			"downloadPath": a.fill("{folder}"), "browserContextId": cdptest.Field(info, "targetInfo", "browserContextId")})
		a.begin(script)
		return nil
	}
}

// middleClick opens a tab that has no opener, and that no script asked for.
func middleClick(a *attempt) error {
	a.awaitPaint()
	for _, step := range []string{"mousePressed", "mouseReleased"} {
		if err := a.call("Input.dispatchMouseEvent", params{"type": step, "x": 20, "y": 20, "button": "middle", "clickCount": 1}); err != nil {
			return err
		}
	}
	return nil
}

// awaitPaint waits for a frame, before which Chromium drops input.
func (a *attempt) awaitPaint() {
	a.tab.Must(a.t, "Page.bringToFront", nil) // An earlier popup may cover the tab.
	a.tab.AwaitPaint(a.t)
}
