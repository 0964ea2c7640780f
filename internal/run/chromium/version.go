package chromium

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"sallyport/internal/state/safefile"
)

const maxVersionFile = 8 << 10

// RememberedVersion is Version, but asks only an executable that has changed since it last did.
// Asking loads all of the browser's libraries, which takes as long as the rest of a run's start.
func (b Binary) RememberedVersion(ctx context.Context, stateDir string) (string, error) {
	info, err := os.Stat(b.Path)
	if err != nil {
		return b.Version(ctx)
	}
	stat := info.Sys().(*syscall.Stat_t)
	stamp := fmt.Sprintf("%q %d %d %d\n", b.Path, stat.Ino, stat.Size, stat.Ctim.Nano())
	file := filepath.Join(stateDir, "browser-version")
	known, _ := readHead(file, maxVersionFile) // Without it, the browser is asked.
	if version, same := strings.CutPrefix(string(known), stamp); same && version != "" {
		return version, nil
	}
	version, err := b.Version(ctx)
	if err == nil {
		_ = safefile.Write(file, []byte(stamp+version), safefile.Options{Durability: safefile.SyncData}) // Or it is asked again.
	}
	return version, err
}
