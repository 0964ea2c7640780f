package warm

import (
	"os"
	"path/filepath"
	"time"

	"sallyport/internal/state/safefile"
)

// abandonedAfter keeps a sweep from taking a folder that another process has made and not yet locked.
const abandonedAfter = time.Minute

// lockedFolder makes a folder in parent, and removes those there that a killed process left.
func lockedFolder(parent string) (*os.File, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	others, _ := os.ReadDir(parent) // A fault shows below.
	for _, other := range others {
		if info, err := other.Info(); err == nil && info.IsDir() && time.Since(info.ModTime()) > abandonedAfter {
			if folder, err := safefile.OpenLocked(filepath.Join(parent, other.Name())); err == nil {
				_, _ = os.RemoveAll(folder.Name()), folder.Close()
			}
		}
	}
	path, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, err
	}
	return safefile.OpenLocked(path)
}
