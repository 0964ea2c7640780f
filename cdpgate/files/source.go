package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"sallyport/cdpgate"
)

// ErrOutside is for a path that may not be uploaded.
var ErrOutside = errors.New("it is not in a folder of allow.uploads")

// Visit takes an upload's entries, each folder before what it holds. A folder has no content.
type Visit = func(e cdpgate.Upload, content io.Reader) error

// Source reads the files that may be uploaded.
type Source struct {
	Allowed, Protected []string
	Permits            Permits
}

func (s Source) withholds(path string, err error) bool {
	return err != nil || withinAny(s.Protected, path) || s.Permits != nil && !s.Permits(path, false)
}

// Read visits a file, or a folder and all that it holds.
func (s Source) Read(path string, visit Visit) error {
	real, err := filepath.EvalSymlinks(path)
	// A missing file gets the same answer, so that nothing is learnt of other folders.
	if !filepath.IsAbs(real) || s.withholds(real, err) {
		return ErrOutside
	}
	for _, allowed := range s.Allowed {
		if folder, name, ok := within(allowed, real); ok {
			return s.walk(folder, name, visit)
		}
	}
	return ErrOutside
}

func (s Source) walk(folder, name string, visit Visit) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return fs.WalkDir(root.FS(), name, func(from string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if s.withholds(filepath.EvalSymlinks(filepath.Join(folder, from))) {
			return ErrOutside
		}
		below, _ := filepath.Rel(name, from) // WalkDir stays beneath name.
		if entry.IsDir() {
			return visit(cdpgate.Upload{Path: below, Folder: true}, nil)
		}
		file, info, err := openRegular(root, from)
		if err != nil {
			return fmt.Errorf("%s cannot be read: %w", from, err)
		}
		defer func() { _ = file.Close() }()
		if s.withholds(placeOf(file)) {
			return ErrOutside
		}
		return visit(cdpgate.Upload{Path: below, Size: info.Size(), Modified: info.ModTime()}, file)
	})
}
