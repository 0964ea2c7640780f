package takeover

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/internal/answer/liveinput"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type params = cdptest.Params

// person works one run through the console's API.
type person struct {
	*testing.T
	*operator.Operator
	origin            *testenv.Origin
	http              http.Client
	base, token, runs string
	seen              int // arrivals that have been waited past
}

func policyFor(t *testing.T, origin *testenv.Origin, more string) string {
	return "version: 1\nname: p\nhosts: {write: [app.test, login.test]}\nallow: {popups: [app.test, login.test]}\n" + more +
		"\nbrowser: {path: " + testenv.HeadlessShell(t) + "}\n" + origin.Upstream("app.test", "login.test", "evil.test")
}

func signIn(t *testing.T, origin *testenv.Origin, state string) *person {
	p := &person{T: t, Operator: operator.At(t, state), origin: origin}
	p.http.Jar, _ = cookiejar.New(nil)
	link, err := p.Try("console")
	testenv.Check(t, err)
	base, code, _ := strings.Cut(link[strings.Index(link, "http"):], "/sign-in#")
	p.base = base
	p.token = cdptest.Field(p.must("/session", params{"code": strings.Fields(code)[0]}), "token")
	p.runs = "/runs/" + p.Runs()[0].ID
	return p
}

func (p *person) post(path string, body any) (status int, reply []byte) {
	encoded, _ := json.Marshal(body)
	request, err := http.NewRequestWithContext(p.Context(), http.MethodPost, p.base+"/api/v1"+path, bytes.NewReader(encoded))
	testenv.Check(p, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Sallyport-Session": {p.token}, "Origin": {p.base}}
	response, err := p.http.Do(request)
	testenv.Check(p, err)
	defer func() { _ = response.Body.Close() }()
	reply, _ = io.ReadAll(response.Body)
	return response.StatusCode, reply
}

// firstPicture returns the first frame of the live picture that has one.
func (p *person) firstPicture() []byte { return p.liveFrame(`"jpeg":"`) }

// liveFrame returns the first frame that has all the texts.
func (p *person) liveFrame(texts ...string) []byte {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.Context(), testenv.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.base+"/api/v1"+p.runs+"/live", nil)
	testenv.Check(p, err)
	request.Header.Set("Sallyport-Session", p.token)
	response, err := p.http.Do(request)
	testenv.Check(p, err)
	defer func() { _ = response.Body.Close() }()
	for lines := bufio.NewReader(response.Body); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			p.Fatalf("no frame with %q: %v", texts, err)
		} else if testenv.HasAll(string(line), texts...) {
			return line
		}
	}
}

func (p *person) must(path string, body any) []byte {
	p.Helper()
	status, reply := p.post(path, body)
	if status >= 300 {
		p.Fatalf("%s: %d %s", path, status, reply)
	}
	return reply
}

func (p *person) takeOver()                    { p.must(p.runs+"/takeover", params{}) }
func (p *person) handBack()                    { p.must(p.runs+"/handback", params{}) }
func (p *person) do(events ...liveinput.Input) { p.must(p.runs+"/input", params{"events": events}) }

// isRefused sends one input that must be turned away.
func (p *person) isRefused(in liveinput.Input, reason string) {
	p.Helper()
	if _, reply := p.post(p.runs+"/input", params{"events": []liveinput.Input{in}}); cdptest.Field(reply, "reason") != reason {
		p.Errorf("%s got %q, want %s", in.Type, reply, reason)
	}
}

// beginsAt takes over, and presses the first key, which loads the agent's page afresh.
func (p *person) beginsAt(path string) {
	p.Helper()
	p.takeOver()
	p.seen = len(p.origin.Arrivals())
	p.isRefused(liveinput.Input{Type: "key", Key: "x"}, "page_reloaded")
	p.arrives("/shown" + path)
}

func (p *person) click(row int) {
	y := float64(40*row + 20)
	p.do(liveinput.Input{Type: "move", X: 50, Y: y}, liveinput.Input{Type: "down", X: 50, Y: y}, liveinput.Input{Type: "up", X: 50, Y: y})
}

func (p *person) press(keys ...string) {
	for _, key := range keys {
		p.do(liveinput.Input{Type: "key", Key: key})
	}
}

func (p *person) write(text string) { p.press(strings.Split(text, "")...) }

func (p *person) fillIn() {
	p.click(0)
	p.do(liveinput.Input{Type: "text", Text: user})
	p.press("Tab")
	p.write(password + "x")
	p.press("Backspace")
}

// arrives waits for the next request to a path.
func (p *person) arrives(path string) (found testenv.Arrival) {
	p.Helper()
	testenv.Eventually(p, "a request to "+path, func() bool {
		for i, a := range p.origin.Arrivals()[p.seen:] {
			if a.Path == path {
				found, p.seen = a, p.seen+i+1
				return true
			}
		}
		return false
	})
	return found
}

func (p *person) wantNone(match func(testenv.Arrival) bool) {
	p.Helper()
	for _, a := range p.origin.Arrivals() {
		if match(a) {
			p.Errorf("%s %s%s arrived", a.Method, a.Host, a.Path)
		}
	}
}

func isWrite(a testenv.Arrival) bool { return a.Method == http.MethodPost }

// fixture is a served run, with an agent that speaks CDP and a person.
type fixture struct {
	*person
	serve *cdptest.Serve
	agent *cdptest.Client
	tab   *cdptest.Session
}

func newFixture(t *testing.T, morePolicy string) *fixture {
	origin := testenv.NewOrigin(t, http.HandlerFunc(site))
	d := &fixture{serve: cdptest.StartServe(t, policyFor(t, origin, morePolicy), "--console", "127.0.0.1:0")}
	d.agent = d.serve.Connect(t)
	d.tab = d.agent.NewPage(t, "")
	d.person = signIn(t, origin, d.serve.StateDir)
	return d
}

func (d *fixture) open(path string) {
	d.Helper()
	d.tab.Navigate(d.T, "https://app.test"+path)
	d.arrives("/shown" + path)
}

// record stops the service, and returns the lines of one type.
func (d *fixture) record(lineType string) (lines []cdptest.Line) {
	d.serve.Stop(d.T)
	for _, line := range d.serve.Record(d.T) {
		if line.Type == lineType {
			lines = append(lines, line)
		}
	}
	return lines
}

func wantNoText(t *testing.T, where string, content []byte, texts ...string) {
	t.Helper()
	for _, text := range texts {
		for _, spelling := range []string{text, url.QueryEscape(text), url.PathEscape(text), strings.ReplaceAll(text, "&", `\u0026`)} {
			if at := bytes.Index(content, []byte(spelling)); at >= 0 {
				t.Errorf("%s holds %q: %s", where, spelling, content[max(0, at-300):min(len(content), at+100)])
				break
			}
		}
	}
}

// wantUnrecorded stops the service, and searches all that it has written.
func (d *fixture) wantUnrecorded(texts ...string) {
	d.Helper()
	wantNoText(d.T, "the metrics", []byte(d.serve.Metrics(d.T)), texts...)
	d.serve.Stop(d.T)
	wantNoText(d.T, "the log", []byte(d.serve.Stderr()), texts...)
	testenv.Check(d, filepath.WalkDir(d.serve.StateDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		wantNoText(d.T, path, content, texts...)
		return err
	}))
}
