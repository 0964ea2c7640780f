package bench

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const benchClient = "playwright-bench.js"

// sides is a guarded Playwright client, and a source of unguarded ones that reach their browser in the same way:
// launched over a pipe, or with -connect over a WebSocket, on which plain Chromium compresses each message.
type sides struct {
	guarded    *playwright
	supervisor int // its process id
	unguarded  func(flags ...[]string) *playwright
	relayed    func(origin string, flags []string) *playwright // nil with -connect
}

// A control is a client whose time shows how to read the guarded one's.
type control struct {
	name   string
	client *playwright
}

// controls gives a second plain browser, which shows the noise, and one behind a bare relay to origin, which shows the floor.
func (s sides) controls(origin string, flags []string) (all []control) {
	if *controls {
		all = append(all, control{"plain", s.unguarded(flags)})
		if s.relayed != nil {
			all = append(all, control{"relay", s.relayed(origin, flags)})
		}
	}
	return all
}

func newSides(b *testing.B, binary, policy string) sides {
	if *connect {
		return connectedSides(b, binary, policy)
	}
	return launchedSides(b, binary, policy, benchClient)
}

func launchedSides(b *testing.B, binary, policy, client string) sides {
	folder := shortTempDir(b)
	policyFile := filepath.Join(folder, "policy.yaml")
	testenv.Check(b, os.WriteFile(policyFile, []byte(policy), 0o600))
	run := exec.Command(testenv.Sallyport(b), append([]string{"run", "--state-dir", filepath.Join(folder, "state"), "--policy", policyFile, "--"},
		testenv.Node(b, client, `{"chromiumSandbox": true}`)...)...)
	run.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	guarded := startPlaywright(b, run)
	same := browserFlags(b, run.Process.Pid)
	launch := func(executable string, flags []string, variables ...string) *playwright {
		args := append(slices.Concat(same, flags), "--no-startup-window", "--user-data-dir="+shortTempDir(b))
		options, err := json.Marshal(params{"executablePath": executable, "ignoreDefaultArgs": true, "args": args})
		testenv.Check(b, err)
		node := testenv.Node(b, client, string(options))
		cmd := exec.Command(node[0], node[1:]...)
		cmd.SysProcAttr, cmd.Env = unprivileged(), append(os.Environ(), variables...)
		return startPlaywright(b, cmd)
	}
	self, err := os.Executable()
	testenv.Check(b, err)
	return sides{
		guarded: guarded, supervisor: run.Process.Pid,
		unguarded: func(flags ...[]string) *playwright { return launch(unwrapped(b, binary), slices.Concat(flags...)) },
		relayed: func(origin string, flags []string) *playwright {
			return launch(self, flags, relayVariable+"="+unwrapped(b, binary)+" "+origin)
		},
	}
}

func connectedSides(b *testing.B, binary, policy string) sides {
	connectTo := func(address string) *playwright {
		node := testenv.Node(b, benchClient, address)
		return startPlaywright(b, exec.Command(node[0], node[1:]...))
	}
	guard := cdptest.StartServe(b, policy, "--warm", "0")
	address, same := guardedAddress(b, guard)
	return sides{guarded: connectTo(address), supervisor: guard.Process.Pid, unguarded: func(flags ...[]string) *playwright {
		return connectTo(unguardedAddress(b, binary, same, slices.Concat(flags...)))
	}}
}

// guardedAddress starts a run, and returns its ws:// address and its browser's flags.
func guardedAddress(b *testing.B, guard *cdptest.Serve) (address string, flags []string) {
	address = guard.NewAddress(b)
	cdptest.Dial(b, address).Must(b, "Browser.getVersion", nil)
	return address, browserFlags(b, guard.Process.Pid)
}

// unguardedAddress starts a plain browser, and returns its ws:// address.
func unguardedAddress(b *testing.B, binary string, flags ...[]string) string {
	address := freeAddress(b)
	_, port, _ := net.SplitHostPort(address)
	cdptest.StartPlain(b, unwrapped(b, binary), append(slices.Concat(flags...), "--remote-debugging-port="+port)...)
	response, err := http.Get("http://" + address + "/json/version")
	testenv.Check(b, err)
	defer func() { _ = response.Body.Close() }()
	version, err := io.ReadAll(response.Body)
	testenv.Check(b, err)
	return cdptest.Field(version, "webSocketDebuggerUrl")
}
