package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

const setupName = "sallyport-agent-setup"

// plan is what the set-up process does between the new namespace and the command.
type plan struct {
	Path     string
	Files    *Files
	Overlay  Overlay
	Network  *handover // nil shares the host's
	Terminal *Terminal
	Root     bool
}

// Init builds the box and never returns if Start executed this process. Elsewhere it does nothing.
func Init() {
	if len(os.Args) <= 3 || os.Args[0] != setupName {
		return
	}
	report, _ := strconv.Atoi(os.Args[1])
	layout, _ := strconv.Atoi(os.Args[2])
	unix.CloseOnExec(report)
	err := buildBoxAndExec(os.NewFile(uintptr(layout), "plan"), os.Args[3:])
	_, _ = unix.Write(report, []byte(err.Error()))
	os.Exit(1)
}

// buildBoxAndExec returns only if it failed.
func buildBoxAndExec(layout *os.File, command []string) error {
	runtime.LockOSThread() // Capabilities and the parent-death signal belong to a thread.
	var p plan
	if err := errors.Join(json.NewDecoder(layout).Decode(&p), layout.Close()); err != nil {
		return err
	}
	// A mount that the host made later would arrive writable.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot mount in the agent's namespace: %w. %s", err, namespaceRemedy)
	}
	if err := forbidNamespaces(); err != nil {
		return err
	}
	var terminal string
	if p.Terminal != nil {
		terminal = p.Terminal.Own
		if err := p.Terminal.enter(); err != nil {
			return fmt.Errorf("cannot give the agent its own terminal: %w", err)
		}
	}
	if err := p.Overlay.fill(); err != nil {
		return fmt.Errorf("cannot lay out the browser shim: %w", err)
	}
	if err := p.Files.withholdDescriptors(); err != nil {
		return err
	}
	if err := errors.Join(p.Overlay.replaceFiles(), p.Network.send()); err != nil {
		return fmt.Errorf("cannot set up the agent's network: %w", err)
	}
	if err := p.Files.apply(p.Overlay.Dir, terminal); err != nil {
		return fmt.Errorf("cannot lay out the agent's files: %w", err)
	}
	if err := p.Overlay.coverBrowsers(p.Files); err != nil {
		return fmt.Errorf("cannot put the shim in the browser's place: %w", err)
	}
	if err := unix.Chdir(p.Files.Work); err != nil { // Until now it is on the mount that was there before.
		return fmt.Errorf("cannot enter the working folder: %w; start from one that this user can reach", err)
	}
	if err := p.giveUpPrivileges(); err != nil {
		return err
	}
	for _, name := range withheldVariables {
		_ = os.Unsetenv(name) // It cannot fail.
	}
	if p.Terminal != nil {
		if err := p.Terminal.startJobControl(); err != nil {
			return fmt.Errorf("cannot set up job control for the agent: %w", err)
		}
	}
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return fmt.Errorf("cannot tie the agent to the supervisor: %w", err)
	}
	err := unix.Exec(p.Path, command, os.Environ())
	return fmt.Errorf("cannot start %q: %w; if it is a script, check its #! line", command[0], err)
}
