// Package control lets the operator's commands reach every live process through the state folder.
// Each process serves HTTP on a unix socket there; a new operation is a new route.
package control

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	folderName   = "control"
	socketSuffix = ".sock"
	version      = "/v1" // starts every route
)

// address names a file in an open folder within the 108 bytes of a socket's address, however deep the folder is.
func address(folder *os.File, name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name)
}

// listen makes this process's socket and returns its path.
func listen(state string) (net.Listener, string, error) {
	dir := filepath.Join(state, folderName)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, "", err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = folder.Close() }()
	// It gets its suffix only once it listens, so that nobody clears it away as stale.
	name := fmt.Sprintf("%d-%s", os.Getpid(), strings.ToLower(rand.Text()[:8]))
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: address(folder, name)})
	if err != nil {
		return nil, "", err
	}
	l.SetUnlinkOnClose(false)
	path := filepath.Join(dir, name)
	if err = os.Chmod(path, 0o600); err == nil {
		err = os.Rename(path, path+socketSuffix)
	}
	if err != nil {
		return nil, "", errors.Join(err, l.Close(), os.Remove(path))
	}
	return l, path + socketSuffix, nil
}

// dial connects to a process's socket, and removes one that a killed process left.
func dial(path string) (net.Conn, error) {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	conn, err := net.Dial("unix", address(folder, filepath.Base(path))) // It fails, not waits, on a full backlog.
	if errors.Is(err, unix.ECONNREFUSED) {
		_ = os.Remove(path) // If it stays, it is skipped again.
		return nil, os.ErrNotExist
	}
	return conn, err
}
