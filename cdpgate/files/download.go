package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const maxNamesakes = 10_000

var (
	errOwnFolder = errors.New("the download folder is one of Sallyport's own")
	errReadOnly  = errors.New("the agent may not write to the download folder; grant it with --agent-write")
)

// Downloads takes finished files out of the one folder that the browser can write.
type Downloads struct {
	Host      string
	Protected []string
	Permits   Permits
}

func (d Downloads) judge(folder string, err error) error {
	switch {
	case err != nil:
		return err
	case withinAny(d.Protected, folder):
		return errOwnFolder
	case d.Permits != nil && !d.Permits(folder, true):
		return errReadOnly
	}
	return nil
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
		return d.judge(real, err)
	}
}

// Deliver gives the download id to save, and returns the path that save chose.
func (d Downloads) Deliver(id string, save func(content io.Reader, size int64) (string, error)) (string, error) {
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
	return save(file, info.Size())
}

// Save writes a file into folder and returns its path. It never overwrites.
func (d Downloads) Save(folder, name string, content io.Reader, size int64) (string, error) {
	root, err := d.makeFolder(filepath.Clean(folder))
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	// The page chose the name: it must not leave the folder or make a dot file.
	if name = strings.TrimLeft(filepath.Base(name), "./"); name == "" {
		name = "download"
	}
	extension, free := filepath.Ext(name), name
	for n := 1; ; n++ {
		err := writeNew(root, free, content, size)
		if !errors.Is(err, fs.ErrExist) || n > maxNamesakes {
			return filepath.Join(folder, free), err
		}
		free = fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(name, extension), n, extension)
	}
}

// makeFolder opens a folder, making what is missing of it. It judges each one when it is open,
// since the agent can change a link on the way at any time.
func (d Downloads) makeFolder(folder string) (*os.Root, error) {
	root, err := os.OpenRoot(folder + "/") // With the slash, a pipe is an error and not a wait.
	if above := filepath.Dir(folder); errors.Is(err, fs.ErrNotExist) && above != folder {
		var parent *os.Root
		if parent, err = d.makeFolder(above); err != nil {
			return nil, err
		}
		err = parent.Mkdir(filepath.Base(folder), 0o755)
		if _ = parent.Close(); err == nil || errors.Is(err, fs.ErrExist) {
			root, err = os.OpenRoot(folder + "/")
		}
	}
	if err != nil {
		return nil, err
	}
	self, err := root.Open(".")
	if err == nil {
		err = d.judge(placeOf(self))
		_ = self.Close()
	}
	if err != nil {
		_ = root.Close()
		return nil, err
	}
	return root, nil
}

// Discard removes the browser's copy of a download.
func (d Downloads) Discard(id string) {
	if filepath.Base(id) == id {
		_ = os.Remove(filepath.Join(d.Host, id))
	}
}
