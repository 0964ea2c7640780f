package parity

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// filesSite serves pages, files and redirects as their addresses say, on every host.
func filesSite() http.Handler {
	finish := make(chan struct{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, h := r.URL.Query(), w.Header()
		if wait, err := time.ParseDuration(query.Get("wait")); err == nil {
			time.Sleep(wait)
		}
		switch first, _, _ := strings.Cut(r.URL.Path[1:], "/"); first {
		case "redirect":
			h.Set("Location", query.Get("to"))
			w.WriteHeader(http.StatusFound)
		case "file":
			h.Set("Content-Disposition", `attachment; filename="report.txt"`)
			_, _ = io.WriteString(w, r.Method+" at "+r.Host)
		case "typed":
			h["Content-Type"], h["Content-Disposition"] = query["type"], query["disposition"]
			_, _ = io.WriteString(w, "typed")
		case "large":
			h.Set("Content-Type", "application/zip")
			_, _ = io.WriteString(w, strings.Repeat("0123456789abcdef", 2<<20))
		case "slow":
			h.Set("Content-Type", "application/zip")
			_, _ = w.Write(make([]byte, 4096))
			_ = http.NewResponseController(w).Flush()
			select {
			case <-finish:
				_, _ = io.WriteString(w, "end")
			case <-r.Context().Done():
			}
		case "finish":
			select {
			case finish <- struct{}{}:
			case <-r.Context().Done():
			}
		default:
			h.Set("Content-Type", "text/html; charset=utf-8")
			_, _ = io.WriteString(w, `<!doctype html><link rel=icon href="data:,"><body>`+query.Get("html"))
		}
	})
}

const filesPolicy = `version: 1
name: files
hosts: {write: [app.test], read: [cdn.test], assets: [assets.test, listed.test]}
commits: {timeout: 2s}
actions: [{name: export, verdict: allow, request: {method: POST, host: app.test, path: "/**"}}]
`

// filesFixture runs the programs of testdata/clients that print one line for each case.
type filesFixture struct {
	origin *testenv.Origin
	binary string
}

func newFilesFixture(t *testing.T, binary string) filesFixture {
	return filesFixture{testenv.NewOrigin(t, filesSite()), binary}
}

func (d filesFixture) policy(allow string) string {
	return filesPolicy + "browser: {path: " + d.binary + "}\nallow: {" + allow + "}\n" + d.origin.Upstream("app.test", "cdn.test", "assets.test", "listed.test")
}

// unlessFull picks the cases that `make test` has time for.
func unlessFull(pattern string) string {
	if testenv.Full() {
		return ""
	}
	return pattern
}

func caseLines(output string) []string {
	return slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return !strings.HasPrefix(line, "case ") })
}

func (d filesFixture) plain(t *testing.T, program, pattern string) []string {
	t.Helper()
	// Chromium keeps a data: page from loopback, and the origin stands for a public site.
	flags := append(d.origin.ChromiumFlags(), "--ip-address-space-overrides="+d.origin.Addr()+"=public")
	options, err := json.Marshal(map[string]any{"executablePath": d.binary, "args": flags})
	testenv.Check(t, err)
	lines := caseLines(testenv.Run(t, testenv.NewHome(t).Command(t, testenv.Node(t, program, string(options), pattern)...), 0))
	if all := strings.Join(lines, "\n"); len(lines) == 0 || strings.Contains(all, `"failed: `) {
		t.Fatalf("the control fails:\n%s", all)
	}
	return lines
}

// guarded wants each case to end as it did in plain Chromium, with nothing refused.
func (d filesFixture) guarded(t *testing.T, allow string, program, plain []string) {
	t.Helper()
	home := testenv.NewHome(t)
	got := caseLines(testenv.Run(t, home.Guarded(t, d.policy(allow), program), 0))
	for _, want := range plain {
		if !slices.Contains(got, want) {
			name, _, _ := strings.Cut(want, ": ")
			t.Errorf("plain: %s\nguarded: %s", want, slices.DeleteFunc(slices.Clone(got), func(line string) bool { return !strings.HasPrefix(line, name+": ") }))
		}
	}
	for _, line := range cdptest.Record(t, home.State()) {
		if line.Verdict == "refused" && line.Type != "browser_request" && line.Reason != "permission" && !strings.Contains(line.URL, "browser-use.com") {
			t.Errorf("refused, though the policy allows it: %s", line.Raw)
		}
	}
}

func TestADataPageMeetsTheSameGates(t *testing.T) {
	d := newFilesFixture(t, testenv.HeadlessShell(t))
	policy := strings.Replace(d.policy(""), "actions: [", "actions: [{name: never, verdict: deny, press: {name: Erase}}, ", 1)
	serve := cdptest.StartServe(t, strings.Replace(policy, `"/**"`, "/file", 1))
	tab := serve.Connect(t).NewPage(t, `data:text/html,<img src="https://evil.test/"><img src="https://cdn.test/allowed"><p>unrecorded</p>
		<button id=erase>Erase</button><form method=post action="https://app.test/order"><button id=pay>Pay</button></form>`)
	for button, reason := range map[string]string{"erase": "denied_action", "pay": "unanswered"} {
		if _, err := tab.TryEval(button + ".click()"); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("pressing %s: %v", button, err)
		}
	}
	tab.Eval(t, `void fetch("https://cdn.test/write", {method: "POST", mode: "no-cors"})`)
	for _, reason := range []string{"host_not_declared", "write_on_read_host"} {
		serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Reason == reason })
	}
	d.origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == "/allowed" })
	d.origin.WantCount(t, 0, testenv.IsWrite)
	serve.WaitRecord(t, func(l cdptest.Line) bool {
		return l.Method == "Page.navigate" && strings.HasPrefix(l.URL, "data:text/html")
	})
	for _, line := range serve.Record(t) {
		if strings.Contains(line.Raw, "unrecorded") {
			t.Errorf("the page's content is in the record: %s", line.Raw)
		}
	}
}

// Full Chromium, since the headless shell itself now and then crashes a tab that a modified click opens.
func TestPagesAndTabsOpenAsInPlainChromium(t *testing.T) {
	const program = "playwright-navigation.js"
	d := newFilesFixture(t, testenv.Chromium(t))
	pattern := unlessFull("^(data html|data in a frame|blob|history|Shift-click|window.open on a data page)$")
	d.guarded(t, "popups: [app.test, cdn.test]", testenv.Node(t, program, "launch", pattern), d.plain(t, program, pattern))
}
