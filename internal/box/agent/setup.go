package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	setupName        = "sallyport-agent-setup"
	binFolder        = "bin"
	playwrightFolder = "playwright"

	// Playwright looks under a revision number that rises by about 45 a year (1260 in 1.66).
	firstRevision = 1000
	lastRevision  = 1999
)

// plan is what the set-up process does between the new namespace and the command.
type plan struct {
	Path, Dir, Shim string
	Cover           []string // installed browsers
	Keep            []string // linked into the stand-in Playwright cache
	Offer           Offer
	Files           *Files
	Network         *handover // nil shares the host's
	Root            bool
	Terminal        *terminalPlan
}

func shimPath(dir string) string { return filepath.Join(dir, binFolder, "chrome") }

// Init becomes one of this package's helper processes when Start or Signals
// re-executed us, and returns otherwise.
func Init() {
	switch {
	case len(os.Args) == 1 && os.Args[0] == witnessName:
		witness()
		os.Exit(0)
	case len(os.Args) == 2 && os.Args[0] == anchorName:
		_ = anchor(os.Args[1]) // Its starter sees a failure as silence.
		os.Exit(0)
	case len(os.Args) > 3 && os.Args[0] == setupName:
		report, _ := strconv.Atoi(os.Args[1])
		layout, _ := strconv.Atoi(os.Args[2])
		unix.CloseOnExec(report)
		err := become(os.NewFile(uintptr(layout), "plan"), os.Args[3:])
		_, _ = unix.Write(report, []byte(err.Error()))
		os.Exit(1)
	}
}

// become returns only if it failed.
func become(layout *os.File, command []string) error {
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
	if err := p.writeShims(); err != nil {
		return fmt.Errorf("cannot lay out the browser shim: %w", err)
	}
	if err := p.Files.withholdDescriptors(); err != nil {
		return err
	}
	if err := p.Network.send(p.Dir); err != nil {
		return fmt.Errorf("cannot set up the agent's network: %w", err)
	}
	if err := p.Files.apply(p.Dir, terminal); err != nil {
		return fmt.Errorf("cannot lay out the agent's files: %w", err)
	}
	if err := p.coverBrowsers(); err != nil {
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
		if err := startAnchor(); err != nil {
			return fmt.Errorf("cannot set up job control for the agent: %w", err)
		}
	}
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return fmt.Errorf("cannot tie the agent to the supervisor: %w", err)
	}
	err := unix.Exec(p.Path, command, os.Environ())
	return fmt.Errorf("cannot start %q: %w; if it is a script, check its #! line", command[0], err)
}

// writeShims uses a tmpfs: nothing is left on the host, and a noexec /tmp does not matter.
func (p plan) writeShims() error {
	if err := unix.Mount(shimMount, p.Dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"); err != nil {
		return err
	}
	shim, cache := shimPath(p.Dir), filepath.Join(p.Dir, playwrightFolder)
	release := filepath.Join(p.Dir, "release")
	if err := errors.Join(os.Mkdir(filepath.Dir(shim), 0o755), os.Mkdir(cache, 0o755), os.Mkdir(release, 0o755),
		os.WriteFile(shim, []byte(p.Shim), 0o555), p.writeOuter(),
		// With these, Playwright neither downloads a browser nor checks its libraries.
		os.WriteFile(filepath.Join(release, "INSTALLATION_COMPLETE"), nil, 0o644),
		os.WriteFile(filepath.Join(release, "DEPENDENCIES_VALIDATED"), nil, 0o644),
	); err != nil {
		return err
	}
	links := map[string]string{}
	for _, name := range browserNames {
		links[filepath.Join(p.Dir, binFolder, name)] = shim
	}
	delete(links, shim)
	for _, platform := range []string{"linux", "linux64", "linux-arm64"} {
		links[filepath.Join(release, "chrome-"+platform, "chrome")] = shim
		links[filepath.Join(release, "chrome-"+platform, "headless_shell")] = shim
		links[filepath.Join(release, "chrome-headless-shell-"+platform, "chrome-headless-shell")] = shim
	}
	for link, target := range links {
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(target, link)); err != nil {
			return err
		}
	}
	for revision := firstRevision; revision <= lastRevision; revision++ {
		for _, product := range []string{"chromium-", "chromium_headless_shell-"} {
			if err := os.Symlink("../release", filepath.Join(cache, product+strconv.Itoa(revision))); err != nil {
				return err
			}
		}
	}
	for _, tool := range p.Keep {
		if err := os.Symlink(tool, filepath.Join(cache, filepath.Base(tool))); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
