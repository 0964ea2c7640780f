package chromium

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sallyport/internal/text/plaintext"
)

const maxComplaint = 400 // of a failed `--version`, in characters

// versionTimeout bounds `--version`, which may have to read a cold disk.
const versionTimeout = 20 * time.Second

const installAdvice = "install Debian's `chromium` package, run `sallyport browser install` or `npx playwright install chromium`, or set browser.path in the policy"

// commandNames are looked up on PATH, best first.
var commandNames = []string{
	"chromium", "chromium-browser", "chromium-headless-shell", "chrome-headless-shell",
	"google-chrome-stable", "google-chrome", "chrome",
}

// playwrightLayouts are the browsers' places in Playwright's cache, best first.
var playwrightLayouts = []string{
	"chromium-*/chrome-linux*/chrome",
	"chromium_headless_shell-*/chrome-headless-shell-linux*/chrome-headless-shell",
	"chromium_headless_shell-*/chrome-linux*/headless_shell",
}

// Binary is an installed Chromium.
type Binary struct {
	Path string // the real executable, never a wrapper script
}

// Source says why a browser was chosen.
type Source string

// The sources, best first.
const (
	FromPolicy     Source = "policy"
	FromPin        Source = "pin"
	FromPath       Source = "path"
	FromPlaywright Source = "playwright"
)

// Choice is a browser, with the reason for it.
type Choice struct {
	Binary
	Source Source
	Pin    *Pin // set if Source is FromPin
}

// Why says in a clause what put this browser first.
func (c Choice) Why() string {
	return map[Source]string{
		FromPolicy:     "the policy's browser.path names it",
		FromPin:        "`sallyport browser install` pinned it",
		FromPath:       "it is the first usable Chromium on PATH",
		FromPlaywright: "it is in Playwright's cache, and PATH has no usable Chromium",
	}[c.Source]
}

// Choose is Find, but prefers the browser that is pinned in the state folder to any that a search finds.
// A pin that does not hold is an error.
func Choose(configured, stateDir string) (Choice, error) {
	if configured == "" {
		if choice, err := Pinned(stateDir); !errors.Is(err, ErrNoPin) {
			return choice, err
		}
	}
	return search(configured)
}

// Find returns the configured browser or, if that is empty, the first usable
// one on PATH or in Playwright's cache. It knows of no pin.
func Find(configured string) (Binary, error) {
	choice, err := search(configured)
	return choice.Binary, err
}

func search(configured string) (Choice, error) {
	if configured != "" {
		path, err := realExecutable(configured)
		if err != nil {
			return Choice{}, fmt.Errorf("browser.path: %w", err)
		}
		return Choice{Binary: Binary{Path: path}, Source: FromPolicy}, nil
	}
	var unusable []error
	for _, place := range []struct {
		source     Source
		candidates []string
	}{{FromPath, onPath()}, {FromPlaywright, inPlaywrightCache()}} {
		for _, candidate := range place.candidates {
			path, err := realExecutable(candidate)
			if err == nil {
				return Choice{Binary: Binary{Path: path}, Source: place.source}, nil
			}
			unusable = append(unusable, err)
		}
	}
	return Choice{}, errors.Join(errors.New("found no usable Chromium; "+installAdvice), errors.Join(unusable...))
}

// onPath lists every match, since the first may be a snap or Sallyport's own shim.
func onPath() []string {
	var found []string
	for _, name := range commandNames {
		for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
			if path := filepath.Join(folder, name); filepath.IsAbs(path) && exists(path) {
				found = append(found, path)
			}
		}
	}
	return found
}

func inPlaywrightCache() []string {
	caches := []string{os.Getenv("PLAYWRIGHT_BROWSERS_PATH")}
	if cache, err := os.UserCacheDir(); err == nil {
		caches = append(caches, filepath.Join(cache, "ms-playwright"))
	}
	var found []string
	for _, cache := range caches {
		if cache == "" || cache == "0" { // "0" means inside node_modules
			continue
		}
		for _, layout := range playwrightLayouts {
			matches, _ := fs.Glob(os.DirFS(cache), layout) // the patterns are well formed
			slices.SortFunc(matches, func(a, b string) int { return cmp.Compare(revision(b), revision(a)) })
			for _, match := range matches {
				found = append(found, filepath.Join(cache, match))
			}
		}
	}
	return found
}

// revision reads 1260 from "chromium-1260/...", and 0 from anything else.
func revision(match string) int {
	folder, _, _ := strings.Cut(match, "/")
	_, digits, _ := strings.Cut(folder, "-")
	n, _ := strconv.Atoi(digits)
	return n
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Version returns what the browser prints for --version, such as "Chromium 156.0.8078.159".
func (b Binary) Version(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, b.Path, "--version")
	command.Env = []string{}
	output, err := command.Output()
	if exit := new(exec.ExitError); errors.As(err, &exit) && len(exit.Stderr) > 0 { // It names a missing library.
		err = fmt.Errorf("%w (%s)", err, plaintext.Line(strings.TrimSpace(string(exit.Stderr)), maxComplaint))
	}
	if err != nil {
		return "", fmt.Errorf("%s --version: %w", b.Path, err)
	}
	return strings.TrimSpace(string(output)), nil
}
