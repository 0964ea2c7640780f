package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"sallyport/cdpgate"
)

// What one browser may be given in all.
const (
	maxUploadBytes = 8 << 30 //limit:uploads
	maxUploadFiles = 100_000 //limit:upload-files
)

// ErrFull is for an upload beyond those limits.
var ErrFull = errors.New("this browser has been given 8 GiB or 100,000 files, which is the limit")

// Uploads copies allowed files to where the browser can read them. A copy, unlike a mount,
// shows the browser nothing else, and cannot be swapped for another file after it was judged.
type Uploads struct {
	Allowed, Protected []string
	Permits            Permits
	Host, Box          string // one folder, as we and as the browser see it

	mu    sync.Mutex
	bytes int64
	count int
}

// Stage copies a file or a folder, and returns the browser's path for it.
// read, if not nil, stands in for our own files, and is not trusted.
func (u *Uploads) Stage(path string, read func(path string, visit Visit) error) (string, error) {
	if read == nil {
		read = Source{Allowed: u.Allowed, Protected: u.Protected, Permits: u.Permits}.Read
	}
	shownAs := filepath.Base(filepath.Clean(path))
	if shownAs == ".." {
		return "", ErrOutside
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	slot := strconv.Itoa(u.count + 1)
	host, begun := filepath.Join(u.Host, slot), false
	err := read(path, func(e cdpgate.Upload, content io.Reader) error {
		if !begun { // A refusal uses up nothing.
			begun = true
			u.count++
			if err := makeOpenFolder(host); err != nil {
				return err
			}
		}
		if !filepath.IsLocal(e.Path) || e.Size < 0 {
			return errors.New("it has a part with an impossible name or size")
		}
		return u.put(filepath.Join(host, shownAs, e.Path), e, content)
	})
	if err == nil && !begun {
		err = ErrOutside
	}
	if err != nil {
		_ = os.RemoveAll(host)
		return "", err
	}
	return filepath.Join(u.Box, slot, shownAs), nil
}

func (u *Uploads) put(to string, e cdpgate.Upload, content io.Reader) error {
	if u.count++; u.count > maxUploadFiles || e.Size > maxUploadBytes-u.bytes {
		return ErrFull
	}
	if e.Folder {
		return makeOpenFolder(to)
	}
	u.bytes += e.Size
	folder, err := os.OpenRoot(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	if err := writeNew(folder, filepath.Base(to), content, e.Size); err != nil {
		return err
	}
	return errors.Join(os.Chmod(to, 0o644), os.Chtimes(to, e.Modified, e.Modified))
}

// makeOpenFolder overrides the umask, since the browser may run under another uid.
func makeOpenFolder(path string) error {
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	return os.Chmod(path, 0o755)
}
