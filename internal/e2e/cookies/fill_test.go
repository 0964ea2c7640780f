package cookies

import (
	"encoding/base64"
	"encoding/hex"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/internal/guard/vault"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

const (
	user         = "ann@app.test"
	password     = canary + `"é <&\`
	userMark     = "sallyport-app-user"
	passwordMark = "sallyport-app-password"

	fields = `<!doctype html><meta charset=utf-8><link rel=icon href="data:,"><script>
digest = text => new TextEncoder().encode(text).toHex()
keys = 0; onkeydown = e => keys += e.key.length == 1</script>
<form method=post><label>User <input name=user id=user></label><label>Password <input name=pw id=pw type=password></label>
<textarea name=note id=note></textarea><input type=hidden name=proof id=proof>
<button style="position:fixed;left:0;top:200px;width:200px;height:50px">Sign in</button></form><script>form = document.forms[0];`
	// Like a framework, it knows of a value only by its input event.
	byForm  = fields + `pw.oninput = () => proof.value = digest(pw.value); form.onsubmit = () => { console.log(pw.value); pw.value = "" }</script>`
	byFetch = fields + `form.onsubmit = e => { e.preventDefault(); document.title = kept = pw.value;
fetch(location.pathname, {method: "POST", body: JSON.stringify({user: user.value, [location.hash.slice(1) || "password"]: digest(pw.value), note: note.value})}) }</script>`
	idle = fields + `form.onsubmit = e => { e.preventDefault(); document.title = pw.value; seen = digest(pw.value) }</script>`
)

func hashingSite(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	page := map[string]string{"form": byForm, "fetch": byFetch, "idle": idle}[strings.Split(r.URL.Path, "/")[1]]
	if r.Method == http.MethodPost {
		page = "<p>Welcome"
	}
	_, _ = io.WriteString(w, page)
}

func fillFixture(t *testing.T, commits string) (*fixture, *operator.Operator) {
	state := testenv.NewHome(t).Dir
	if err := vault.Set(state, "app", vault.Secret{User: user, Password: password}); err != nil {
		t.Fatal(err)
	}
	d := newFixture(t, hashingSite, "", "credentials: [{secret: app, host: app.test, fill: true}]\n"+commits, "--state-dir", state)
	d.connect()
	d.must(d.tab, "Runtime.enable", nil)
	d.must(d.tab, "Network.enable", nil)
	return d, operator.At(t, state)
}

func (d *fixture) typePlaceholders() {
	d.tab.Eval(d.T, `user.value = "`+userMark+`"; note.value = pw.value = "`+passwordMark+`"; pw.focus()`)
}

func (d *fixture) mouse(kind string) chan error {
	return d.start("Input.dispatchMouseEvent", cdptest.Mouse(kind, 50, 220))
}

func (d *fixture) clickByScript() chan error {
	return d.start("Runtime.evaluate", params{"expression": `document.querySelector("button").click()`})
}

func (d *fixture) posted(path string) string {
	d.Helper()
	return string(d.origin.WaitFor(d.T, func(a arrival) bool { return a.Path == path && a.Method == http.MethodPost }).Body)
}

func (d *fixture) awaitEmpty() {
	d.tab.Eval(d.T, `new Promise(function look(done) { pw.value ? setTimeout(look, 20, done) : done(1) })`)
}

func digest(text string) string { return hex.EncodeToString([]byte(text)) }

func TestFillSignsInToASiteThatHashes(t *testing.T) {
	d, person := fillFixture(t, "commits: {hold: 1m}")
	presses := map[string]func(d *fixture, approve func(chan error)){
		"mouse": func(d *fixture, approve func(chan error)) {
			approve(d.mouse("mousePressed"))
			d.finish(d.mouse("mouseReleased"))
		},
		"key": func(d *fixture, approve func(chan error)) {
			approve(d.start("Input.dispatchKeyEvent", params{"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13}))
		},
		"script": func(d *fixture, approve func(chan error)) { approve(d.clickByScript()) },
	}
	for _, way := range []string{"form/mouse", "form/key", "form/script", "fetch/mouse", "fetch/script"} {
		d.run(way, func(d *fixture) {
			d.tab.Navigate(d.T, "https://app.test/"+way)
			d.typePlaceholders()
			presses[filepath.Base(way)](d, func(done chan error) {
				q := person.Await(nil)
				d.want(q.Summary, `filling in the secret "app"`)
				d.want(strings.Join(q.Warnings, "\n"), `password of the secret "app" goes into the field "Password" of https://app.test/`+way,
					`user name of the secret "app" goes into the field "User"`)
				person.Approve(q.ID)
				d.finish(done)
			})
			d.want(strings.ReplaceAll(d.posted("/"+way), "%40", "@"), user, digest(password), passwordMark)
		})
	}
	d.run("a value that may be the password is asked about, and not shown", func(d *fixture) {
		d.tab.Navigate(d.T, "https://app.test/fetch/odd#proof2")
		d.typePlaceholders()
		done := d.clickByScript()
		person.Approve(person.Await(nil).ID)
		q := person.Await(func(q operator.Question) bool { return strings.Contains(q.Raw, "proof2") })
		if strings.Contains(q.Raw, digest(canary)) || q.Value("note") == "" {
			d.Errorf("asked %s", q.Raw)
		}
		person.Approve(q.ID)
		d.finish(done)
		d.want(d.posted("/fetch/odd"), digest(password))
	})
	d.run("afterwards the field is empty, and replies are scrubbed", func(d *fixture) {
		d.awaitEmpty()
		if got := d.tab.Eval(d.T, `user.value + keys`); got != userMark+"0" {
			d.Errorf("the user field and the count of keys are %q", got)
		}
		for _, script := range []string{"kept", "JSON.stringify({kept})", "encodeURIComponent(kept)", "({[kept]: 1})"} {
			d.want(string(d.must(d.tab, "Runtime.evaluate", params{"expression": script, "returnByValue": true})), passwordMark)
		}
		d.must(d.tab, "DOMSnapshot.captureSnapshot", params{"computedStyles": []string{}})
		blob := cdptest.Field(d.must(d.tab, "Runtime.evaluate", params{"expression": `new Blob([new Uint8Array([255]), kept])`}), "result", "objectId")
		handle := "blob:" + cdptest.Field(d.must(d.tab, "IO.resolveBlob", params{"objectId": blob}), "uuid")
		body, _ := base64.StdEncoding.DecodeString(cdptest.Field(d.must(d.tab, "IO.read", params{"handle": handle}), "data"))
		if string(body) != "\xff"+passwordMark {
			d.Errorf("the base64 body is %q", body)
		}
	})
	d.run("a page that sends nothing is emptied too", func(d *fixture) {
		d.tab.Navigate(d.T, "https://app.test/idle")
		d.typePlaceholders()
		done := d.clickByScript()
		person.Approve(person.Await(nil).ID)
		d.finish(done)
		d.awaitEmpty()
		if d.tab.Eval(d.T, `seen.length`) != float64(len(digest(password))) {
			d.Error("the page never had the password")
		}
	})
	d.wantNoCanary()
	d.serve.Stop(t)
	kept := d.serve.Stderr()
	if err := filepath.WalkDir(d.serve.StateDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			kept += string(content)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	d.want(kept, `"kind":"sign_in"`)
	for _, secret := range []string{canary, digest(canary), user} {
		if at := strings.Index(kept, secret); at >= 0 {
			t.Errorf("stderr or the state folder has %s", kept[max(0, at-300):at+len(secret)])
		}
	}
}

// wantUnfilled checks what the idle page found in its password field.
func (d *fixture) wantUnfilled() {
	d.Helper()
	if got := d.tab.Eval(d.T, `seen === digest("`+passwordMark+`") && user.value`); got != userMark {
		d.Errorf("the page got more than placeholders: %v", got)
	}
}

func TestFillNeedsTheSitesOwnPage(t *testing.T) {
	d, person := fillFixture(t, "commits: {hold: 1m}")
	for name, c := range map[string]struct{ address, change string }{
		"a supplied document":    {"https://app.test/idle/1", `html = document.documentElement.outerHTML; document.open(); document.write(html); document.close()`},
		"a form to another host": {"https://app.test/idle/2", `form.action = "https://other.test/idle"`},
		"a form by GET":          {"https://app.test/idle/3", `form.action = "/idle"; form.method = "get"`},
		"another host":           {"https://other.test/idle", "1"},
	} {
		d.run(name, func(d *fixture) {
			d.connect() // A browser of its own keeps the exfiltration guard out of this.
			defer d.browser.Close()
			d.tab.Navigate(d.T, c.address)
			d.tab.Eval(d.T, c.change)
			d.typePlaceholders()
			d.finish(d.clickByScript()) // A question would hold it.
			d.wantUnfilled()
		})
	}
	d.run("a field revealed with the button down", func(d *fixture) {
		d.tab.Navigate(d.T, "https://app.test/idle/4")
		d.typePlaceholders()
		done := d.mouse("mousePressed")
		person.Approve(person.Await(nil).ID)
		d.finish(done)
		d.tab.Eval(d.T, `pw.type = "text"`)
		if err := <-d.mouse("mouseReleased"); err == nil || d.tab.Eval(d.T, "user.value") != userMark {
			d.Errorf("it was filled; the release got %v", err)
		}
	})
}

func TestOnlyAPersonFills(t *testing.T) {
	for name, policy := range map[string]string{
		"mode allow":    "commits: {mode: allow, hold: 1m}",
		"an allow rule": "commits: {hold: 1m}\nactions: [{name: in, verdict: allow, press: {host: app.test, name: [Sign in]}, request: {host: app.test, path: /idle}}]",
	} {
		t.Run(name, func(t *testing.T) {
			d, person := fillFixture(t, policy)
			d.tab.Navigate(t, "https://app.test/idle")
			d.typePlaceholders()
			done := d.clickByScript()
			person.Decline(person.Await(nil).ID)
			if err := <-done; err == nil || d.tab.Eval(t, "user.value + pw.value") != userMark+passwordMark {
				t.Errorf("it was filled; the click got %v", err)
			}
		})
	}
}
