package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"sallyport/internal/run/chromium"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const (
	firstHost       = "first.test"
	firstPageClient = "playwright-first-page.js"
)

// firstPageOrder tells the client how to get its browser.
type firstPageOrder struct {
	URL       string         `json:"url"`
	Connect   string         `json:"connect,omitempty"`
	Launch    map[string]any `json:"launch,omitempty"`
	StartPage bool           `json:"startPage"`
}

func (o firstPageOrder) String() string {
	o.URL = "https://" + firstHost + "/"
	text, _ := json.Marshal(o)
	return string(text)
}

// BenchmarkRunStart times a Playwright program from its process's start to its first page's load event,
// under `run` over unguarded. Only a program that has run before gets its browser started ahead.
func BenchmarkRunStart(b *testing.B) {
	b.Run("again", func(b *testing.B) { runStart(b, false) })
	b.Run("first", func(b *testing.B) { runStart(b, true) })
}

func runStart(b *testing.B, forget bool) {
	inEachBrowser(b, func(b *testing.B, binary string) {
		site := testenv.NewOrigin(b, nil)
		dir, err := os.MkdirTemp("", "start-") // Short, for the control socket's path.
		testenv.Check(b, err)
		b.Cleanup(func() { _ = os.RemoveAll(dir) })
		policyFile, state := filepath.Join(dir, "policy.yaml"), filepath.Join(dir, "state")
		testenv.Check(b, os.WriteFile(policyFile, []byte(firstPagePolicy(site, binary)), 0o600))
		plain := testenv.Node(b, firstPageClient, firstPageOrder{Launch: plainLaunch(b, site, binary)}.String())
		guarded := append([]string{testenv.Sallyport(b), "run", "--state-dir", state, "--policy", policyFile, "--"},
			testenv.Node(b, firstPageClient, firstPageOrder{Launch: map[string]any{"chromiumSandbox": true}}.String())...)

		timed := func(cmd *exec.Cmd) float64 {
			settle()
			start := time.Now()
			client := startFirstPageClient(b, cmd)
			_, loaded := client.awaitPage(b)
			testenv.Check(b, cmd.Wait())
			return milliseconds(loaded.Sub(start))
		}
		startsByTurns(b, site, func() float64 { return timed(notAsRoot(b, plain)) }, func() float64 {
			if forget {
				testenv.Check(b, os.RemoveAll(filepath.Join(state, "launches")))
			}
			return timed(exec.CommandContext(b.Context(), guarded[0], guarded[1:]...))
		})
	})
}

// BenchmarkServeConnect times, inside one Playwright client, from connecting to a service with a warm browser
// to the first page's load event, over the same from a plain launch. The page is a new one, or the browser's own.
func BenchmarkServeConnect(b *testing.B) {
	b.Run("new-page", func(b *testing.B) { serveConnect(b, false) })
	b.Run("start-page", func(b *testing.B) { serveConnect(b, true) })
}

func serveConnect(b *testing.B, startPage bool) {
	inEachBrowser(b, func(b *testing.B, binary string) {
		site := testenv.NewOrigin(b, nil)
		guard := cdptest.StartServe(b, firstPagePolicy(site, binary))
		cmd := notAsRoot(b, testenv.Node(b, firstPageClient))
		orders, err := cmd.StdinPipe()
		testenv.Check(b, err)
		client := startFirstPageClient(b, cmd)
		defer func() { _, _ = orders.Close(), cmd.Wait() }()

		timed := func(order firstPageOrder) func() float64 {
			return func() float64 {
				testenv.Eventually(b, "the pool is full, so that neither side shares the processors with its refill", func() bool {
					page := guard.Metrics(b)
					return strings.Contains(page, `sallyport_warm_browsers{policy="bench"} 1`) && strings.Contains(page, `sallyport_runs_active{policy="bench"} 0`)
				})
				settle()
				_, err := fmt.Fprintln(orders, order)
				testenv.Check(b, err)
				took, _ := client.awaitPage(b)
				return took
			}
		}
		startsByTurns(b, site, timed(firstPageOrder{Launch: plainLaunch(b, site, binary), StartPage: startPage}),
			timed(firstPageOrder{Connect: guard.URL, StartPage: startPage}))
	})
}

// startsByTurns alternates which side goes first.
func startsByTurns(b *testing.B, site *testenv.Origin, plain, guarded func() float64) {
	arms := []*arm{{turn: func(int) float64 { return plain() }}, {turn: func(int) float64 { return guarded() }}}
	interleave(b, warmUpRounds, rounds, arms...)
	if got, want := len(site.Arrivals()), 2*(warmUpRounds+rounds); got < want {
		b.Fatalf("the origin saw %d requests, want %d", got, want)
	}
	report(b, arms[0].times, arms[1].times, ratiosOf(arms[1].times, arms[0].times))
}

func firstPagePolicy(site *testenv.Origin, binary string) string {
	return fmt.Sprintf("version: 1\nname: bench\nhosts: {read: [%s]}\nbrowser: {path: %q}\n%s", firstHost, binary, site.Upstream(firstHost))
}

// plainLaunch skips the distribution's wrapper script, as the guard does.
func plainLaunch(b *testing.B, site *testenv.Origin, binary string) map[string]any {
	found, err := chromium.Find(binary)
	testenv.Check(b, err)
	return map[string]any{"executablePath": found.Path, "args": site.ChromiumFlags(), "chromiumSandbox": true}
}

// notAsRoot lets a plain Chromium keep its sandbox, which it does only if it does not see itself as root.
func notAsRoot(b *testing.B, command []string) *exec.Cmd {
	cmd := exec.CommandContext(b.Context(), command[0], command[1:]...)
	if os.Geteuid() == 0 {
		disguise := []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}}
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: disguise, GidMappings: disguise}
	}
	return cmd
}

type firstPageOutput struct {
	lines  *bufio.Scanner
	stderr testenv.Journal[string]
}

func (o *firstPageOutput) Write(p []byte) (int, error) {
	o.stderr.Add(string(p))
	return len(p), nil
}

func startFirstPageClient(b *testing.B, cmd *exec.Cmd) *firstPageOutput {
	stdout, err := cmd.StdoutPipe()
	testenv.Check(b, err)
	output := &firstPageOutput{lines: bufio.NewScanner(stdout)}
	cmd.Stderr = output
	testenv.Check(b, cmd.Start())
	return output
}

// awaitPage returns, once the browser has closed, the client's own count of milliseconds and when it told of the load event.
func (o *firstPageOutput) awaitPage(b *testing.B) (took float64, loaded time.Time) {
	next := func() string {
		o.lines.Scan()
		return o.lines.Text()
	}
	count := next()
	loaded = time.Now()
	took, err := strconv.ParseFloat(count, 64)
	if title, end := next(), next(); err != nil || title != "origin" || end != "closed" {
		b.Fatalf("the client printed %q, %q, %q\n%s", count, title, end, strings.Join(o.stderr.All(), ""))
	}
	return took, loaded
}
