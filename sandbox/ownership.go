package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// loan is a folder of root's that belongs to nobody while a box runs. It stands
// in for an id-mapped mount where the file system or a container allows none.
type loan struct {
	folder *os.Root // stays the same folder even if it is renamed
}

// lend takes only root's own folders: root can still use one that a killed
// supervisor left with nobody, and gets it back after the next run.
func lend(path string, stat unix.Stat_t) (*loan, error) {
	if stat.Uid != 0 && stat.Uid != NobodyID {
		return nil, fmt.Errorf("it belongs to uid %d and cannot be id-mapped here; run as that user", stat.Uid)
	}
	folder, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	l := &loan{folder: folder}
	if err := l.transfer(0, NobodyID); err != nil {
		return nil, errors.Join(err, l.end())
	}
	return l, nil
}

func (l *loan) end() error {
	return errors.Join(l.transfer(NobodyID, 0), l.folder.Close())
}

// transfer gives one uid's files to another. It follows no symbolic link, and
// lends no file that has a second name, which might lie outside the folder.
func (l *loan) transfer(from uint32, to int) error {
	return fs.WalkDir(l.folder.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = l.folder.Lstat(name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		if stat.Uid != from || (to == NobodyID && !info.IsDir() && stat.Nlink > 1) {
			return nil
		}
		return l.folder.Lchown(name, to, to)
	})
}
