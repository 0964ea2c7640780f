package agent

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// All of .git, since several of its files can move the hooks or name a program.
	hookFiles = ".git .githooks .husky .lefthook lefthook.yml .pre-commit-config.yaml .envrc"

	// Repositories beneath a folder are looked for this far.
	maxHookDepth, maxHookEntries = 4, 20_000
	maxSettings                  = 1 << 20 // bytes
)

var (
	hooksPath  = regexp.MustCompile(`(?im)^\s*hooksPath\s*=\s*"?([^"\r\n]*[^"\s])`)
	gitSection = regexp.MustCompile(`(?m)^\s*\[([\w.-]*).*(\n[ \t]*([^\s\[].*)?\r?)*$`)
	// These name a person and which files to ignore. Others may hold tokens.
	shownSections = []string{"user", "core", "safe", "init"}
	dependencies  = []string{"node_modules", "site-packages", "__pycache__"}
)

// freezeHooks keeps what git and a shell run unasked in the given folders, above them and beneath them.
// personal is the user's own git configuration.
func (f *Files) freezeHooks(roots []string, personal string) {
	level := f.resolveAll(roots)
	for _, root := range level {
		for folder := root; ; folder = filepath.Dir(folder) {
			if f.freezeHooksIn(folder, personal); folder == "/" {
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
					f.freezeHooksIn(folder, personal)
				} else if entry.IsDir() && name[0] != '.' && !slices.Contains(dependencies, name) {
					next = append(next, filepath.Join(folder, name))
				}
			}
		}
		level = next
	}
}

func (f *Files) freezeHooksIn(folder, personal string) {
	// The last three stay frozen if .git is granted. A hook is often a link to a script among the project's files.
	f.freeze(beneath(folder, hookFiles+" .git/config .git/hooks .git/hooks/*")...)
	git := filepath.Join(folder, ".git")
	if own, linked := strings.CutPrefix(readText(git), "gitdir:"); linked { // a worktree or a submodule
		git = from(folder, own)
		git = from(git, readText(git+"/commondir"))
	} else if !isFolder(git) {
		return
	}
	for _, found := range hooksPath.FindAllStringSubmatch(personal+"\n"+readText(git+"/config"), -1) {
		hooks := from(folder, strings.Replace(found[1], "~/", os.Getenv("HOME")+"/", 1))
		if f.at(hooks) == writable {
			_ = f.reserve(folder, nil, []string{hooks}) // The agent cannot make it either.
		}
		f.freeze(hooks)
	}
}

// showGitSettings gives git who the user is and what it is to ignore, and returns the whole configuration.
func (f *Files) showGitSettings() (personal string) {
	home := os.Getenv("HOME")
	settings := xdgFolder("XDG_CONFIG_HOME", home, ".config") + "/git"
	f.reveal(append(beneath(home, ".gitignore*"), settings+"/ignore", settings+"/attributes")...)
	for _, path := range []string{settings + "/config", home + "/.gitconfig"} {
		text := readText(path)
		real, _, _ := f.resolve(path)
		if personal += text + "\n"; text == "" || f.at(real) != hidden {
			continue
		}
		f.Rules[real] = hidden
		for _, section := range gitSection.FindAllStringSubmatch(text, -1) {
			if slices.Contains(shownSections, strings.ToLower(section[1])) {
				f.Copies[real] += section[0] + "\n"
			}
		}
	}
	return personal
}

func from(folder, path string) string {
	if path = strings.TrimSpace(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// readText gives "" for what is not a file that can be read, and the start of one that is too long for settings.
func readText(path string) string {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.NewSectionReader(file, 0, maxSettings))
	return string(text)
}
