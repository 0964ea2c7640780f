package clients

import (
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"sallyport/internal/testenv"
)

// agentBrowser is the native program, which the package's own command starts.
func agentBrowser(t *testing.T) string {
	architecture := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	return testenv.Installed(t, "testdata/clients/node_modules/agent-browser/bin/agent-browser-linux-"+architecture)
}

// outsideDaemon listens where agent-browser's daemon would, and counts who comes.
func (d *fixture) outsideDaemon() *atomic.Int32 {
	d.Write(d, ".agent-browser/default.pid", strconv.Itoa(d.idleProcess()))
	d.Write(d, ".agent-browser/default.version", "0.41.2")
	listener, err := net.Listen("unix", d.Path(".agent-browser/default.sock"))
	testenv.Check(d, err)
	d.Cleanup(func() { _ = listener.Close() })
	var calls atomic.Int32
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			calls.Add(1)
			_, _ = io.WriteString(conn, `{"success":true,"data":{}}`+"\n")
			_ = conn.Close()
		}
	}()
	return &calls
}

func (d *fixture) idleProcess() int {
	cmd := d.Command(d, "cat")
	testenv.Start(d, cmd)
	return cmd.Process.Pid
}

func TestAgentBrowserUsesOnlyADaemonOfItsRun(t *testing.T) {
	d := newFixture(t, readingPolicy)
	calls := d.outsideDaemon()
	// The last command has lost our variables, as under an MCP host.
	const script = `sh "$0" "$1" && cp "$AGENT_BROWSER_SOCKET_DIR/default.pid" daemon.pid || exit
			env -i HOME="$HOME" PATH="$PATH" "$1" get url; true`
	tour := testenv.Installed(t, "testdata/clients/agent-browser-visit.sh")
	d.checkVisit(d.run(d.RunLine(d, []string{"sh", "-c", script, tour, agentBrowser(t)})))
	d.wantNoKeptProfile()
	if n := calls.Load(); n > 0 {
		t.Errorf("the daemon outside the run was called %d times", n)
	}
	if _, err := os.Stat(d.Path(".agent-browser/default.sock")); err != nil {
		t.Errorf("the daemon outside the run lost its socket: %v", err)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(d.Read(d, "daemon.pid")))
	if testenv.Check(t, err); testenv.Alive(pid) && strings.Contains(testenv.ProcFile(pid, "comm"), "agent-browser") {
		t.Error("the run's daemon outlived it")
		if daemon, err := os.FindProcess(pid); err == nil {
			_ = daemon.Kill()
		}
	}
}
