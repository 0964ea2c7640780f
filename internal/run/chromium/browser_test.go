package chromium

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image/png"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"sallyport/internal/box/browser"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r running) pages(t *testing.T) int {
	return strings.Count(string(r.Must(t, "Target.getTargets", nil)), `"type":"page"`)
}

func (r running) close(t *testing.T) {
	_, _ = r.Call("Browser.close", nil) // the pipe may close before the reply
	<-r.browser.Done()
	must(t, r.browser.Err())
}

func TestBoxedBrowserDrawsText(t *testing.T) {
	withEachBrowser(t, func(t *testing.T, binary Binary) {
		r := launch(t, Options{Binary: binary, Flags: []string{"--user-agent=Probe/1"}, Env: []string{"TZ=Asia/Tokyo"}}, page("<h1>Sallyport</h1>"))
		tab := r.NewPage(t, "https://app.test/")
		got := tab.Eval(t, "[isSecureContext, navigator.userAgent, Intl.DateTimeFormat().resolvedOptions().timeZone].join()")
		if got != "true,Probe/1,Asia/Tokyo" {
			t.Errorf("got %v", got)
		}
		data, err := base64.StdEncoding.DecodeString(cdptest.Field(tab.Must(t, "Page.captureScreenshot", nil), "data"))
		must(t, err)
		picture, err := png.Decode(bytes.NewReader(data))
		must(t, err)
		ink := 0
		for i := range 200 * 80 {
			if red, _, _, _ := picture.At(i%200, i/200).RGBA(); red < 0x8000 {
				ink++
			}
		}
		if ink < 300 || ink > 4000 {
			t.Errorf("the heading has %d dark pixels", ink)
		}
	})
}

// descendants returns the /proc folders of the processes below pid.
func descendants(pid string) (folders []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for _, child := range strings.Fields(string(children)) {
			folders = append(append(folders, "/proc/"+child), descendants(child)...)
		}
	}
	return folders
}

func TestBoxedBrowserKeepsItsOwnSandbox(t *testing.T) {
	withEachBrowser(t, func(t *testing.T, binary Binary) {
		r := launch(t, Options{Binary: binary, Flags: []string{"--no-sandbox", "-no-sandbox"}}, nil)
		r.NewPage(t, "https://app.test/")
		processes, confined := descendants("self"), 0
		filters := func(status []byte) (count int) {
			_, rest, _ := strings.Cut(string(status), "Seccomp_filters:")
			_, _ = fmt.Sscan(rest, &count)
			return count
		}
		ours, _ := os.ReadFile("/proc/self/status")
		inherited := filters(ours) + 1 // The box adds one.
		for _, process := range processes {
			command, _ := os.ReadFile(process + "/cmdline")
			status, _ := os.ReadFile(process + "/status")
			if bytes.Contains(command, []byte("no-sandbox")) && !bytes.Contains(command, []byte("--type=")) {
				t.Errorf("started as %q", command)
			}
			_, pids, _ := strings.Cut(string(status), "NSpid:")
			pids, _, _ = strings.Cut(pids, "\n")
			// A pid on the host, one in the box, and more in Chromium's own namespaces.
			if bytes.Contains(command, []byte("--type=renderer")) && filters(status) > inherited && len(strings.Fields(pids)) > 2 {
				confined++
			}
		}
		if confined == 0 {
			t.Errorf("none of %d processes is a renderer under seccomp in a nested pid namespace", len(processes))
		}
		r.browser.Kill()
		for _, process := range processes {
			if exists(process) {
				t.Errorf("%s outlived Kill", process)
			}
		}
	})
}

func TestBoxedBrowserSeesOnlyTheExchange(t *testing.T) {
	withEachBrowser(t, func(t *testing.T, binary Binary) {
		exchange := t.TempDir()
		must(t, os.Chmod(exchange, 0o700))
		r := launch(t, Options{Binary: binary, Exchange: exchange}, nil)
		for _, name := range []string{"uploads/given.txt", "secret.txt"} {
			must(t, os.WriteFile(filepath.Join(exchange, name), []byte("text"), 0o644))
		}
		for path, visible := range map[string]bool{
			browser.BoxUploads + "/given.txt": true, exchange + "/secret.txt": false, browser.BoxUploads + "/../secret.txt": false,
			"/etc/passwd": false, "/home": false, "/root": false, "/run": false, "/usr/bin": false, "/sys": false,
		} {
			failure := cdptest.Field(r.NewPage(t, "").Must(t, "Page.navigate", cdptest.Params{"url": "file://" + path}), "errorText")
			if want := map[bool]string{false: "net::ERR_FILE_NOT_FOUND"}[visible]; failure != want {
				t.Errorf("%s: got %q, want %q", path, failure, want)
			}
		}

		r.Must(t, "Browser.setDownloadBehavior", cdptest.Params{"behavior": "allow", "downloadPath": browser.BoxDownloads, "eventsEnabled": true})
		r.NewPage(t, "https://app.test/").Eval(t,
			`Object.assign(document.createElement("a"), {href: URL.createObjectURL(new Blob(["saved"])), download: "a.txt"}).click()`)
		r.WaitEvent(t, "Browser.downloadProgress", "completed")
		if got, err := os.ReadFile(filepath.Join(exchange, "downloads/a.txt")); string(got) != "saved" {
			t.Errorf("the download is %q, %v", got, err)
		}
	})
}

func TestLoopbackGoesToTheProxy(t *testing.T) {
	withEachBrowser(t, func(t *testing.T, binary Binary) {
		host, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer func() { _ = host.Close() }()
		r := launch(t, Options{Binary: binary}, nil)
		r.NewPage(t, "").Must(t, "Page.navigate", cdptest.Params{"url": "http://" + host.Addr().String()})
		if got := r.plain.All(); len(got) == 0 || got[0].Host != host.Addr().String() {
			t.Errorf("the proxy saw %v", got)
		}
	})
}

func TestBrowserLivesWithNoPages(t *testing.T) {
	withEachBrowser(t, func(t *testing.T, binary Binary) {
		for want, startPage := range []bool{false, true} {
			r := launch(t, Options{Binary: binary, StartPage: startPage}, nil)
			r.Must(t, "Target.setDiscoverTargets", cdptest.Params{"discover": true})
			if !startPage {
				if got := r.pages(t); got != want {
					t.Errorf("%d pages at the start", got)
				}
				r.NewPage(t, "")
			}
			only := cdptest.Field(r.WaitEvent(t, "Target.targetCreated", `"type":"page"`), "targetInfo", "targetId")
			r.Must(t, "Target.closeTarget", cdptest.Params{"targetId": only})
			r.WaitEvent(t, "Target.targetDestroyed", only)
			if got := r.pages(t); got != 0 {
				t.Errorf("%d pages are left", got)
			}
			r.NewPage(t, "https://app.test/")
			r.close(t)
		}
	})
}

func TestBoxedBrowserKeepsAProfile(t *testing.T) {
	withEachBrowser(t, func(t *testing.T, binary Binary) {
		o := Options{Binary: binary, Profile: filepath.Join(t.TempDir(), "private", "profile")}
		must(t, os.MkdirAll(o.Profile, 0o700))
		first := launch(t, o, nil)
		first.NewPage(t, "https://app.test/").Eval(t, `document.cookie = "kept=1; max-age=999"`)
		first.close(t)

		second := launch(t, o, nil)
		if got := second.NewPage(t, "https://app.test/").Eval(t, "document.cookie"); got != "kept=1" {
			t.Errorf("the cookie is %q", got)
		}
		second.browser.Kill()
		launch(t, o, nil).close(t) // The killed one's lock does not stop it.
		must(t, filepath.Walk(o.Profile, func(path string, info os.FileInfo, err error) error {
			if err == nil && (int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.Name() == "SingletonLock") {
				t.Errorf("%s would get in its owner's way", path)
			}
			return err
		}))
	})
}

func TestErrHoldsTheEndOfStderr(t *testing.T) {
	// ls, which rejects Chromium's flags, stands in for a browser that fails.
	ls, err := os.ReadFile("/bin/ls")
	must(t, err)
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "chrome"), ls, 0o755))
	b, err := Start(t.Context(), Options{Binary: Binary{Path: filepath.Join(folder, "chrome")}})
	must(t, err)
	<-b.Done()
	must(t, b.Pipe().Close())
	if err := b.Err(); err == nil || !strings.Contains(err.Error(), "--remote-debugging-pipe") {
		t.Errorf("got %v", err)
	}
}

const superviseVariable = "BROWSER_TEST_SUPERVISE"

func TestBoxedBrowserEndsWithAKilledSupervisor(t *testing.T) {
	binary := find(t, testenv.Chromium(t))
	if os.Getenv(superviseVariable) != "" {
		launch(t, Options{Binary: binary}, nil).NewPage(t, "https://app.test/")
		fmt.Print("!")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	supervisor := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	supervisor.Env = append(os.Environ(), superviseVariable+"=1", "TMPDIR="+t.TempDir())
	_, err := supervisor.StdinPipe()
	must(t, err)
	out, err := supervisor.StdoutPipe()
	must(t, err)
	must(t, supervisor.Start())
	_, err = out.Read(make([]byte, 1))
	processes := descendants(fmt.Sprint(supervisor.Process.Pid))
	_ = supervisor.Process.Kill()
	_ = supervisor.Wait()
	if err != nil || len(processes) < 4 {
		t.Fatalf("%d processes, %v", len(processes), err)
	}
	deadline := time.Now().Add(2 * time.Second)
	for _, process := range processes {
		// A dead process that its new parent has not yet reaped has no command line.
		for command := []byte("?"); len(command) > 0; command, _ = os.ReadFile(process + "/cmdline") {
			if time.Now().After(deadline) {
				t.Fatalf("%s is left: %q", process, command)
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
}

func TestAsOrdinaryUser(t *testing.T) {
	testenv.Chromium(t)
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run as one")
	}
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=^TestBoxedBrowser")
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "HOME=/nonexistent", "TMPDIR=/tmp")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4242, Gid: 4242}}
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS: TestBoxedBrowserKeepsAProfile/")) {
		t.Errorf("%v\n%s", err, out)
	}
}

func BenchmarkFirstReply(b *testing.B) {
	for name, path := range map[string]string{"full": testenv.Chromium(b), "shell": testenv.HeadlessShell(b)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r := launch(b, Options{Binary: find(b, path)}, nil)
				r.Must(b, "Browser.getVersion", nil)
				r.browser.Kill()
			}
		})
	}
}
