package pictures

import (
	"bytes"
	"encoding/json"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/guard/vault"
	"sallyport/internal/record/screenshots"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type params = cdptest.Params

const page = `<!doctype html><link rel=icon href="data:,"><style>.row {position: fixed; left: 0; width: 200px; height: 50px}</style>
<body bgcolor=red><button class=row style="top: 100px" onclick="document.bgColor = 'blue'">Details</button>
<form method=post><label>Note <input name=note id=note></label><button class=row style="top: 200px">Pay now</button></form>
<div contenteditable class=row style="top: 300px">Typed words <a href=#>typed link</a></div>`

const signIn = `<!doctype html><link rel=icon href="data:,"><body bgcolor=red><form method=post onsubmit="document.bgColor = 'blue'; return false">
<label>Password <input name=pw type=password value=sallyport-app-password></label>
<button style="position: fixed; left: 0; top: 200px; width: 200px; height: 50px">Sign in</button></form>`

type fixture struct {
	*testing.T
	serve   *cdptest.Serve
	browser *cdptest.Client
	tab     *cdptest.Session
	person  *operator.Operator
}

func newFixture(t *testing.T, more string) *fixture {
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, map[string]string{"/": page, "/sign-in": signIn, "/lime": "<body bgcolor=lime>"}[r.URL.Path])
	}))
	state := testenv.NewHome(t).Dir
	testenv.Check(t, vault.Set(state, "app", vault.Secret{Password: "a long password"}))
	serve := cdptest.StartServe(t, "version: 1\nname: p\nhosts: {write: [app.test]}\ncommits:\n  hold: 1m\n"+more+
		"\nbrowser: {path: "+testenv.HeadlessShell(t)+"}\n"+origin.Upstream("app.test"), "--state-dir", state)
	browser := serve.Connect(t)
	return &fixture{t, serve, browser, browser.NewPage(t, ""), operator.At(t, state)}
}

// commit presses the form's button, and has answer decide its question.
func (d *fixture) commit(answer func(string, ...string) string) operator.Question {
	done := make(chan error, 1)
	go func() { done <- d.tab.Click(100, 220) }()
	q := d.person.Await(func(operator.Question) bool { return true })
	answer(q.ID)
	<-done
	return q
}

func (d *fixture) run() string {
	runs, _ := filepath.Glob(filepath.Join(d.serve.StateDir, "runs", "*"))
	return filepath.Base(runs[0])
}

// kept gives the colour of each picture so far, or the id of its question.
func (d *fixture) kept() (all []string) {
	for _, line := range d.serve.Record(d.T) {
		var l struct {
			Detail struct{ Name, SHA256, Question string }
		}
		if line.Type != "picture" {
			continue
		}
		testenv.Check(d.T, json.Unmarshal([]byte(line.Raw), &l))
		data, err := screenshots.Open(d.serve.StateDir, d.run(), l.Detail.Name, l.Detail.SHA256)
		testenv.Check(d.T, err)
		picture, _, err := image.Decode(bytes.NewReader(data))
		testenv.Check(d.T, err)
		r, g, b, _ := picture.At(500, 400).RGBA()
		all = append(all, l.Detail.Question+map[[3]uint32]string{{1, 0, 0}: "red", {0, 1, 0}: "lime", {0, 0, 1}: "blue"}[[3]uint32{r >> 15, g >> 15, b >> 15}])
	}
	return all
}

func (d *fixture) await(picture string) {
	d.Helper()
	testenv.Eventually(d.T, "a picture of "+picture, func() bool { return slices.Contains(d.kept(), picture) })
}

// leave closes the tab, which takes any picture that is due, and ends the run.
func (d *fixture) leave() {
	_, _ = d.tab.Call("Page.close", nil) // The session may end before the answer.
	d.serve.Stop(d.T)
}

func TestActionsAndQuestionsLeaveEncryptedPictures(t *testing.T) {
	d := newFixture(t, "")
	d.tab.Navigate(t, "https://app.test/")
	d.await("red")
	testenv.Check(t, d.tab.Click(100, 120))
	d.await("blue")
	testenv.Check(t, d.tab.Click(100, 305))
	d.tab.Eval(t, "note.focus()")
	for _, key := range "zqxj" {
		d.tab.Must(t, "Input.dispatchKeyEvent", params{"type": "keyDown", "key": string(key), "text": string(key)})
	}
	d.tab.Eval(t, "note.value = ''")
	q := d.commit(d.person.Decline)
	d.await(q.ID + "blue")
	d.tab.Navigate(t, "https://app.test/lime")
	d.await("lime")
	d.leave()

	var record string
	for _, line := range d.serve.Record(t) {
		record += line.Raw
	}
	testenv.Contains(t, record, `"name":"Details","role":"button"`, `"method":"field"`, `{"name":"Note"}`)
	if strings.Count(record, `"method":"field"`) != 1 || strings.Contains(record, "zqxj") || strings.Contains(strings.ToLower(record), "typed ") {
		t.Errorf("the record should name the field once, and hold no typed text:\n%s", record)
	}
	files, _ := filepath.Glob(filepath.Join(d.serve.StateDir, "runs", "*", "*", "*"))
	for _, file := range files {
		data, _ := os.ReadFile(file)
		if _, _, err := image.Decode(bytes.NewReader(data)); err == nil || !bytes.HasPrefix(data, []byte("sallyport picture 1\n")) {
			t.Errorf("%s is not encrypted", file)
		}
	}
	if len(files) != len(d.kept()) {
		t.Errorf("%d files for the pictures %v", len(files), d.kept())
	}
	run := d.run()
	_, err := d.person.Try("audit", "remove", run)
	testenv.Check(t, err)
	if _, err := os.Stat(files[0]); err == nil {
		t.Error("a picture outlived its run")
	}
}

func TestThePolicySaysWhichPicturesAreKept(t *testing.T) {
	for _, choice := range []string{"commits", "none"} {
		t.Run(choice, func(t *testing.T) {
			d := newFixture(t, "record: {pictures: "+choice+"}")
			d.tab.Navigate(t, "https://app.test/")
			q := d.commit(d.person.Decline)
			d.leave()
			if want := map[string][]string{"commits": {q.ID + "red"}}[choice]; !slices.Equal(d.kept(), want) {
				t.Errorf("kept %v, want %v", d.kept(), want)
			}
		})
	}
}

func TestNoPictureIsKeptOfAFilledPage(t *testing.T) {
	d := newFixture(t, "credentials: [{secret: app, host: app.test, fill: true}]")
	d.tab.Navigate(t, "https://app.test/sign-in")
	d.await("red")
	d.commit(d.person.Approve)
	if colour := d.tab.Eval(t, "document.bgColor"); colour != "blue" {
		t.Fatalf("the sign-in left the page %v", colour)
	}
	d.tab.Eval(t, `document.forms[0].innerHTML = '<button style="position: fixed; left: 0; top: 200px; width: 200px; height: 50px">Pay now</button>';
		document.forms[0].onsubmit = null`)
	d.commit(d.person.Decline)
	// Closing any tab takes the picture that is due.
	d.browser.Must(t, "Target.closeTarget", params{"targetId": cdptest.Field(d.browser.Must(t, "Target.createTarget", params{"url": "about:blank"}), "targetId")})
	d.tab.Navigate(t, "https://app.test/lime")
	d.await("lime")
	if kept := d.kept(); strings.Contains(strings.Join(kept, " "), "blue") {
		t.Errorf("kept %v", kept)
	}
}
