package clock

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sallyport/internal/state/safefile"
)

const nodePreloadName = "clock.cjs"

var (
	//go:embed preload/clock.cjs
	nodePreload string
	//go:embed preload/sitecustomize.py
	pythonHook string
	//go:embed preload/sallyport_clock.py
	pythonPreload string
)

// installPreloads returns a folder named for their content, so that two versions can run side by side.
func installPreloads(parent string) (string, error) {
	digest := sha256.Sum256([]byte(nodePreload + pythonHook + pythonPreload))
	dir, err := filepath.Abs(filepath.Join(parent, fmt.Sprintf("%x", digest[:6])))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return dir, errors.Join(
		install(filepath.Join(dir, nodePreloadName), nodePreload),
		install(filepath.Join(dir, "sitecustomize.py"), pythonHook),
		install(filepath.Join(dir, "sallyport_clock.py"), pythonPreload),
	)
}

// install renames into place, since another run's agent may be reading the file.
func install(path, content string) error {
	if present, err := os.ReadFile(path); err == nil && string(present) == content {
		return nil
	}
	return safefile.Write(path, []byte(content), safefile.Options{Durability: safefile.SyncNone})
}

// preloadVariables puts ours first, so that the agent's own preloads already see the stoppable timers.
func preloadVariables(dir string) []string {
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Join(dir, nodePreloadName))
	return []string{prepend("NODE_OPTIONS", `--require "`+quoted+`"`, " "), prepend("PYTHONPATH", dir, ":")}
}

func prepend(name, value, separator string) string {
	if own := os.Getenv(name); own != "" {
		value += separator + own
	}
	return name + "=" + value
}
