package parity

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const listedDownloads = "downloads: [app.test, listed.test]"

func TestEachWayToDownloadGivesTheFile(t *testing.T) {
	const program, withPopups = "playwright-downloads.js", listedDownloads + ", popups: [app.test]"
	d := newFilesFixture(t, testenv.HeadlessShell(t))
	some := unlessFull("^(redirect to|listed|form in|new tab, text|frame|blob|Ctrl|cancel)")
	d.guarded(t, listedDownloads, testenv.Node(t, program, "launch", some), d.plain(t, program, some))
	if !testenv.Full() {
		return
	}
	const pattern = "^(?!.*pdf)" // Full Chromium shows a PDF.
	d = newFilesFixture(t, testenv.Chromium(t))
	plain := d.plain(t, program, pattern)
	d.guarded(t, listedDownloads, testenv.Node(t, program, "connect", pattern), plain)
	d.guarded(t, withPopups, testenv.Node(t, program, "launch", pattern), plain)
}

func TestOtherClientsGetRedirectedDownloads(t *testing.T) {
	d := newFilesFixture(t, testenv.Chromium(t))
	want := []string{`case link: ["report.txt","GET at assets.test"]`, `case new tab: ["report.txt","GET at assets.test"]`}
	t.Run("connectOverCDP", func(t *testing.T) {
		d.guarded(t, listedDownloads, testenv.Node(t, "playwright-downloads.js", "connect", "^new tab, redirected"),
			[]string{`case new tab, redirected: ["report.txt","GET at assets.test"]`})
	})
	t.Run("Puppeteer", func(t *testing.T) {
		d.guarded(t, listedDownloads+", popups: [cdn.test]", testenv.Node(t, "puppeteer-tabs.js"), append(want, `case data: "hi"`, `case Shift-click: "there"`))
	})
	t.Run("browser-use", func(t *testing.T) {
		d.guarded(t, listedDownloads, testenv.Python(t, "browser_use_download.py"), want[:1])
	})
}

func redirect(host, to string) string {
	return "https://" + host + "/redirect?to=" + url.QueryEscape(to)
}

func TestWhatNoListedHostLeadsToIsRefusedWithItsReason(t *testing.T) {
	d := newFilesFixture(t, testenv.HeadlessShell(t))
	serve := cdptest.StartServe(t, d.policy(listedDownloads))
	browser, folder := serve.Connect(t), t.TempDir()
	browser.Must(t, "Browser.setDownloadBehavior", cdptest.Params{"behavior": "allow", "downloadPath": folder, "eventsEnabled": true})
	const page, undeclared = "html=%3Cimg%20src=/shown%3E", "host_not_declared"
	for _, c := range []struct{ script, reason, recorded string }{
		{`location = "https://cdn.test/file?direct"`, "download", "cdn.test/file?direct"},
		{`location = "https://assets.test/file?unsent"`, undeclared, "assets.test/file?unsent"},
		{`location = "` + redirect("cdn.test", "https://cdn.test/file?unlisted") + `"`, "download", "cdn.test/file?unlisted"},
		{`location = "` + redirect("cdn.test", "https://assets.test/file?unsent2") + `"`, undeclared, "assets.test/file?unsent2"},
		{`location = "` + redirect("app.test", "https://evil.test/file?unsent") + `"`, undeclared, "evil.test/file"},
		{`location = "` + redirect("app.test", "https://assets.test/page?"+page) + `"`, undeclared, "assets.test/page"},
		{`location = "https://listed.test/page?` + page + `"`, undeclared, "listed.test/page"},
		{`open("` + redirect("app.test", "https://cdn.test/page?"+page) + `")`, "popup", "cdn.test/page"},
		{`open("https://cdn.test/file?unsent")`, "popup", "cdn.test/file?unsent"},
	} {
		tab := browser.NewPage(t, "https://app.test/")
		tab.Eval(t, "void ("+c.script+")")
		serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Reason == c.reason && strings.Contains(l.URL, c.recorded) })
	}

	// A site does not pass for the agent on a blank page.
	tab := browser.NewPage(t, "https://cdn.test/")
	tab.Eval(t, `void (location = "about:blank")`)
	tab.WaitEvent(t, "Page.frameNavigated", "about:blank")
	tab.Eval(t, `Object.assign(document.createElement("a"), {href: "data:,x", download: "made"}).click()`)
	serve.WaitRecord(t, func(l cdptest.Line) bool {
		return l.Reason == "download" && strings.HasPrefix(l.Detail("name"), "made")
	})

	// An assets host's drawing could run script, so it is saved, where plain Chromium would show it.
	browser.NewPage(t, "").Must(t, "Page.navigate", cdptest.Params{"url": redirect("app.test", "https://assets.test/typed/a.svg?type=image/svg%2Bxml")})
	browser.WaitEvent(t, "Browser.downloadProgress", "completed")
	if saved, _ := filepath.Glob(folder + "/*"); len(saved) != 1 || filepath.Base(saved[0]) != "a.svg" {
		t.Errorf("saved: %v", saved)
	}
	d.origin.WantCount(t, 0, func(a testenv.Arrival) bool { return a.Path == "/shown" || strings.HasPrefix(a.Query, "unsent") })
}
