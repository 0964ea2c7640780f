// Package webapp starts real web applications for tests and benchmarks, each with
// fresh data and behind a TLS front. `scripts/setup.sh apps` installs them.
// Call testenv.Main from TestMain, so that they have no network but loopback.
package webapp

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

// Every application has this account, with all rights.
const (
	User     = "ada"
	Password = "analytical-engine-1843"
)

// startPatience allows for the seconds of processor time that some applications need to start.
const startPatience = 4 * testenv.Patience

// App is an application that runs until the test ends.
type App struct {
	// Host is the name under which the front serves it.
	Host string
	// Front notes every request that reaches the application through TLS.
	Front *testenv.Origin
	// State describes what the application has stored. It does not go through the front.
	State func(testing.TB) string

	dir     string // home, data and log
	backend string
	env     []string // added to every command's environment
}

func freeAddress(t testing.TB) string {
	t.Helper()
	// Nothing else in the test's namespace takes the port before the application does.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

func port(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

func newApp(t testing.TB, host string) *App {
	t.Helper()
	a := &App{Host: host, dir: t.TempDir(), backend: freeAddress(t)}
	a.Front = testenv.NewOrigin(t, &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: a.backend})
			r.SetXForwarded()
			r.Out.Host = r.In.Host
		},
		ErrorLog: log.New(io.Discard, "", 0), // a page that is left cancels its requests
	})
	return a
}

func missing(t testing.TB, what string) {
	t.Helper()
	t.Log("the applications are installed by: scripts/setup.sh apps")
	testenv.Missing(t, what)
}

func installed(t testing.TB, path string) string {
	t.Helper()
	found, err := exec.LookPath(path)
	if err != nil {
		missing(t, path)
	}
	return found
}

// tool returns the path of a program that scripts/setup.sh has put in .tools.
func tool(t testing.TB, path string) string {
	t.Helper()
	return installed(t, filepath.Join(testenv.Root(), ".tools", path))
}

func source(name string) string { return filepath.Join(testenv.Root(), "testdata/apps", name) }

func (a *App) write(t testing.TB, name, content string) {
	t.Helper()
	path := filepath.Join(a.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// readJSON waits for a whole file, since JupyterLab rewrites a notebook in place.
func (a *App) readJSON(t testing.TB, name string, into any) {
	t.Helper()
	testenv.Eventually(t, name+" to hold JSON", func() bool {
		content, err := os.ReadFile(filepath.Join(a.dir, name))
		return err == nil && json.Unmarshal(content, into) == nil
	})
}

// command returns a command that sees none of the user's settings.
func (a *App) command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = a.dir
	cmd.Env = []string{"HOME=" + a.dir, "TMPDIR=" + a.dir, "USER=" + User, "LANG=C.UTF-8",
		"PATH=" + filepath.Dir(argv[0]) + ":/usr/bin:/bin"}
	cmd.Env = append(cmd.Env, a.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() == 0 { // Gitea refuses to run if it sees itself as root.
		disguise := []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}}
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings, cmd.SysProcAttr.GidMappings = disguise, disguise
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// run returns the output of a command that has to succeed.
func (a *App) run(t testing.TB, argv ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), startPatience)
	defer cancel()
	out, err := a.command(ctx, argv...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, out)
	}
	return strings.TrimSpace(string(out))
}

// start runs a server until the test ends, and returns once it is ready.
func (a *App) start(t testing.TB, ready func() bool, argv ...string) {
	t.Helper()
	logFile, err := os.Create(filepath.Join(a.dir, filepath.Base(argv[0])+".log"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = logFile.Close() }()
	cmd := a.command(t.Context(), argv...)
	cmd.Stdout, cmd.Stderr = logFile, logFile
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended, end := context.WithTimeout(context.Background(), startPatience)
	var waiting sync.WaitGroup
	waiting.Go(func() {
		_ = cmd.Wait()
		end()
	})
	t.Cleanup(waiting.Wait)
	for ; ended.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if ready() {
			return
		}
	}
	t.Fatalf("%q never became ready:\n%s", argv, testenv.ReadFile(t, logFile.Name()))
}

// serve starts the web server, and returns once it answers readyPath.
func (a *App) serve(t testing.TB, readyPath string, argv ...string) {
	t.Helper()
	client := http.Client{Timeout: testenv.Patience}
	a.start(t, func() bool {
		response, err := client.Get("http://" + a.backend + readyPath)
		if err != nil {
			return false
		}
		_ = response.Body.Close()
		return response.StatusCode == http.StatusOK
	}, argv...)
}
