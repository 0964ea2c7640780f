// Package files carries uploads into the browser's box and downloads out of it.
package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// within returns path relative to folder, if it lies there once folder's links are followed.
// path must have had its own links followed.
func within(folder, path string) (real, relative string, ok bool) {
	real, err := filepath.Abs(folder)
	if err == nil {
		real, err = filepath.EvalSymlinks(real)
	}
	if err == nil {
		relative, err = filepath.Rel(real, path)
	}
	return real, relative, err == nil && filepath.IsLocal(relative)
}

func withinAny(folders []string, path string) bool {
	for _, folder := range folders {
		if _, _, ok := within(folder, path); ok {
			return true
		}
	}
	return false
}

// Permits says whether the agent itself could read or write at a path. A nil one permits all.
type Permits func(path string, write bool) bool

// placeOf asks the kernel where an open file is, so a link that was swapped since hides nothing.
func placeOf(file *os.File) (string, error) {
	return os.Readlink("/proc/self/fd/" + strconv.Itoa(int(file.Fd())))
}

// openRegular opens a file beneath root. It neither follows a link out nor waits on a pipe.
func openRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// writeNew copies size bytes into a file that does not exist yet.
func writeNew(root *os.Root, name string, from io.Reader, size int64) error {
	to, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = io.CopyN(to, from, size)
	if err = errors.Join(err, to.Close()); err != nil {
		_ = root.Remove(name)
	}
	return err
}
