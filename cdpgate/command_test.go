package cdpgate_test

import (
	"fmt"
	"strings"
	"testing"

	"sallyport/cdpgate"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/policy"
)

func TestCommandsThatGoAroundTheGateAreRefused(t *testing.T) {
	r := newRig(t, testenv.HeadlessShell(t), "")
	page := r.NewPage(t, "https://app.test/")
	for _, c := range []struct {
		on     *cdptest.Session
		method string
		params params
		reason string
	}{
		{page, "Page.futureMethod", nil, "cdp_method"},
		{page, "page.navigate", params{"url": "https://app.test/no"}, "cdp_method"},
		{page, "Network.loadNetworkResource", params{"frameId": page.TargetID, "url": "https://app.test/no", "options": params{"disableCache": true, "includeCredentials": true}}, "cdp_method"},
		{&r.Session, "Extensions.loadUnpacked", params{"path": "/tmp"}, "cdp_method"},
		{&r.Session, "Target.exposeDevToolsProtocol", params{"targetId": page.TargetID}, "cdp_method"},
		{&r.Session, "Target.sendMessageToTarget", params{"targetId": page.TargetID, "message": "{}"}, "cdp_method"},
		{&r.Session, "Target.attachToTarget", params{"targetId": page.TargetID}, "cdp_method"},
		{&r.Session, "Target.setAutoAttach", params{"autoAttach": true, "waitForDebuggerOnStart": false}, "cdp_method"},
		{&r.Session, "Target.createBrowserContext", params{"proxyServer": "direct://"}, "proxy"},
		{&r.Session, "Target.createTarget", params{"url": "file:///etc/passwd"}, "scheme"},
		{page, "Page.navigate", params{"url": " FILE:///etc/passwd"}, "scheme"},
		{page, "Page.navigate", params{"url": "chrome://version"}, "scheme"},
		{page, "Page.navigate", params{"url": "about:version"}, "scheme"},
		{page, "Page.navigate", params{"url": "view-source:https://app.test/no"}, "scheme"},
		{page, "Page.navigate", params{"url": "javascript:fetch('/no')"}, "scheme"},
		{page, "Page.navigate", params{"url": "filesystem:https://app.test/temporary/x"}, "scheme"},
		{page, "Page.navigate", params{"url": "file:///etc/passwd", "URL": "https://app.test/"}, "scheme"},
		{page, "Page.navigate", params{"url": 1}, "cdp_method"},
		{page, "Fetch.continueRequest", params{"requestId": "1", "url": "file:///etc/passwd"}, "scheme"},
		{page, "Debugger.setPauseOnExceptions", params{"state": "all"}, "cdp_method"},
	} {
		wantError(t, c.on, c.method, c.params, "Sallyport refused this ("+c.reason+")")
	}
	page.Navigate(t, "about:blank")
	page.Navigate(t, "https://app.test/yes")
	r.neverArrived(t, "/no")

	r.Must(t, "Security.setIgnoreCertificateErrors", params{"ignore": true})
	r.Must(t, "Browser.getVersion", nil)
	for _, sent := range r.tap.sent.All() {
		if strings.Contains(sent, "Security.") || strings.Contains(sent, "file:") {
			t.Errorf("the browser was sent %s", sent)
		}
	}
	if _, err := r.record.Wait(patience(t), func(v verdict) bool { return strings.HasPrefix(v.What, "Security.") }); err != nil {
		t.Error("the ignored command is not in the record")
	}
}

func TestAmbiguousMessagesNeverReachTheBrowser(t *testing.T) {
	r := newRig(t, testenv.HeadlessShell(t), "")
	for i, body := range []string{
		`"method":"Target.createTarget","params":{"url":"about:blank","url":"https://app.test/no"}`,
		`"method":"Target.createTarget","params":{"url":"about:blank","\u0075rl":"https://app.test/no"}`,
		`"method":"Browser.getVersion","method":"Target.createTarget","params":{"url":"https://app.test/no"}`,
		`"method":"Browser.getVersion","METHOD":"Target.createTarget","params":{"url":"https://app.test/no"}`,
		`"method":"Target.createTarget","params":["https://app.test/no"]`,
	} {
		id := int64(1_000_000 + i)
		if err := r.SendRaw(fmt.Appendf(nil, `{"id":%d,%s}`, id, body)); err != nil {
			t.Fatal(err)
		}
		if m, err := r.Wait(func(m cdptest.Message) bool { return m.ID == id }); err != nil || m.Error == nil {
			t.Errorf("%s was answered with %+v, %v", body, m, err)
		}
	}
	r.NewPage(t, "https://app.test/yes")
	r.neverArrived(t, "/no")
}

func TestAClientCannotUseAnotherClientsSession(t *testing.T) {
	r := newRig(t, testenv.HeadlessShell(t), "")
	page := r.NewPage(t, "https://app.test/")
	other := r.connect(t, cdpgate.Client{})
	wantError(t, other.On(page.ID), "Runtime.evaluate", params{"expression": "1"}, "Session with given id not found")

	direct := r.connect(t, cdpgate.Client{TargetID: page.TargetID})
	if got := direct.Eval(t, "location.host"); got != "app.test" {
		t.Errorf("a client of the page alone reads %v", got)
	}
	r.Must(t, "Target.closeTarget", params{"targetId": page.TargetID})
	select {
	case <-direct.Done():
	case <-patience(t).Done():
		t.Error("the page's client outlived the page")
	}
}

func TestALoneSurrogatePassesBothWays(t *testing.T) {
	r := newRig(t, testenv.HeadlessShell(t), "")
	page := r.NewPage(t, "")
	if err := r.SendRaw(fmt.Appendf(nil, `{"id":1000000,"sessionId":%q,"method":"Runtime.evaluate","params":{"expression":"'\ud83d'"}}`, page.ID)); err != nil {
		t.Fatal(err)
	}
	if m, err := r.Wait(func(m cdptest.Message) bool { return m.ID == 1_000_000 }); err != nil || !strings.Contains(string(m.Result), `\ud83d`) {
		t.Errorf("got %s, %v, %v", m.Result, m.Error, err)
	}
}

func TestPermissionsAreGrantedOnlyToAllowedHosts(t *testing.T) {
	r := newRig(t, testenv.Chromium(t), "permissions: [app.test]")
	r.Must(t, "Browser.grantPermissions", params{"permissions": []string{"geolocation"}})
	r.Must(t, "Browser.grantPermissions", params{"permissions": []string{"geolocation"}, "origin": "https://other.test"})
	r.Must(t, "Browser.setPermission", params{"permission": params{"name": "geolocation"}, "setting": "granted", "origin": "https://other.test"})
	r.refused(t, policy.ReasonPermission, "other.test")
	for host, want := range map[string]bool{"app.test": true, "other.test": false} {
		state := r.NewPage(t, "https://"+host).Eval(t, `navigator.permissions.query({name: "geolocation"}).then(p => p.state)`)
		if (state == "granted") != want {
			t.Errorf("%s has %v", host, state)
		}
	}
}
