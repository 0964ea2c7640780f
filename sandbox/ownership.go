package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownerChange is a folder of root's that belongs to nobody while a box runs. It stands
// in for an id-mapped mount where the file system or a container allows none.
type ownerChange struct {
	folder *os.Root // stays the same folder even if it is renamed
}

// giveToNobody takes only root's own folders: root can still use one that a killed
// supervisor left with nobody, and gets it back after the next run.
func giveToNobody(path string, stat unix.Stat_t) (*ownerChange, error) {
	if stat.Uid != 0 && stat.Uid != NobodyID {
		return nil, fmt.Errorf("it belongs to uid %d and cannot be id-mapped here; run as that user", stat.Uid)
	}
	folder, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	c := &ownerChange{folder: folder}
	if err := c.transfer(0, NobodyID); err != nil {
		return nil, errors.Join(err, c.undo())
	}
	return c, nil
}

func (c *ownerChange) undo() error {
	return errors.Join(c.transfer(NobodyID, 0), c.folder.Close())
}

// transfer gives one uid's files to another. It follows no symbolic link, and
// gives away no file that has a second name, which might lie outside the folder.
func (c *ownerChange) transfer(from uint32, to int) error {
	return fs.WalkDir(c.folder.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = c.folder.Lstat(name)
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
		return c.folder.Lchown(name, to, to)
	})
}
