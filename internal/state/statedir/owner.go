package statedir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"sallyport/internal/state/safefile"
)

// OtherOwner names the state folder's owner, if we are root and that is another user, such as the service's.
// That user can put links in the folder, so root must follow none out of it when it writes.
func OtherOwner(state string) (uid, gid int, other bool) {
	info, err := os.Stat(state)
	if err != nil || os.Geteuid() != 0 {
		return 0, 0, false
	}
	owner := info.Sys().(*syscall.Stat_t)
	return int(owner.Uid), int(owner.Gid), owner.Uid != 0
}

// GiveToOwner lets a service read a file that root has just made in its state folder.
func GiveToOwner(state string, made *os.File) error {
	if uid, gid, other := OtherOwner(state); other {
		return made.Chown(uid, gid)
	}
	return nil
}

// OpenLock opens a file to lock. It gives away only one that it has just made, never one that a link leads to.
func OpenLock(state, name string) (*os.File, error) {
	path := filepath.Join(state, name)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	}
	if err != nil {
		return nil, err
	}
	if err := GiveToOwner(state, file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// OpenFolder opens a private folder in the state folder, and makes it for the owner if it is missing.
func OpenFolder(state, name string) (*os.Root, error) {
	uid, gid, other := OtherOwner(state)
	if !other {
		if err := os.MkdirAll(filepath.Join(state, name), 0o700); err != nil {
			return nil, err
		}
		return os.OpenRoot(filepath.Join(state, name))
	}
	top, err := os.OpenRoot(state)
	if err != nil {
		return nil, err
	}
	defer func() { _ = top.Close() }()
	if err := top.Mkdir(name, 0o700); errors.Is(err, fs.ErrExist) {
		return top.OpenRoot(name)
	} else if err != nil {
		return nil, err
	}
	folder, err := top.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if err := folder.Chown(".", uid, gid); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// Write makes data appear whole at a path in the state folder, as its owner's. It sets o.Root and o.Draft.
// The caller holds a lock, so one draft name serves, and a crash's leftover goes with the next write.
func Write(state, path string, data []byte, o safefile.Options) error {
	folder, err := OpenFolder(state, filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	name := filepath.Base(path)
	o.Root, o.Draft = folder, name+".new"
	return safefile.WriteWith(name, o, func(draft *os.File) error {
		_, err := draft.Write(data)
		return errors.Join(err, GiveToOwner(state, draft))
	})
}
