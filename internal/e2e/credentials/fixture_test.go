package credentials

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/internal/guard/vault"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	mark        = "Kx7canaryQz" // no escaping changes this part
	password    = mark + `"&<é +/%\9`
	user        = "ann+lee@corp.example"
	placeholder = "sallyport-app-password"
	storedUser  = "sallyport-app-user"

	userInput     = `<label>User <input id=user name=user></label>`
	passwordInput = `<label>Password <input id=password name=password type=password></label>`
	inputs        = userInput + passwordInput
	button        = `<button id=go>Sign in</button>`
	post          = `<script>post = (to, data) => fetch(to, {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(data)})
		.then(r => r.text()).then(text => document.body.append(text))</script>`
)

func form(attributes, content string) string {
	return "<form " + attributes + ">" + content + button + "</form>"
}

func scripted(content, name, code string) string {
	return post + "<div>" + content + `<button id=go onclick='` + code + `'>` + name + "</button></div>"
}

var pages = map[string]string{
	"/form":      form("method=post action=/session", inputs),
	"/multipart": form("method=post action=/session enctype=multipart/form-data", inputs),
	"/crowded":   form("method=post action=/session?next="+placeholder, `<textarea id=comment name=comment></textarea>`+inputs+`<input id=again name=again type=password>`),
	"/comment":   form("method=post action=/session", `<input id=user name=email><textarea id=comment name=comment></textarea>`),
	"/get":       form("action=/session", inputs),
	"/elsewhere": form("method=post action=https://other.test/session", inputs),
	"/port":      form("method=post action=https://app.test:8443/session", inputs),
	"/moving":    form("method=post action=/moved", inputs),
	"/renamed":   form("method=post action=/old", inputs),
	"/diverted":  form(`method=post action=/session onsubmit="this.action = '/comments'"`, inputs),
	"/first":     form("method=post action=/second", userInput),
	"/second":    form("method=post action=/session", passwordInput),
	"/script":    scripted(inputs, "Sign in", `post("/session", {note: password.value, user: user.value, password: password.value})`),
	"/twice":     scripted(inputs, "Sign in", `post("/session", {password: password.value}).then(() => post("/session", {password: password.value}))`),
	"/idle":      scripted(inputs, "Sign in", ``),
	"/next":      scripted(userInput, "Next", `post("/lookup", {email: user.value})`),
	"/handled":   post + form(`onsubmit='event.preventDefault(); post("/session", {login: {email: this.user.value, pwd: this.password.value}})'`, inputs),
}

// received is a request's fields as a server reads them.
func received(a testenv.Arrival) map[string]any {
	fields := map[string]any{}
	if json.Unmarshal(a.Body, &fields) == nil {
		return fields
	}
	r := &http.Request{Method: a.Method, URL: &url.URL{}, Header: a.Header, Body: io.NopCloser(strings.NewReader(string(a.Body)))}
	_ = r.ParseMultipartForm(1 << 20)
	for name := range r.PostForm {
		fields[name] = r.PostForm.Get(name)
	}
	return fields
}

// site echoes a password in all the ways that it knows.
func site(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	const head = `<!doctype html><link rel=icon href="data:,">`
	if page, ok := pages[r.URL.Path]; ok {
		_, _ = io.WriteString(w, head+page)
		return
	}
	if r.URL.Path == "/old" {
		http.Redirect(w, r, "/session", http.StatusTemporaryRedirect)
		return
	}
	if r.URL.Path == "/moved" {
		http.Redirect(w, r, "https://other.test/session?p="+url.QueryEscape(r.PostFormValue("password")), http.StatusTemporaryRedirect)
		return
	}
	body, _ := io.ReadAll(r.Body)
	got, _ := received(testenv.Arrival{Method: r.Method, Header: r.Header, Body: body})["password"].(string)
	quoted, _ := json.Marshal(got)
	w.Header().Set("Set-Cookie", "last="+url.QueryEscape(got))
	w.Header().Set("Content-Encoding", "gzip")
	packed := gzip.NewWriter(w)
	_, _ = fmt.Fprintf(packed, head+`<h1>Welcome %s</h1><p>%s<p>%s<script>console.log(%s)</script><img src="/pixel?p=%s">`,
		html.EscapeString(got), base64.StdEncoding.EncodeToString([]byte("ann:"+got)), html.EscapeString(string(body)), quoted, url.QueryEscape(got))
	_ = packed.Close()
}

func holdsPassword(text string) bool {
	forms := []string{mark, strings.Join(strings.Split(mark, ""), "\x00")}
	for shift := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(mark[shift:]))[:12])
	}
	for _, form := range forms {
		if strings.Contains(text, form) {
			return true
		}
	}
	return false
}

type fixture struct {
	*testing.T
	*operator.Operator
	origin  *testenv.Origin
	serve   *cdptest.Serve
	browser *cdptest.Client
	tab     *cdptest.Session
	seen    int // arrivals before this case
}

func newFixture(t *testing.T, policy string, args ...string) *fixture {
	state := testenv.NewHome(t).Dir
	if err := vault.Set(state, "app", vault.Secret{User: user, Password: password}); err != nil {
		t.Fatal(err)
	}
	origin := testenv.NewOrigin(t, http.HandlerFunc(site))
	serve := cdptest.StartServe(t, "version: 1\nname: p\nhosts: {write: [app.test, other.test, 'app.test:8443'], allow_ports: [8443]}\n"+
		"credentials: [{secret: app, host: app.test}]\nbrowser: {path: "+testenv.HeadlessShell(t)+"}\n"+policy+"\n"+origin.Upstream("app.test", "other.test"),
		append(args, "--state-dir", state)...)
	return &fixture{T: t, Operator: operator.At(t, state), origin: origin, serve: serve}
}

func (d *fixture) connect() *fixture {
	d.browser = d.serve.Connect(d.T)
	d.tab = d.browser.NewPage(d.T, "")
	d.tab.Must(d.T, "Network.enable", nil)
	d.tab.Must(d.T, "Runtime.enable", nil)
	return d
}

// try runs one case on a page, and counts its questions and the arrivals of the password.
func (d *fixture) try(name, path string, questions, passwords int, steps func(d *fixture)) {
	d.Run(name, func(t *testing.T) {
		c := *d
		c.T, c.Operator, c.seen = t, operator.At(t, d.serve.StateDir), len(d.origin.Arrivals())
		before := c.answers()
		c.tab.Navigate(t, "https://app.test"+path)
		steps(&c)
		if got := c.answers() - before; got != questions || len(c.Questions()) > 0 {
			t.Errorf("%d questions were answered and %+v are open; want %d", got, c.Questions(), questions)
		}
		c.wantPasswords(passwords)
	})
}

func (d *fixture) answers() (count int) {
	for _, line := range d.serve.Record(d.T) {
		if line.Type == "answer" {
			count++
		}
	}
	return count
}

func (d *fixture) wantPasswords(want int) {
	d.Helper()
	got := 0
	for _, a := range d.origin.Arrivals()[d.seen:] {
		got += strings.Count(fmt.Sprint(a.Path, a.Query, a.Header, string(a.Body)), mark)
	}
	if got != want {
		d.Errorf("the password arrived %d times, want %d", got, want)
	}
}

// fill types a placeholder into each of these fields.
func (d *fixture) fill(ids ...string) {
	for _, id := range ids {
		text := placeholder
		if id == "user" {
			text = storedUser + "@sealed.invalid"
		}
		d.tab.Eval(d.T, `document.getElementById("`+id+`").focus()`)
		d.tab.Must(d.T, "Input.insertText", cdptest.Params{"text": text})
	}
}

// press clicks the button with the mouse, and returns where the error will come.
func (d *fixture) press() <-chan error { return d.tab.StartClick(d.tab.Middle(d, "#go")) }

// signIn presses, and approves a question that says all of these texts.
func (d *fixture) signIn(says ...string) {
	d.Helper()
	done := d.press()
	q := d.Await(nil)
	for _, text := range append(says, `the secret "app"`) {
		if q.Kind != "sign_in" || !strings.Contains(q.Summary, text) || holdsPassword(q.Raw) {
			d.Errorf("want a sign-in that says %s, got %s", text, q.Raw)
		}
	}
	d.Approve(q.ID)
	d.pressed(done)
}

// decline presses, and declines the question.
func (d *fixture) decline() {
	d.Helper()
	done := d.press()
	d.Decline(d.Await(nil).ID)
	testenv.Contains(d.T, fmt.Sprint(<-done), "(declined)")
}

func (d *fixture) pressed(done <-chan error) {
	d.Helper()
	if err := <-done; err != nil {
		d.Fatal(err)
	}
}

// arrival waits for the next request to this path, other than a page's own loading.
func (d *fixture) arrival(path string) testenv.Arrival {
	d.Helper()
	skip := 0
	for _, a := range d.origin.Arrivals()[:d.seen] {
		if a.Path == path {
			skip++
		}
	}
	return d.origin.WaitFor(d.T, func(a testenv.Arrival) bool {
		if a.Path == path {
			skip--
		}
		return skip < 0
	})
}

func (d *fixture) wantFields(path string, want map[string]any) {
	d.Helper()
	if got := received(d.arrival(path)); fmt.Sprint(got) != fmt.Sprint(want) {
		d.Errorf("%s got %v, want %v", path, got, want)
	}
}

// wantNoTrace stops the program, and searches all that it wrote.
func (d *fixture) wantNoTrace(messages string) {
	d.Helper()
	texts := map[string]string{"CDP": messages, "metrics": d.serve.Metrics(d.T)}
	d.serve.Stop(d.T)
	texts["stderr"] = d.serve.Stderr()
	err := filepath.WalkDir(d.serve.StateDir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			texts[path] = string(data)
		}
		return err
	})
	if err != nil {
		d.Fatal(err)
	}
	for place, text := range texts {
		if holdsPassword(text) {
			d.Errorf("the password is in %s", place)
		}
	}
	d.serve.WaitRecord(d.T, func(l cdptest.Line) bool { return l.Type == "secret_used" && strings.Contains(l.Raw, `"name":"app"`) })
}
