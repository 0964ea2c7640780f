package cli

import (
	"os"
	"path/filepath"
	"testing"

	"sallyport/internal/testenv"
)

func TestABrowserStartedAheadGoesOnlyToTheSameLaunch(t *testing.T) {
	const variable = "PRESTART_USER_AGENT"
	if isAgent() && os.Getenv(variable) == "" {
		return
	} else if isAgent() {
		const throwaway = "--user-data-dir=tmp/playwright_chromiumdev_profile-a1B2c3"
		_, client := launchOnPipe(t, throwaway, "--headless", "--no-startup-window", "--user-agent="+os.Getenv(variable))
		if got := loadsDocs(t, client).Eval(t, "navigator.userAgent + document.cookie"); got != os.Getenv(variable) {
			t.Errorf("the page sees %q", got)
		}
		loadsDocs(t, client).Eval(t, `document.cookie = "who=me; max-age=1000"`)
		return
	}
	s := newSite(t, "browser: {path: "+testenv.HeadlessShell(t)+"}\n")
	for i, step := range []struct {
		userAgent string
		warm      bool
	}{{"one", false}, {"one", true}, {"two", false}} {
		cmd := s.agentCommand(t)
		cmd.Env = append(cmd.Env, variable+"="+step.userAgent)
		testenv.Start(t, cmd).Exits(t, 0)
		entries, count := s.record(t)
		for _, e := range entries {
			if e.Type == "browser_start" && e.Detail["warm"] != step.warm {
				t.Errorf("run %d: %v", i, e.Detail)
			}
		}
		if left, _ := filepath.Glob(s.Path("state/warm/*")); len(left) > 0 || count["browser_start"] != 1 {
			t.Errorf("run %d left %v, and its record holds %v", i, left, count)
		}
		if _, err := os.Stat(s.Path("state/profiles")); err == nil {
			t.Errorf("run %d kept a throw-away profile", i)
		}
		testenv.Run(t, s.Sallyport(t, "report", "last", "--check"), 0, ": ok\n")
		testenv.Check(t, os.RemoveAll(s.Path("state/runs")))
		testenv.Check(t, os.RemoveAll(s.Path("state/heads")))
	}
	// One is started ahead again, and nobody takes it.
	testenv.Start(t, s.agentCommand(t)).Exits(t, 123, "no_browser", "No browser was started", "$SALLYPORT_CDP_URL")
}
