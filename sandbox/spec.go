// Package sandbox runs a program in a box: new user, network, mount, pid, IPC
// and UTS namespaces, a read-only root that holds only what the caller mounts,
// and no network but its own loopback. It needs Linux 5.12, and no privilege.
//
// The box's init is the calling binary, executed again, so every program that
// uses Start must call Init first.
package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Hostname is the host name inside every box.
const Hostname = "sallyport"

// Mount shows a host file or folder in the box.
type Mount struct {
	Source string // on the host; symbolic links are followed
	Target string // in the box; absolute
	// Writable lets the program write there. What it makes belongs, on the
	// host, to the owner of Source.
	Writable bool
}

// Spec describes a box and the program in it. Besides Mounts, the box has its
// own /proc, a few harmless devices, and an empty /tmp and /dev/shm.
type Spec struct {
	Path   string   // the program, as the box sees it
	Args   []string // its arguments, without the program's name
	Env    []string // its whole environment; nothing is inherited
	Mounts []Mount  // applied in order
	// Texts are small read-only files to make in the box, by path; 1 MiB in all.
	Texts  map[string]string
	Files  []*os.File // its descriptors 3, 4, ...; the caller still closes its copies
	Stdout io.Writer  // nil discards
	Stderr io.Writer  // nil discards
	// ListenPort, unless zero, is a TCP port on the box's 127.0.0.1 whose
	// connections arrive at Box.Listener.
	ListenPort int
	// BeforeSetUp, if set, gets the box's first process before that has done anything, as for
	// putting it in a cgroup. An error ends the box.
	BeforeSetUp func(init *os.Process) error
}

func (s Spec) validate() error {
	if !filepath.IsAbs(s.Path) {
		return fmt.Errorf("the program's path %q is not absolute", s.Path)
	}
	if s.ListenPort < 0 || s.ListenPort > 65535 {
		return fmt.Errorf("%d is not a TCP port", s.ListenPort)
	}
	for _, m := range s.Mounts {
		if !strings.HasPrefix(m.Target, "/") || m.Target == "/" || m.Target != filepath.Clean(m.Target) {
			return fmt.Errorf("the mount target %q is not a clean absolute path below /", m.Target)
		}
		if m.Source == "" {
			return fmt.Errorf("the mount at %s has no source", m.Target)
		}
	}
	for _, f := range s.Files {
		if f == nil {
			return errors.New("one of the program's files is nil")
		}
	}
	return nil
}
