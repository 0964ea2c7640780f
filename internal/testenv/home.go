package testenv

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// OtherUser is a uid and gid that no account has.
const OtherUser = 54321

// Home is one user's folder until the test ends. Commands run in it, and keep their state and temporary files there.
type Home struct {
	Dir string
	// User, unless nil, runs the commands, and is given all that is in the folder.
	User *syscall.Credential
}

// NewHome has a short path, since that of t.TempDir can overflow a socket's address.
func NewHome(t testing.TB) *Home {
	t.Helper()
	return NewNamedHome(t, "home-")
}

// NewNamedHome is NewHome with a name that starts with prefix.
func NewNamedHome(t testing.TB, prefix string) *Home {
	t.Helper()
	dir, err := os.MkdirTemp("", prefix)
	Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	h := &Home{Dir: dir}
	Check(t, os.Mkdir(h.Path("tmp"), 0o755))
	return h
}

// Stranger returns OtherUser's credential with these further groups. It skips the test without root.
func Stranger(t testing.TB, groups ...uint32) *syscall.Credential {
	t.Helper()
	if !CanChangeUser() {
		t.Skip("only root can act as another user")
	}
	return &syscall.Credential{Uid: OtherUser, Gid: OtherUser, Groups: groups}
}

// CanChangeUser is true for root, unless its user namespace lacks OtherUser.
func CanChangeUser() bool {
	probe, err := os.CreateTemp("", "owner-")
	if err != nil {
		return false
	}
	defer func() { _, _ = probe.Close(), os.Remove(probe.Name()) }()
	return os.Geteuid() == 0 && probe.Chown(OtherUser, OtherUser) == nil
}

// Path returns the full path of a name in the folder.
func (h *Home) Path(name string) string { return filepath.Join(h.Dir, name) }

// State returns the state folder of the commands.
func (h *Home) State() string { return h.Path("state") }

// Write makes a file that only its owner can read, and the folders above it. It returns the file's path.
func (h *Home) Write(t testing.TB, name, content string) string {
	t.Helper()
	return h.write(t, name, content, 0o600)
}

// WriteProgram is Write for a file that anybody may run.
func (h *Home) WriteProgram(t testing.TB, name, content string) string {
	t.Helper()
	return h.write(t, name, content, 0o755)
}

func (h *Home) write(t testing.TB, name, content string, mode fs.FileMode) string {
	t.Helper()
	Check(t, os.MkdirAll(filepath.Dir(h.Path(name)), 0o755))
	// A parallel test's fork would keep the file open for writing, and running it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Check(t, os.WriteFile(h.Path(name), []byte(content), mode))
	return h.Path(name)
}

// Read returns a file of the folder.
func (h *Home) Read(t testing.TB, name string) string {
	t.Helper()
	return ReadFile(t, h.Path(name))
}

// Reachable returns a path at which the user can run a program.
func (h *Home) Reachable(t testing.TB, program string) string {
	t.Helper()
	if h.User == nil {
		return program
	}
	name := filepath.Join("programs", filepath.Base(program))
	if _, err := os.Stat(h.Path(name)); err == nil {
		return h.Path(name)
	}
	return h.WriteProgram(t, name, ReadFile(t, program))
}

// Command returns a command with no terminal to be asked at, and none of our own user's folders.
func (h *Home) Command(t testing.TB, argv ...string) *exec.Cmd {
	t.Helper()
	if h.User != nil {
		h.giveAway(t)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = h.Dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "XDG_") })
	cmd.Env = append(cmd.Env, "HOME="+h.Dir, "TMPDIR="+h.Path("tmp"), "SALLYPORT_STATE_DIR="+h.State())
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: h.User, Setsid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (h *Home) giveAway(t testing.TB) {
	t.Helper()
	Check(t, filepath.WalkDir(h.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if err := os.Lchown(path, int(h.User.Uid), int(h.User.Gid)); !errors.Is(err, fs.ErrNotExist) { // Files come and go.
			return err
		}
		return nil
	}))
}

// Sallyport is Command for the program under test.
func (h *Home) Sallyport(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return h.Command(t, append([]string{h.Reachable(t, Sallyport(t))}, args...)...)
}

// RunLine returns the command line of `sallyport run` under the folder's policy.yaml, which needs no variable.
func (h *Home) RunLine(t testing.TB, command []string, flags ...string) []string {
	t.Helper()
	run := []string{h.Reachable(t, Sallyport(t)), "run", "--state-dir", h.State(), "--policy", h.Path("policy.yaml")}
	return slices.Concat(run, flags, []string{"--"}, command)
}

// Guarded writes policy.yaml, and is Command for RunLine.
func (h *Home) Guarded(t testing.TB, policy string, command []string, flags ...string) *exec.Cmd {
	t.Helper()
	h.Write(t, "policy.yaml", policy)
	return h.Command(t, h.RunLine(t, command, flags...)...)
}
