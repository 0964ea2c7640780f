// Package safefile locks files against other processes, and writes files so that they appear whole or not at all.
package safefile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Durability says how much of a write is on disk when it returns.
type Durability int

const (
	// SyncAll means that the new file outlasts a power cut.
	SyncAll Durability = iota
	// SyncData means that a power cut leaves the old file or the new one, whole.
	SyncData
	// SyncNone only keeps readers from seeing a part of the file.
	SyncNone
)

// Options vary a write. The zero value replaces the file durably, with mode 0600.
type Options struct {
	Durability Durability
	// NoReplace fails with fs.ErrExist if the file exists.
	NoReplace bool
	// Mode is that of the new file, before the umask.
	Mode fs.FileMode
	// Draft names the file until it is whole; the default is ".draft-*". A "*" becomes random text.
	// A fixed name is for a caller that holds a lock, and clears what a crash left.
	Draft string
	// Root, if set, is the folder that the path is relative to, and that no link may lead out of.
	Root *os.Root
}

// Write makes data appear at path, whose folder must exist.
func Write(path string, data []byte, o Options) error {
	return WriteWith(path, o, func(draft *os.File) error {
		_, err := draft.Write(data)
		return err
	})
}

// WriteWith is Write for a caller that fills the draft itself, or changes its owner.
func WriteWith(path string, o Options, fill func(draft *os.File) error) error {
	open, remove, rename, link := os.OpenFile, os.Remove, os.Rename, os.Link
	if o.Root != nil {
		open, remove, rename, link = o.Root.OpenFile, o.Root.Remove, o.Root.Rename, o.Root.Link
	}
	name := strings.Replace(cmp.Or(o.Draft, ".draft-*"), "*", rand.Text(), 1)
	draftPath := filepath.Join(filepath.Dir(path), name)
	if name == o.Draft {
		_ = remove(draftPath) // If it stays, the open below says so.
	}
	draft, err := open(draftPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(o.Mode, 0o600))
	if err != nil {
		return err
	}
	defer func() { _ = remove(draftPath) }() // already gone after a rename
	if err = fill(draft); err == nil && o.Durability != SyncNone {
		err = draft.Sync()
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	place := rename
	if o.NoReplace {
		place = link
	}
	if err := place(draftPath, path); err != nil || o.Durability != SyncAll {
		return err
	}
	return syncAndClose(open(filepath.Dir(path), os.O_RDONLY, 0))
}

// Sync returns once a file's data, or a folder's entries, are on disk.
func Sync(path string) error {
	return syncAndClose(os.Open(path))
}

func syncAndClose(file *os.File, err error) error {
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
