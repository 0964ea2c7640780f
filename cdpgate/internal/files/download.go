package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const maxNamesakes = 10_000

// Downloads takes finished files out of the one folder that the browser can write.
type Downloads struct {
	Host      string
	Protected []string
}

// Check says whether downloads may land in folder, which need not exist yet.
func (d Downloads) Check(folder string) error {
	if !filepath.IsAbs(folder) {
		return errors.New("the download folder is not an absolute path")
	}
	for existing := filepath.Clean(folder); ; existing = filepath.Dir(existing) {
		real, err := filepath.EvalSymlinks(existing)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil && withinAny(d.Protected, real) {
			err = errors.New("the download folder is one of Sallyport's own")
		}
		return err
	}
}

// Deliver copies the download id into folder and returns its path. It never overwrites.
func (d Downloads) Deliver(id, folder, name string) (string, error) {
	root, err := os.OpenRoot(d.Host)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	file, info, err := openRegular(root, id)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	// The page chose the name: it must not leave the folder or make a dot file.
	if name = strings.TrimLeft(filepath.Base(name), "./"); name == "" {
		name = "download"
	}
	extension := filepath.Ext(name)
	path := filepath.Join(folder, name)
	for n := 1; ; n++ {
		err := writeNew(path, file, info.Size())
		if !errors.Is(err, fs.ErrExist) || n > maxNamesakes {
			return path, err
		}
		path = filepath.Join(folder, fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(name, extension), n, extension))
	}
}

// Discard removes the browser's copy of a download.
func (d Downloads) Discard(id string) {
	if filepath.Base(id) == id {
		_ = os.Remove(filepath.Join(d.Host, id))
	}
}
