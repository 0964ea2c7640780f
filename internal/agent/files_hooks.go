package agent

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	// All of .git, since several of its files can move the hooks or name a program.
	hookFiles = ".git .githooks .husky .lefthook lefthook.yml .pre-commit-config.yaml .envrc"

	// Repositories beneath a folder are looked for this far.
	maxHookDepth, maxHookEntries = 4, 20_000
)

var (
	hooksPath    = regexp.MustCompile(`(?im)^\s*hooksPath\s*=\s*"?([^"\r\n]*[^"\s])`)
	dependencies = []string{"node_modules", "site-packages", "__pycache__"}
)

// freezeHooks keeps what git and a shell run unasked in the given folders, above them and beneath them.
func (f *Files) freezeHooks(roots []string) {
	level := f.resolveAll(roots)
	for _, root := range level {
		for folder := root; ; folder = filepath.Dir(folder) {
			if f.freezeHooksIn(folder); folder == "/" {
				break
			}
		}
	}
	names, left := strings.Fields(hookFiles), maxHookEntries
	for range maxHookDepth + 1 {
		var next []string
		for _, folder := range level {
			if left <= 0 || f.at(folder) != writable {
				continue
			}
			entries := listSome(folder, left)
			left -= len(entries) + 1
			for _, entry := range entries {
				if name := entry.Name(); slices.Contains(names, name) {
					f.freezeHooksIn(folder)
				} else if entry.IsDir() && name[0] != '.' && !slices.Contains(dependencies, name) {
					next = append(next, filepath.Join(folder, name))
				}
			}
		}
		level = next
	}
}

func (f *Files) freezeHooksIn(folder string) {
	// A hook is often a link to a script among the project's files.
	f.freeze(beneath(folder, hookFiles+" .git/hooks/*")...)
	config := filepath.Join(folder, ".git", "config")
	if !isRegular(config) {
		return
	}
	settings, _ := os.ReadFile(config) // Then git cannot read it either.
	for _, found := range hooksPath.FindAllStringSubmatch(string(settings), -1) {
		if !filepath.IsAbs(found[1]) {
			found[1] = filepath.Join(folder, found[1])
		}
		f.freeze(found[1])
	}
}
