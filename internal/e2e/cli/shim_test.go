package cli

import (
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func chrome(args ...string) *exec.Cmd { return exec.Command(os.Getenv("CHROME_PATH"), args...) }

func launchOnPipe(t *testing.T, args ...string) (*testenv.Process, *cdptest.Client) {
	theirIn, ourOut, err := os.Pipe()
	testenv.Check(t, err)
	ourIn, theirOut, err := os.Pipe()
	testenv.Check(t, err)
	cmd := chrome(append(args, "--remote-debugging-pipe")...)
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	shim := testenv.Start(t, cmd)
	_, _ = theirIn.Close(), theirOut.Close()
	return shim, cdptest.Pipe(t, ourIn, ourOut)
}

func launchOnPort(t *testing.T, args ...string) (*testenv.Process, *url.URL) {
	shim := testenv.Start(t, chrome(args...))
	address, err := url.Parse(shim.Output.After(t, "DevTools listening on "))
	testenv.Check(t, err)
	return shim, address
}

func loadsDocs(t *testing.T, client *cdptest.Client) *cdptest.Session {
	t.Helper()
	page := client.NewPage(t, "https://docs.test/")
	if title := page.Eval(t, "document.title"); title != "docs" {
		t.Fatalf("title %q", title)
	}
	return page
}

func TestShimSpeaksEveryStyle(t *testing.T) {
	if !isAgent() {
		s := newSite(t, "")
		run := testenv.Start(t, s.agentCommand(t))
		run.Exits(t, 0, "reaches only well-known model providers", "watch it at http://127.0.0.1:", "--read evil.test", "sallyport: cannot open the debugging port")
		if n := strings.Count(run.Output.String(), "--host-resolver-rules"); n != 1 || strings.Contains(run.Output.String(), "hunter2") {
			t.Errorf("the dropped flag was named %d times, or with its value", n)
		}
		entries, count := s.record(t)
		if count["browser_start"] != 4 || count["browser_end"] != 4 || entries[0].Type != "run_start" || entries[len(entries)-1].Type != "run_end" {
			t.Errorf("record holds %v", count)
		}
		testenv.Contains(t, fmt.Sprint(entries), "--host-resolver-rules")
		if slices.ContainsFunc(s.origin.Arrivals(), func(a testenv.Arrival) bool { return a.Host != "docs.test" }) {
			t.Error("an undeclared host was reached")
		}
		for _, pattern := range []string{"tmp/sallyport-*", "state/runs/*/exchange"} {
			if left, _ := filepath.Glob(s.Path(pattern)); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		}
		return
	}
	const unsafeFlag = "--host-resolver-rules=MAP hunter2.test 127.0.0.1:1"
	t.Run("pipe, ended by Browser.close", func(t *testing.T) {
		shim, client := launchOnPipe(t, "--headless", "--no-startup-window", unsafeFlag)
		_, _ = loadsDocs(t, client).Call("Page.navigate", cdptest.Params{"url": "https://evil.test/"})
		_, _ = client.Call("Browser.close", nil)
		shim.Exits(t, 0)
	})
	t.Run("port 0, ended by SIGTERM", func(t *testing.T) {
		profile := filepath.Join(t.TempDir(), "new")
		shim, address := launchOnPort(t, "--remote-debugging-port=0", "--user-data-dir="+profile, unsafeFlag)
		active, err := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
		if string(active) != address.Port()+"\n"+address.Path {
			t.Errorf("DevToolsActivePort holds %q, %v", active, err)
		}
		for _, path := range []string{"/json/version", "/json/version/"} {
			_, body := testenv.Get(t, "http://"+address.Host+path)
			testenv.Contains(t, body, address.String(), "Chrome/")
		}
		cdptest.Dial(t, address.String()).Close()
		client := cdptest.Dial(t, address.String())
		loadsDocs(t, client)
		for _, path := range []string{"/json", "/json/list"} {
			_, body := testenv.Get(t, "http://"+address.Host+path)
			var pages []struct{ URL, WebSocketDebuggerURL string }
			testenv.Check(t, json.Unmarshal([]byte(body), &pages))
			at := slices.IndexFunc(pages, func(p struct{ URL, WebSocketDebuggerURL string }) bool { return p.URL == "https://docs.test/" })
			if at < 0 || cdptest.Dial(t, pages[at].WebSocketDebuggerURL).Eval(t, "document.title") != "docs" {
				t.Errorf("no way to the page in %s", body)
			}
		}
		testenv.Check(t, shim.Signal(syscall.SIGTERM))
		shim.Exits(t, 0)
		<-client.Done()
		if left, _ := os.ReadDir(profile); len(left) > 0 {
			t.Errorf("the client's folder holds %v", left)
		}
	})
	t.Run("fixed port, ended by SIGKILL", func(t *testing.T) {
		shim, address := launchOnPort(t, "--remote-debugging-port=9555")
		if address.Host != "127.0.0.1:9555" {
			t.Fatal(address)
		}
		client := cdptest.Dial(t, address.String())
		client.Must(t, "Browser.getVersion", nil)

		second := testenv.Start(t, chrome("--remote-debugging-port=9555"))
		second.Exits(t, 1, "address already in use")

		testenv.Check(t, shim.Kill())
		testenv.Eventually(t, "the browser has gone", func() bool {
			_, err := client.Call("Browser.getVersion", nil)
			return err != nil
		})
		testenv.Eventually(t, "the port is free", func() bool {
			l, err := net.Listen("tcp", address.Host)
			return err == nil && l.Close() == nil
		})
	})
	t.Run("SALLYPORT_CDP_URL", func(t *testing.T) {
		loadsDocs(t, cdptest.Dial(t, os.Getenv("SALLYPORT_CDP_URL")))
	})
	t.Run("nothing to drive it", func(t *testing.T) {
		for _, args := range [][]string{{"--screenshot"}, {"--remote-debugging-pipe"}, {"--remote-debugging-port=x"}} {
			testenv.Start(t, chrome(args...)).Exits(t, 1)
		}
	})
}

func TestEveryUsualPathIsTheShim(t *testing.T) {
	cached := []string{
		".cache/ms-playwright/chromium-1187/chrome-linux/chrome",
		".cache/ms-playwright/chromium_headless_shell-1260/chrome-headless-shell-linux64/chrome-headless-shell",
		".cache/puppeteer/chrome/linux-156.0.1.2/chrome-linux64/chrome",
		".agent-browser/browsers/chrome-156.0.1.2/chrome",
		".agent-browser/browsers/chrome-156.0.1.1/chrome-linux64/chrome",
	}
	const ffmpeg = "ffmpeg-1011/ffmpeg-linux"
	if !isAgent() {
		for _, unprivileged := range []bool{false, true} {
			t.Run(fmt.Sprint("unprivileged=", unprivileged), func(t *testing.T) {
				s := newSite(t, "")
				for _, name := range append(cached, ".cache/ms-playwright/"+ffmpeg, "launcher") {
					testenv.Check(t, os.MkdirAll(filepath.Dir(s.Path(name)), 0o755))
					testenv.Check(t, os.WriteFile(s.Path(name), []byte("untouched"), 0o755))
				}
				testenv.Check(t, os.Symlink("launcher", s.Path("chromium-browser")))
				if unprivileged {
					s.withoutRoot(t)
				}
				before, _ := filepath.Glob("/opt/*/*")
				cmd := s.agentCommand(t)
				cmd.Env = append(cmd.Env, "PATH="+os.Getenv("PATH")+":"+s.Dir, "REAL_BROWSER="+testenv.Chromium(t), "OPT="+strings.Join(before, ":"))
				run := testenv.Start(t, cmd)
				run.Exits(t, 0)
				if unprivileged {
					testenv.Contains(t, run.Output.String(), "capabilities 0000000000000000 0000000000000000")
				}
				if after, _ := filepath.Glob("/opt/*/*"); !slices.Equal(before, after) {
					t.Errorf("the host's /opt changed to %v", after)
				}
				if data, _ := os.ReadFile(s.Path(cached[0])); string(data) != "untouched" {
					t.Error("the host's cache changed")
				}
			})
		}
		return
	}
	fmt.Println("capabilities", testenv.ProcStatus(os.Getpid(), "CapPrm"), testenv.ProcStatus(os.Getpid(), "CapAmb"))
	playwright := os.Getenv("PLAYWRIGHT_BROWSERS_PATH")
	paths := append(cached, "./chromium-browser", "chrome", "google-chrome", os.Getenv("REAL_BROWSER"),
		"/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge",
		playwright+"/chromium-1260/chrome-linux64/chrome", playwright+"/chromium-1400/chrome-linux-arm64/chrome",
		playwright+"/chromium_headless_shell-1260/chrome-headless-shell-linux64/chrome-headless-shell")
	for _, name := range []string{"PLAYWRIGHT_MCP_EXECUTABLE_PATH", "PUPPETEER_EXECUTABLE_PATH", "AGENT_BROWSER_EXECUTABLE_PATH", "CHROME_PATH", "SE_BROWSER_PATH"} {
		paths = append(paths, os.Getenv(name))
	}
	for _, path := range []string{"/usr/bin/chromium", "/usr/lib/chromium/chromium", "/usr/bin/chromium-headless-shell"} {
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		cmd := exec.Command(path, "--version")
		cmd.Env = []string{"GORACE=atexit_sleep_ms=0"} // Nothing of ours; the race detector would idle for a second.
		script, _ := os.ReadFile(cmd.Path)
		version, err := cmd.CombinedOutput()
		if err != nil || len(script) > 4096 || !strings.Contains(string(script), "__shim") || !strings.Contains(string(version), "Chrom") {
			t.Errorf("%s is not a working shim: %q, %v", path, version, err)
		}
	}
	for _, path := range []string{filepath.Join(playwright, ffmpeg), "launcher"} {
		if data, err := os.ReadFile(path); string(data) != "untouched" {
			t.Errorf("%s is hidden: %v", path, err)
		}
	}
	for _, path := range filepath.SplitList(os.Getenv("OPT")) {
		if _, err := os.Lstat(path); os.IsNotExist(err) {
			t.Errorf("%s is hidden", path)
		}
	}
	_, client := launchOnPipe(t, "--headless")
	loadsDocs(t, client)
}

func TestKeptProfile(t *testing.T) {
	if !isAgent() {
		s := newSite(t, "")
		testenv.Start(t, s.agentCommand(t)).Exits(t, 0, "blocked a browser (profile)")
		if _, count := s.record(t); count["browser_start"] != 3 {
			t.Errorf("record holds %v", count)
		}
		if _, err := os.Lstat(s.Path("state/inside")); err == nil {
			t.Error("the supervisor made a folder that the agent cannot")
		}
		return
	}
	shim, client := launchOnPipe(t, "--user-data-dir=profile")
	loadsDocs(t, client).Eval(t, `localStorage.kept = "yes"`)
	second := testenv.Start(t, chrome("--remote-debugging-port=0", "--user-data-dir=./profile/"))
	// The agent cannot make this folder, which still gets a browser.
	launchOnPort(t, "--remote-debugging-port=0", "--user-data-dir=state/inside")
	second.Exits(t, 1, "(profile)", "another browser is using it")
	testenv.Check(t, shim.Signal(syscall.SIGTERM))
	shim.Exits(t, 0)

	_, client = launchOnPipe(t, "--user-data-dir=profile")
	if kept := loadsDocs(t, client).Eval(t, "localStorage.kept"); kept != "yes" {
		t.Errorf("the profile kept %v", kept)
	}
}
