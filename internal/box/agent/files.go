package agent

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const maxLinks = 40 // in one path, as in the kernel

// Protection is what a run adds to the agent's usual view of the files. A path that leads nowhere is skipped.
type Protection struct {
	Read, Write []string // granted; "~" is the home folder
	// No grant opens these two.
	Hidden  []string // folders and files that look empty
	Frozen  []string // files that it can read, but neither change nor replace
	Visible []string // folders inside hidden ones that stay readable
	// Substitutes are what some of the hidden files show, in place of nothing.
	Substitutes map[string]string
}

// access is what the agent may do at a path, and beneath it as far as no deeper rule says otherwise.
type access int

const (
	readable access = iota
	writable
	hidden  // it looks empty, and is read-only
	private // it starts empty, and what is written there ends with the run
)

func (a access) shown() bool { return a == readable || a == writable }

// Files is the agent's view of the file system. All its paths have their links resolved.
type Files struct {
	Rules   map[string]access
	Work    string
	Links   map[string]string // on the way to what is shown, to be made again if their folder is hidden
	Copies  map[string]string // what a hidden file shows, if not nothing
	Folders []string          // shown empty inside hidden ones
	Pinned  []string          // every folder and link on the way to what is kept from the agent
	Frozen  []string          // Sallyport's own files
	Sockets []string          // made outside, and open to it
	// Warnings tell the person of a grant or a folder that could not be given.
	Warnings []string `json:"-"`

	held map[string]*reservations // by home
}

// Resolve works out the view for a command. scratch is the run's own folder. Call Close once the agent's processes are gone.
func (p Protection) Resolve(command, scratch string) (*Files, error) {
	work, err := unix.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot find the working folder: %w; start from one that exists", err)
	}
	f := &Files{Rules: map[string]access{"/": readable}, Work: work, Links: map[string]string{}, Copies: map[string]string{}, held: map[string]*reservations{}}
	own := f.resolveAll(p.Hidden)
	for _, folder := range own {
		if inside(work, folder) {
			return nil, fmt.Errorf("the working folder is inside %s, which is hidden from the agent; start from another folder, or choose another --state-dir", folder)
		}
		if real, _, _ := walk(scratch); inside(real, folder) {
			return nil, fmt.Errorf("the temporary folder is inside %s, which is hidden from the agent; set TMPDIR to another, or choose another --state-dir", folder)
		}
	}
	read, write := f.granted(p.Read, false), f.granted(p.Write, true)
	f.addSystemRules()
	if err := f.addHomeRules(write); err != nil {
		f.Close()
		return nil, err
	}
	f.revealPrograms(command)
	f.freezeHooks(append([]string{work}, write...), f.showGitSettings())
	f.hideSockets(scratch)
	f.reveal(read...)
	f.set(writable, write...)
	f.Sockets = append(slices.DeleteFunc(slices.Concat(read, write), func(path string) bool { return !isSocket(path) }), scratch)

	f.set(readable, scratch)
	frozen := slices.DeleteFunc(slices.Clone(p.Frozen), func(path string) bool { return !isRegular(path) })
	f.set(readable, frozen...)
	f.Frozen = f.resolveAll(frozen)
	maps.DeleteFunc(f.Rules, func(path string, _ access) bool { return insideAny(path, own) })
	f.Folders = slices.DeleteFunc(f.Folders, func(path string) bool { return insideAny(path, own) })
	f.set(hidden, p.Hidden...)
	for path, content := range p.Substitutes {
		if real, _, ok := f.resolve(path); ok && isRegular(real) {
			f.Copies[real] = content
		}
	}
	f.reveal(p.Visible...)
	return f, nil
}

// Close removes what was put in the home folder for the run.
func (f *Files) Close() {
	for _, held := range f.held {
		held.release()
	}
}

// Permits says whether the agent itself could read, or write, at a path whose links are resolved.
func (f *Files) Permits(path string, write bool) bool {
	a := f.at(path)
	return a == writable || a == readable && !write
}

// IsTemporary is true for a path that the agent makes in a folder of its own, which ends with the run.
func (f *Files) IsTemporary(path string) bool {
	_, err := os.Lstat(path)
	return err != nil && f.at(path) == private
}

func (f *Files) at(path string) access {
	for ; filepath.IsAbs(path); path = filepath.Dir(path) {
		if a, found := f.Rules[path]; found {
			return a
		}
	}
	return hidden
}

// granted makes a folder that is to be written and is missing. A name with an extension may be meant for a file.
func (f *Files) granted(paths []string, write bool) (found []string) {
	home, _ := os.UserHomeDir() // Without one, the warning below is made.
	for _, path := range paths {
		if rest, under := strings.CutPrefix(path+"/", "~/"); under && home != "" {
			path = filepath.Join(home, rest)
		}
		if write && !strings.Contains(strings.TrimPrefix(filepath.Base(path), "."), ".") {
			_ = os.MkdirAll(path, 0o700) // The warning below is made.
		}
		if _, _, ok := f.resolve(path); !ok {
			f.Warnings = append(f.Warnings, fmt.Sprintf("the agent is granted %q, which does not exist; make it first", path))
			continue
		}
		found = append(found, path)
	}
	return found
}

// set gives each path a rule, in place of any that it had.
func (f *Files) set(a access, paths ...string) {
	f.setWhere(func(access) bool { return true }, a, paths)
}

// reveal makes readable those paths that are hidden. freeze keeps read-only those that are not, even in a folder that is granted later.
func (f *Files) reveal(paths ...string) {
	f.setWhere(func(now access) bool { return !now.shown() }, readable, paths)
}

func (f *Files) freeze(paths ...string) {
	f.setWhere(access.shown, readable, paths)
}

func (f *Files) setWhere(applies func(now access) bool, a access, paths []string) {
	for _, path := range paths {
		real, way, ok := f.resolve(path)
		if !ok {
			continue
		}
		if applies(f.at(real)) {
			f.Rules[real] = a
		}
		if f.at(real) != writable {
			f.Pinned = append(f.Pinned, way...)
		}
		for _, step := range way {
			if link, err := os.Readlink(step); err == nil && a.shown() {
				f.Links[step] = link
			}
		}
	}
}

func (f *Files) resolve(path string) (real string, way []string, ok bool) {
	switch {
	case path == "":
		return "", nil, false
	case filepath.IsAbs(path):
		return walk(path)
	}
	return walk(f.Work + "/" + path)
}

func (f *Files) resolveAll(paths []string) (found []string) {
	for _, path := range paths {
		if real, _, ok := f.resolve(path); ok {
			found = append(found, real)
		}
	}
	return found
}

// walk resolves an absolute path as the kernel does, and lists each entry that it passes.
func walk(path string) (target string, way []string, ok bool) {
	target = "/"
	for rest, links := strings.Split(path, "/"), 0; len(rest) > 0; {
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		if next != "/" {
			way = append(way, next)
		}
		link, err := os.Readlink(next)
		if errors.Is(err, unix.EINVAL) {
			target = next
			continue
		}
		if links++; err != nil || links > maxLinks {
			return "", nil, false
		}
		if filepath.IsAbs(link) {
			target = "/"
		}
		rest = append(strings.Split(link, "/"), rest...)
	}
	return target, way, true
}

func inside(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

func insideAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return inside(path, folder) })
}

func kindOf(path string) os.FileMode {
	info, err := os.Stat(path)
	if err != nil {
		return os.ModeIrregular
	}
	return info.Mode().Type()
}

func isFolder(path string) bool  { return kindOf(path) == os.ModeDir }
func isSocket(path string) bool  { return kindOf(path) == os.ModeSocket }
func isRegular(path string) bool { return kindOf(path) == 0 }

// beneath joins a folder to each of some names, which may be patterns, and returns those that exist.
func beneath(folder, names string) (paths []string) {
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, Glob(folder, name)...)
	}
	return paths
}

var globSyntax = regexp.MustCompile(`[*?\[\\]`)

// Glob matches a pattern beneath a folder, whose own name is taken as it is. The folder "" holds nothing.
func Glob(folder, pattern string) []string {
	if folder == "" {
		return nil
	}
	// The only error is a bad pattern, and the folder's name is escaped.
	matches, _ := filepath.Glob(filepath.Join(globSyntax.ReplaceAllString(folder, `\$0`), pattern))
	return matches
}
