package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sallyport/audit/records"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const docsPolicy = "version: 1\nname: docs\nhosts: {read: [docs.test]}\n"

func TestServeGivesEachAddressARun(t *testing.T) {
	serve := cdptest.StartServe(t, docsPolicy)
	first, second := serve.NewAddress(t), serve.NewAddress(t)
	if runs, _ := records.Runs(serve.StateDir); first == second || len(runs) != 0 {
		t.Fatalf("addresses %s and %s, runs %v", first, second, runs)
	}
	sees := func(c *cdptest.Client, page *cdptest.Session) bool {
		return strings.Contains(string(c.Must(t, "Target.getTargets", nil)), page.TargetID)
	}
	client := cdptest.Dial(t, first)
	page := client.NewPage(t, "")
	client.Close()
	again, other := cdptest.Dial(t, first), cdptest.Dial(t, second)
	if !sees(again, page) || sees(other, page) {
		t.Error("a browser must be shared by its address, and by no other")
	}
	testenv.Contains(t, serve.Metrics(t), `sallyport_runs_active{policy="docs"} 2`)

	again.Close()
	serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "run_end" })
	request, err := http.NewRequest(http.MethodGet, "http"+strings.TrimPrefix(first, "ws"), nil)
	testenv.Check(t, err)
	request.Header.Set("Upgrade", "websocket")
	response, err := http.DefaultClient.Do(request)
	testenv.Check(t, err)
	testenv.Check(t, response.Body.Close())
	if response.StatusCode != http.StatusNotFound {
		t.Errorf("an ended run's address gave %s", response.Status)
	}

	other.Must(t, "Browser.getVersion", nil)
	family := testenv.Descendants(serve.Process.Pid)
	serve.Stop(t)
	runs, err := records.Runs(serve.StateDir)
	if err != nil || len(runs) != 2 || len(family) == 0 || slices.ContainsFunc(family, testenv.Alive) {
		t.Fatalf("after SIGTERM: runs %v, %v; or a browser is left", runs, err)
	}
	for _, run := range runs {
		if report, err := records.Verify(serve.StateDir, run); err != nil || !report.Closed {
			t.Errorf("run %s: %+v, %v", run, report, err)
		}
	}
}

func TestServeSeveralPolicies(t *testing.T) {
	const token = "0123456789abcdef0123"
	dir := t.TempDir()
	brief := "version: 1\nname: brief\nhosts: {read: [app.test]}\nlimits: {duration: 5s}\n"
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "brief.yaml"), []byte(brief), 0o600))
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "token"), []byte(token+"\n"), 0o600))
	serve := cdptest.StartServe(t, docsPolicy, "--policy", filepath.Join(dir, "brief.yaml"), "--token-file", filepath.Join(dir, "token"))

	code, body := testenv.Get(t, serve.URL+"/json/version")
	if code != http.StatusNotFound {
		t.Errorf("with no policy named: %d", code)
	}
	testenv.Contains(t, body, "/p/brief/ or /p/docs/")
	_, body = testenv.Get(t, serve.URL+"/"+token+"/p/brief/json/version")
	address := cdptest.Field([]byte(body), "webSocketDebuggerUrl")
	testenv.Contains(t, address, "/"+token+"/p/brief/devtools/browser/")
	testenv.Contains(t, body, "Chrome/")

	cdptest.Dial(t, address)
	serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "run_end" && l.Reason == "limit" })
	testenv.Contains(t, serve.Metrics(t), `sallyport_blocked_total{layer="sandbox",policy="brief",reason="limit"} 1`)
	if strings.Contains(serve.Stderr(), token) {
		t.Error("the token was printed")
	}
}
