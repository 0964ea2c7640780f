package shim

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/internal/state/profile"
	"sallyport/internal/state/safefile"
)

const copyTimeout = time.Minute

// Folder is a client's --user-data-dir.
type Folder struct {
	Path  string   // absolute, or "" if it named none
	files *os.File // to the shim
}

// Packed asks the shim for the folder's files, as profile.Pack writes them. Until then the shim reads none.
func (f Folder) Packed() io.Reader {
	_ = f.files.SetDeadline(time.Now().Add(copyTimeout))
	_, _ = f.files.Write([]byte{0}) // Reading then fails too.
	return f.files
}

// offerFolder makes the folder if the agent may, as Chromium would, and returns the supervisor's end for Packed.
func offerFolder(path string) (*os.File, error) {
	_ = os.MkdirAll(path, 0o700) // The profile itself is elsewhere.
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	go func() {
		ours := os.NewFile(uintptr(pair[0]), "folder")
		defer func() { _ = ours.Close() }()
		if n, _ := ours.Read(make([]byte, 1)); n == 1 {
			_ = profile.Pack(ours, path) // The supervisor sees the copy break off.
		}
	}()
	return os.NewFile(uintptr(pair[1]), "folder"), nil
}

// announcePort writes DevToolsActivePort, and returns how to take it back. Most clients
// read stderr instead, so a folder that cannot take the file does not fail the launch.
func announcePort(folder string, port int, path string) (withdraw func()) {
	if folder == "" || profile.Holds(folder) && !clientOwnsPortFile() {
		return func() {} // It would replace the file of the browser whose profile this is.
	}
	file, text := filepath.Join(folder, "DevToolsActivePort"), fmt.Appendf(nil, "%d\n%s", port, path)
	// Clients poll for the file, so it must appear whole.
	if err := safefile.Write(file, text, safefile.Options{Draft: ".DevToolsActivePort*", Durability: safefile.SyncNone}); err != nil {
		_, _ = fmt.Fprintln(os.Stderr, "sallyport: cannot write DevToolsActivePort:", err)
		return func() {}
	}
	return func() { _ = os.Remove(file) }
}

// clientOwnsPortFile is true for the clients that delete that file themselves, and then wait for a new one.
func clientOwnsPortFile() bool {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", os.Getppid()))
	return strings.Contains(string(name), "driver") || strings.HasPrefix(string(name), "agent-browser")
}

func canWriteIn(folder string) bool {
	return os.MkdirAll(folder, 0o700) == nil && unix.Access(folder, unix.W_OK) == nil
}
