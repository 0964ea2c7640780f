package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"sallyport/internal/state/safefile"
)

// reservedTarget is where a reserved link leads. A shell takes such a link for a missing file, and nothing can be made through it.
const reservedTarget = "/proc/kept-free-while-sallyport-runs/remove-this-link-otherwise"

// startUpFiles are run, or searched for programs, when a person logs in or opens a shell.
var startUpFiles = strings.Fields(`.profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .bash_completion .bashrc.d
	.zshenv .zprofile .zshrc .zlogin .zlogout .kshrc .mkshrc .cshrc .tcshrc .login .logout .xonshrc .pam_environment
	.xprofile .xsession .xsessionrc .xinitrc .inputrc .tmux.conf .vimrc .gitconfig .git .ssh bin`)

// reservations are links and folders made where a mount or a pin needs something to exist.
type reservations struct {
	home    *os.File // locked by every run that relies on them
	folders []string // that this run made, outermost first
}

// reserve makes what is missing of some links in a home folder, and of some folders.
func (f *Files) reserve(home string, links, folders []string) (err error) {
	if f.held[home] == nil {
		lock, err := os.Open(home)
		if err != nil {
			return unlessAgentFailsToo(err)
		}
		_ = safefile.LockShared(lock) // Where there are no locks, release leaves everything.
		f.held[home] = &reservations{home: lock}
	}
	held := f.held[home]
	for _, name := range links {
		link := filepath.Join(home, name)
		err = errors.Join(err, unlessAgentFailsToo(os.Symlink(reservedTarget, link)))
		_, way, _ := walk(home)
		f.Pinned = append(append(f.Pinned, way...), link)
	}
	for _, folder := range folders {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(home, folder)
		}
		err = errors.Join(err, unlessAgentFailsToo(held.makeFolder(folder)))
	}
	if err != nil {
		return fmt.Errorf("cannot keep the agent from making start-up files in %s: %w; start it from another folder", home, err)
	}
	return nil
}

// unlessAgentFailsToo drops a failure that the agent would meet too.
func unlessAgentFailsToo(err error) error {
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EROFS) {
		return nil
	}
	return err
}

func (p *reservations) makeFolder(folder string) error {
	if parent := filepath.Dir(folder); !isFolder(parent) {
		_ = p.makeFolder(parent) // The next step fails too.
	}
	err := os.Mkdir(folder, 0o700)
	if err == nil {
		p.folders = append(p.folders, folder)
	}
	return err
}

// release leaves them to the last run that relies on them: removing one would undo that run's mounts.
func (p *reservations) release() {
	defer func() { _ = p.home.Close() }()
	if safefile.Lock(p.home, 0) != nil {
		return
	}
	for _, name := range startUpFiles {
		link := filepath.Join(p.home.Name(), name)
		if target, _ := os.Readlink(link); target == reservedTarget {
			_ = os.Remove(link) // One that stays does no harm.
		}
	}
	for _, folder := range slices.Backward(p.folders) {
		_ = unix.Rmdir(folder) // One that is in use stays.
	}
}
