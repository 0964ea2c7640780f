package stored

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

// restore copies the fixture, and gives it back what a checkout and the passing of time take away.
func (m machine) restore() {
	testenv.Check(m.t, os.CopyFS(m.State(), os.DirFS("testdata/state")))
	m.Write(m.t, "token", testenv.ReadFile(m.t, "testdata/token"))
	keys, _ := filepath.Glob(m.Path("state/keys/*"))
	for _, key := range keys {
		testenv.Check(m.t, os.Chmod(key, 0o600))
	}
	var pin struct{ Executable string }
	testenv.Check(m.t, json.Unmarshal([]byte(m.Read(m.t, "state/browser/pin.json")), &pin))
	for name, content := range buildFiles(m.t) {
		m.WriteProgram(m.t, filepath.Join("state/browser", filepath.Dir(pin.Executable), name), string(content))
	}
	now := time.Now().UTC()
	m.Write(m.t, "state/retries.json", regexp.MustCompile(`\d{10}`).ReplaceAllString(m.Read(m.t, "state/retries.json"), fmt.Sprint(now.Unix())))
	counts, _ := filepath.Glob(m.Path("state/mcp-calls/*"))
	for _, count := range counts {
		today := regexp.MustCompile(`\d+-\d+-\d+`).ReplaceAllString(testenv.ReadFile(m.t, count), now.Format(time.DateOnly))
		testenv.Check(m.t, os.WriteFile(count, []byte(today), 0o600))
	}
}

func TestWhatTheFirstReleaseStoredOpens(t *testing.T) {
	m, release := newMachine(t), os.Getenv("SALLYPORT_TEST_RELEASE")
	if release != "" {
		m.write(release)
	} else {
		m.restore()
	}
	runs := operator.At(t, m.State()).Runs("--all")
	if len(runs) != 2 {
		t.Fatalf("runs: %+v", runs)
	}
	s := m.serve(1)
	step := func(name string, check func(t *testing.T, m machine)) {
		t.Run(name, func(t *testing.T) { check(t, machine{m.Home, t, m.origin}) })
	}

	step("record, forms and pictures", func(t *testing.T, m machine) {
		id := runs[0].ID
		m.run("audit verify", id, runs[1].ID)
		m.run("audit show "+id, "secret_used", "host_not_declared")
		m.run("report "+id, "The record verifies", "POST https://shop.test/session", "Pay now", "green tea", "Forms, as last seen: 2")
		m.run("learn "+id, "shop.test")
		if got := strings.Count(m.run("report --html "+id), "data:image/png;base64,iVBORw0KGgo"); got != 2 {
			t.Errorf("the replay has %d pictures of questions", got)
		}
		m.run("report --html "+runs[1].ID, "data:image/jpeg;base64,/9j/")
	})
	step("browser pin", func(t *testing.T, m machine) {
		output, _ := testenv.Try(t, m.Sallyport(t, "browser", "status"))
		if runtime.GOARCH == "amd64" {
			testenv.Contains(t, output, "yes: 1.2.3.4")
		} else { // The build is run only after the pin has held.
			testenv.Contains(t, output, "1.2.3.4", "--version")
		}
	})
	step("token and its count", func(t *testing.T, m machine) {
		m.run("token list --json", `"name": "laptop"`, `"role": "author"`, `"daily_cap": 50`, `"calls_today": 4`)
		call, end := m.connectMCP(s)
		defer end()
		testenv.Contains(t, call("browser_open", map[string]any{"url": shop + "/"}), "Pay now")
		if release != "" {
			m.run("flows list", shop)
			testenv.Contains(t, call("browser_replay", goal), shop+"/offers")
		}
	})
	step("vault", func(t *testing.T, m machine) {
		m.run("secret list", "shop")
		m.signIn(s.Connect(t).NewPage(t, ""))
	})
	step("retry ledger", func(t *testing.T, m machine) {
		retry(s.Connect(t).NewPage(t, ""), 1)
		s.WaitRecord(t, func(l cdptest.Line) bool { return strings.Contains(l.Message, "6 times within an hour") })
	})
	s.Stop(t)
	step("signing key", func(t *testing.T, m machine) {
		testenv.Check(t, os.Remove(m.Path("state/keys/audit.key"))) // The stored public half must verify the new runs too.
		m.run("audit verify")
	})
}

func TestTheFirstReleasesPolicyLoads(t *testing.T) {
	m := newMachine(t)
	m.Write(t, "policy.yaml", testenv.ReadFile(t, "testdata/policy.yaml"))
	m.run("check policy.yaml", "expenses")
}
