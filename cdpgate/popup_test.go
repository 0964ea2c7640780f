package cdpgate_test

import (
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/policy"
)

var openers = map[string]string{
	"open":     `void open(URL)`,
	"noopener": `void open(URL, "", "noopener")`,
	"blank":    `{ const w = open(); setTimeout(() => { w.location = URL }) }`,
	"link":     `Object.assign(document.createElement("a"), {href: URL, target: "_blank"}).click()`,
	"ctrl":     `document.body.appendChild(Object.assign(document.createElement("a"), {href: URL})).dispatchEvent(new MouseEvent("click", {ctrlKey: true, bubbles: true, cancelable: true}))`,
}

func TestPopupsOpenOnlyToAllowedHosts(t *testing.T) {
	bothBrowsers(t, func(t *testing.T, binary string) {
		r := newRig(t, binary, "popups: [sso.test]")
		r.releaseEagerly(t)
		page := r.NewPage(t, "https://app.test/")
		for name, code := range openers {
			page.Eval(t, strings.ReplaceAll(code, "URL", `"https://other.test/no/`+name+`"`))
			r.refused(t, policy.ReasonPopup, "/no/"+name)
			page.Eval(t, strings.ReplaceAll(code, "URL", `"https://sso.test/?html=<script>location='https://app.test/back/`+name+`'</script>"`))
			r.arrived(t, "/back/"+name)
		}
		r.neverArrived(t, "/no")
	})
}

func TestWithNoAllowedPopupClientsNeverSeeOne(t *testing.T) {
	bothBrowsers(t, func(t *testing.T, binary string) {
		r := newRig(t, binary, "")
		r.releaseEagerly(t)
		r.Must(t, "Target.setDiscoverTargets", params{"discover": true})
		page := r.NewPage(t, "https://app.test/")
		for name, code := range openers {
			page.Eval(t, strings.ReplaceAll(code, "URL", `"https://app.test/no/`+name+`"`))
			r.refused(t, policy.ReasonPopup, "/no/"+name)
		}
		page.Eval(t, `{ const w = open(), start = Date.now(); while (Date.now() - start < 1500); w.location = "https://app.test/no/slow" }`)
		r.refused(t, policy.ReasonPopup, "/no/slow")
		page.Eval(t, `window.w = open(); w.document.write("text")`)
		if v := r.refused(t, policy.ReasonPopup, "about:blank"); v.Page != "https://app.test/" {
			t.Errorf("the opener is recorded as %q", v.Page)
		}
		page.Eval(t, `new Promise(done => setInterval(() => w.closed && done(), 10))`)

		r.Must(t, "Target.createTarget", params{"url": "https://app.test/yes"})
		r.arrived(t, "/yes")
		r.neverArrived(t, "/no")
		for _, m := range r.Events() {
			if cdptest.Field(m.Params, "targetInfo", "openerId") != "" || cdptest.Field(m.Params, "targetInfo", "type") == "browser_ui" {
				t.Errorf("the client was told %s %s", m.Method, m.Params)
			}
		}
	})
}

// Such a tab loads whatever the gate does, and Playwright hangs if it joins in the middle.
func TestNoClientIsHeldBackFromATabThatChromiumDoesNotPause(t *testing.T) {
	r := newRig(t, testenv.Chromium(t), "popups: [sso.test]")
	page := r.NewPage(t, "https://app.test/")
	r.Must(t, "Target.setDiscoverTargets", params{"discover": true})
	r.tap.set(func(message string) string {
		if strings.Contains(message, "Target.setAutoAttach") { // The gate never hears its answer.
			return strings.Replace(message, `"id":`, `"id":9000`, 1)
		}
		return message
	})
	page.Eval(t, strings.NewReplacer("URL", `"https://sso.test/opened"`, "ctrlKey", "shiftKey").Replace(openers["ctrl"]))
	opened := r.WaitEvent(t, "Target.targetInfoChanged", "https://sso.test/opened")
	r.Attach(t, cdptest.Field(opened, "targetInfo", "targetId")).Eval(t, "1")
}
