package profile

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

const (
	smallestFile = 4096 // what an empty file counts for, which bounds their number
	// lastEntry ends an archive, since tar cannot tell a whole one from one that stops between files.
	// It holds what went wrong, if anything did.
	lastEntry  = "."
	maxProblem = 400
)

// disposable are the folders of a profile that a browser fills again.
var disposable = []string{"Cache", "Code Cache", "GPUCache", "GrShaderCache", "GraphiteDawnCache", "ShaderCache", "BrowserMetrics", "Crashpad"}

// Pack sends the plain files of a folder to Copy. The shim runs it, so that only what the agent itself may read is copied.
func Pack(w io.Writer, folder string) error {
	archive, files := tar.NewWriter(w), os.DirFS(folder)
	problem := ""
	if err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(disposable, entry.Name()):
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		return packFile(archive, files, name)
	}); err != nil {
		problem = err.Error()
	}
	if err := archive.WriteHeader(&tar.Header{Name: lastEntry, Size: int64(len(problem))}); err != nil {
		return err
	}
	_, err := io.WriteString(archive, problem)
	return errors.Join(err, archive.Close())
}

func packFile(archive *tar.Writer, files fs.FS, name string) error {
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Name: name, Size: info.Size()})
	}
	if err == nil {
		_, err = io.Copy(archive, file)
	}
	return err
}

// Copy replaces the profile by the one in the client's folder, unless that is as it was at the last copy.
// packed gives what Pack writes. After a failure the profile is as it was.
func (k *Kept) Copy(packed func() io.Reader) (copied bool, err error) {
	written := lastWritten(k.info.Path)
	if written == 0 || written == k.usage.Copied {
		return false, nil
	}
	if openElsewhere(k.info.Path) {
		return false, ErrInUse
	}
	draft := k.Dir + ".new"
	defer func() { _ = os.RemoveAll(draft) }()
	if err := os.RemoveAll(draft); err != nil {
		return false, err
	}
	if err := unpack(packed(), draft); err != nil {
		return false, err
	}
	if !Holds(draft) {
		return false, ErrHidden
	}
	k.New, k.Public, k.usage.Copied = false, false, written
	if err := errors.Join(os.RemoveAll(k.Dir), os.Rename(draft, k.Dir)); err != nil {
		k.usage.Copied = 0
		return false, err
	}
	return true, k.save()
}

// unpack makes only plain files and their folders, so no name can lead through a link.
func unpack(packed io.Reader, dir string) error {
	archive := tar.NewReader(packed)
	for left := int64(MaxBytes); ; {
		header, err := archive.Next()
		if err != nil {
			return fmt.Errorf("the copy of its profile broke off: %w", err)
		}
		if header.Name == lastEntry {
			problem, err := io.ReadAll(io.LimitReader(archive, maxProblem))
			if len(problem) > 0 {
				err = fmt.Errorf("its profile cannot be copied: %q", problem)
			}
			return err
		}
		if !fs.ValidPath(header.Name) || header.Typeflag != tar.TypeReg {
			return errors.New("the copy of its profile holds something other than its files")
		}
		for parent := path.Dir(header.Name); parent != "." && left >= 0 && !exists(filepath.Join(dir, parent)); parent = path.Dir(parent) {
			left -= smallestFile
		}
		if left -= max(header.Size, smallestFile); left < 0 || header.Size > MaxBytes {
			return ErrTooLarge
		}
		if err := unpackFile(archive, filepath.Join(dir, header.Name)); err != nil {
			return err
		}
	}
}

func unpackFile(content io.Reader, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// ErrHidden is for a folder whose profile the shim could not see.
var ErrHidden = errors.New("the profile in it is hidden from the agent")
