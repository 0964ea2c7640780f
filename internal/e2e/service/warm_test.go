package service

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

type boxedBrowser struct {
	pid int
	key string // the network gate's key that it trusts
}

// browsersOf lists the browsers beneath a process, without their own children.
func browsersOf(pid int) (found []boxedBrowser) {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if _, rest, ok := strings.Cut(strings.ReplaceAll(string(line), "\x00", " "), "-spki-list="); ok {
		return []boxedBrowser{{pid, strings.Fields(rest)[0]}}
	}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for _, field := range strings.Fields(string(children)) {
			child, _ := strconv.Atoi(field)
			found = append(found, browsersOf(child)...)
		}
	}
	return found
}

// awaitWarm returns the service's only browser, once that is ready and is not before.
func awaitWarm(t *testing.T, s *cdptest.Serve, before boxedBrowser) boxedBrowser {
	t.Helper()
	var now []boxedBrowser
	testenv.Eventually(t, "one new browser is warm", func() bool {
		now = browsersOf(s.Process.Pid)
		return len(now) == 1 && now[0].pid != before.pid && strings.Contains(s.Metrics(t), `sallyport_warm_browsers{policy="shop"} 1`)
	})
	return now[0]
}

// startPage attaches to the page that a browser began with, which must be its only one.
func startPage(t *testing.T, client *cdptest.Client) *cdptest.Session {
	t.Helper()
	client.Must(t, "Target.setDiscoverTargets", cdptest.Params{"discover": true})
	created := client.WaitEvent(t, "Target.targetCreated", `"type":"page"`)
	if targets := string(client.Must(t, "Target.getTargets", nil)); strings.Count(targets, `"type":"page"`) != 1 || strings.Contains(targets, ".test") {
		t.Errorf("a new run has the targets %s", targets)
	}
	page := client.Attach(t, cdptest.Field(created, "targetInfo", "targetId"))
	page.Must(t, "Page.enable", nil)
	page.Must(t, "Page.setLifecycleEventsEnabled", cdptest.Params{"enabled": true})
	return page
}

// warmStarts says for each browser so far whether it was warm.
func warmStarts(t *testing.T, s *cdptest.Serve) (warm []bool) {
	for _, line := range s.Record(t) {
		if line.Type == "browser_start" {
			warm = append(warm, strings.Contains(line.Raw, `"warm":true`))
		}
	}
	return warm
}

func TestAWarmBrowserIsUnusedAndServesOneRun(t *testing.T) {
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if r.URL.Path == "/file" {
			w.Header().Set("Content-Disposition", "attachment; filename=file.txt")
		}
		_, _ = fmt.Fprint(w, "<title>shop</title>")
	}))
	s := cdptest.StartServe(t, policyText(t, origin, "shop", "hosts: {read: [app.test]}\nallow: {downloads: [app.test]}"), "--max-runs", "1")
	var before boxedBrowser
	for runs := range 2 {
		warm := awaitWarm(t, s, before)
		if folders, _ := filepath.Glob(filepath.Join(s.StateDir, "runs", "*")); len(folders) != runs || warm.key == before.key {
			t.Fatalf("after %d runs the records are %v, and the keys %q and %q", runs, folders, before.key, warm.key)
		}
		testenv.Eventually(t, "the slot is free", func() bool { return strings.Contains(s.Metrics(t), `sallyport_runs_active{policy="shop"} 0`) })
		client := s.Connect(t)
		page := startPage(t, client)
		page.Navigate(t, "https://app.test/")
		if got := page.Eval(t, `document.title + document.cookie + localStorage.length`); got != "shop0" {
			t.Errorf("run %d sees %q", runs, got)
		}
		page.Eval(t, `document.cookie = "who=me; max-age=1000"; localStorage.who = "me"; fetch("https://gone.test/").catch(() => 0).then(() => 0)`)

		// Its folder has moved since its box was made.
		folder := t.TempDir()
		client.Must(t, "Browser.setDownloadBehavior", cdptest.Params{"behavior": "allow", "downloadPath": folder, "eventsEnabled": true})
		page.Must(t, "Page.navigate", cdptest.Params{"url": "https://app.test/file"})
		client.WaitEvent(t, "Browser.downloadProgress", `"completed"`)
		_, err := os.Stat(filepath.Join(folder, "file.txt"))
		testenv.Check(t, err)
		_, _ = client.Call("Browser.close", nil) // The answer may not beat the end.
		before = warm
	}
	s.Stop(t)
	if got := warmStarts(t, s); !slices.Equal(got, []bool{true, true}) {
		t.Errorf("warm: %v", got)
	}
	if slices.ContainsFunc(origin.Arrivals(), func(a testenv.Arrival) bool { return a.Host != "app.test" }) {
		t.Error("an undeclared host was reached")
	}
	if left, _ := filepath.Glob(filepath.Join(s.StateDir, "warm", "*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestWarmBrowsersFollowAReloadADenyListAndADrain(t *testing.T) {
	origin := testenv.NewOrigin(t, nil)
	deny := write(t, filepath.Join(t.TempDir(), "deny"), "# none yet\n")
	s := cdptest.StartServe(t, policyText(t, origin, "shop", "hosts: {read: [app.test, gone.test]}"), "--deny-list", deny)
	first := awaitWarm(t, s, boxedBrowser{})
	write(t, s.PolicyFile, policyText(t, origin, "shop", "hosts: {read: [app.test, denied.test]}"))
	reload(t, s, "reloaded;")
	if slices.Contains(browsersOf(s.Process.Pid), first) {
		t.Error("a warm browser outlived a reload")
	}
	second := awaitWarm(t, s, first)
	write(t, s.PolicyFile, "not: a policy")
	write(t, deny, "denied.test\n")
	reload(t, s, "only additions to the deny list")

	s.Connect(t).NewPage(t, "https://app.test/").Eval(t, `Promise.allSettled(["gone", "denied"].map(name => fetch("https://" + name + ".test/"))).then(() => 0)`)
	if arrivals := origin.Arrivals(); len(arrivals) == 0 || slices.ContainsFunc(arrivals, func(a testenv.Arrival) bool { return a.Host != "app.test" }) {
		t.Errorf("arrived: %v", arrivals)
	}
	testenv.Eventually(t, "the pool is full again", func() bool { return len(browsersOf(s.Process.Pid)) == 2 })
	testenv.Check(t, s.Process.Signal(syscall.SIGTERM))
	testenv.Eventually(t, "only the live run has a browser", func() bool { return slices.Equal(browsersOf(s.Process.Pid), []boxedBrowser{second}) })
	testenv.Contains(t, s.Metrics(t), `sallyport_warm_browsers{policy="shop"} 0`)
}

func TestADeadOrHungWarmBrowserIsNeverHandedOut(t *testing.T) {
	s := cdptest.StartServe(t, policyText(t, testenv.NewOrigin(t, nil), "shop", "hosts: {read: [app.test]}"))
	killed := awaitWarm(t, s, boxedBrowser{})
	testenv.Check(t, syscall.Kill(killed.pid, syscall.SIGKILL))
	s.WaitLog(t, "will be replaced: the browser ended")
	hung := awaitWarm(t, s, killed)
	testenv.Check(t, syscall.Kill(hung.pid, syscall.SIGSTOP))
	s.Connect(t).NewPage(t, "https://app.test/")
	s.WaitLog(t, "did not answer")
	if slices.Contains(browsersOf(s.Process.Pid), hung) {
		t.Error("the hung browser is still there")
	}
	s.Stop(t)
	if got := warmStarts(t, s); !slices.Equal(got, []bool{false}) {
		t.Errorf("warm: %v", got)
	}
}

func TestWarmZeroStartsNoBrowserAhead(t *testing.T) {
	s := cdptest.StartServe(t, policyText(t, testenv.NewOrigin(t, nil), "shop", "hosts: {read: [app.test]}"), "--warm", "0")
	if found := browsersOf(s.Process.Pid); len(found) > 0 {
		t.Errorf("browsers: %v", found)
	}
	s.Connect(t).NewPage(t, "https://app.test/")
}
