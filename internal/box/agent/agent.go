// Package agent starts the agent's command so that whatever browser it launches is our shim.
// It limits the files that the agent reads and writes, and takes its network away.
package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"

	"sallyport/internal/box/linux"

	"golang.org/x/sys/unix"
)

const namespaceRemedy = "`run` needs user and mount namespaces. On Ubuntu, give sallyport an AppArmor profile with `userns,`; " +
	"in a container, use a seccomp profile that allows them"

// Spec describes the command and the shim that its browsers become.
type Spec struct {
	Command []string
	Env     []string // added to our own environment
	Dir     string   // an empty private folder; the shim appears in it for the agent alone
	Shim    string   // the shim's script
	Browser string   // the real browser's path, to cover besides the usual ones
	Clock   *Clock   // if set, it learns which processes are the agent's

	Offer   Offer // for FindOuter
	Files   *Files
	Network *Network // nil shares ours

	Terminal *Terminal // if set, it takes the real terminal's place
}

// Process is a running agent. It has our stdio and our process group, unless it has a Terminal: then it leads that one's session.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}

	namespace *os.File // of its mounts; held open, so that its number goes to no other
	box       string   // that namespace's name
	terminal  *Terminal
}

// Start returns once the command is running, or with the reason why it is not.
func Start(spec Spec) (*Process, error) {
	path, err := exec.LookPath(spec.Command[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // As in a shell, "." in PATH counts.
		return nil, fmt.Errorf("cannot start %q: %w; check its name and PATH", spec.Command[0], errors.Unwrap(err))
	}
	network, err := spec.Network.newHandover()
	if err != nil {
		return nil, err
	}
	layout := plan{
		Path: path, Dir: spec.Dir, Shim: spec.Shim, Offer: spec.Offer,
		Cover: installedBrowsers(spec.Browser), Keep: playwrightTools(),
		Files: spec.Files, Network: network, Root: isRoot(),
	}
	if spec.Terminal != nil {
		layout.Terminal = &spec.Terminal.plan
	}
	encoded, err := layout.store()
	if err != nil {
		return nil, fmt.Errorf("cannot hand the agent's box its layout: %w", err)
	}
	defer func() { _ = encoded.Close() }()
	failure, report, err := reportPipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = failure.Close() }()

	cmd := &exec.Cmd{
		Path:  "/proc/self/exe",
		Args:  append([]string{setupName, strconv.Itoa(report), strconv.Itoa(int(encoded.Fd()))}, spec.Command...),
		Env:   append(append(os.Environ(), redirections(spec.Dir)...), spec.Env...),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		SysProcAttr: layout.isolate(&syscall.SysProcAttr{Pdeathsig: unix.SIGKILL}),
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that forked, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Status reads the outcome.
		}
		close(p.done)
	}()
	err = <-started
	_ = unix.Close(report)
	if err == nil {
		p.namespace, p.box = holdMounts(strconv.Itoa(cmd.Process.Pid))
	}
	network.receive()
	if err != nil {
		return nil, fmt.Errorf("cannot give the agent its namespaces: %w. %s", err, namespaceRemedy)
	}
	if problem, _ := io.ReadAll(failure); len(problem) > 0 {
		p.Stop(0)
		return nil, errors.New(string(problem))
	}
	if p.terminal = spec.Terminal; p.terminal != nil {
		p.terminal.attach(p)
	}
	if spec.Clock != nil {
		spec.Clock.agent.Store(p)
	}
	return p, nil
}

// store returns the plan as a file that the child inherits. It can outgrow an argument.
func (p plan) store() (*os.File, error) {
	fd, err := unix.MemfdCreate("plan", 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "plan")
	if err = json.NewEncoder(file).Encode(p); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	return file, err
}

// reportPipe returns a pipe whose writing end the child inherits under its own
// number, so that descriptors which our caller left open for the agent keep theirs.
func reportPipe() (*os.File, int, error) {
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return nil, 0, fmt.Errorf("cannot make a pipe: %w", err)
	}
	unix.CloseOnExec(ends[0])
	return os.NewFile(uintptr(ends[0]), "setup"), ends[1], nil
}

// redirections are the variables by which clients choose a browser.
func redirections(dir string) []string {
	env := []string{
		"PLAYWRIGHT_BROWSERS_PATH=" + filepath.Join(dir, playwrightFolder),
		"PLAYWRIGHT_SKIP_BROWSER_GC=1", // `playwright install` would remove the revisions on offer
		// browser-use would fetch extensions that the box never loads.
		"BROWSER_USE_DISABLE_EXTENSIONS=1",
		"AGENT_BROWSER_SOCKET_DIR=" + filepath.Join(dir, daemonFolder),
		"AGENT_BROWSER_NO_VERSION_CHECK=1", // It would look for a newer Chrome, which it cannot choose here.
	}
	path := os.Getenv("PATH")
	if path == "" {
		path = "/usr/local/bin:/usr/bin:/bin"
	}
	env = append(env, "PATH="+filepath.Join(dir, binFolder)+":"+path)
	for _, name := range []string{
		"PLAYWRIGHT_MCP_EXECUTABLE_PATH", "PUPPETEER_EXECUTABLE_PATH", "AGENT_BROWSER_EXECUTABLE_PATH",
		"CHROME_PATH", "CHROME_BIN", "SE_BROWSER_PATH",
	} {
		env = append(env, name+"="+shimPath(dir))
	}
	return env
}

// Done is closed when the command has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Status waits, and gives the exit status as a shell would: 128+n after signal n.
func (p *Process) Status() int {
	<-p.done
	return linux.ExitStatus(p.cmd.ProcessState.Sys().(syscall.WaitStatus))
}
