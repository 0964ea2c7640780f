package install

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// unzip makes only folders and plain files, all below the archive's one folder, top.
func (l limits) unzip(ctx context.Context, archive io.ReaderAt, size int64, top, into string) error {
	reader, err := zip.NewReader(archive, size)
	if err != nil {
		return err
	}
	if len(reader.File) > l.entries {
		return fmt.Errorf("it has more than %d entries", l.entries)
	}
	room := l.unpacked
	for _, entry := range reader.File {
		name := strings.TrimSuffix(entry.Name, "/")
		switch {
		case !fs.ValidPath(name) || !strings.HasPrefix(name+"/", top+"/"):
			return fmt.Errorf("%q lies outside %s/", entry.Name, top)
		case !entry.Mode().IsRegular() && !entry.Mode().IsDir():
			return fmt.Errorf("%q is a link or a special file", entry.Name)
		case entry.UncompressedSize64 > room: // archive/zip fails an entry that runs past its stated size.
			return fmt.Errorf("it unpacks to more than %d MiB", l.unpacked>>20)
		}
		room -= entry.UncompressedSize64
	}
	for _, entry := range reader.File {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := extract(entry, filepath.Join(into, entry.Name)); err != nil {
			return fmt.Errorf("%q: %w", entry.Name, withoutPath(err))
		}
	}
	return openToAll(filepath.Join(into, top))
}

func extract(entry *zip.File, path string) error {
	if entry.Mode().IsDir() {
		return os.MkdirAll(path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o644) // never set-uid
	if entry.Mode()&0o111 != 0 {
		mode = 0o755
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Sync(), file.Close())
}

// openToAll undoes the umask, since a box that root starts reads the build under another uid.
func openToAll(folder string) error {
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return os.Chmod(path, 0o755)
	})
}

// withoutPath drops a name that the archive chose, which would reach the terminal unquoted.
func withoutPath(err error) error {
	if named := new(fs.PathError); errors.As(err, &named) {
		return named.Err
	}
	return err
}
