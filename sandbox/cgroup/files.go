package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The kernel's files are read and written here, since the libraries for them bring in eBPF and D-Bus,
// which every process would then load.

// setting is a value for one of a cgroup's files.
type setting struct {
	file  string
	value any
}

// write applies settings in order, and stops at the first that the kernel refuses.
func write(folder string, settings ...setting) error {
	for _, s := range settings {
		if err := os.WriteFile(filepath.Join(folder, s.file), fmt.Append(nil, s.value), 0); err != nil {
			return err
		}
	}
	return nil
}

// number reads the line "name number" of a file, or with no name a file that is one number.
// It gives 0 for a file or a line that is not there.
func number(file, name string) int64 {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, name); ok {
			if n, err := strconv.ParseInt(strings.TrimSpace(rest), 10, 64); err == nil {
				return n
			}
		}
	}
	return 0
}

// ownPaths gives this process's cgroup by controller. That of v2 is under "".
func ownPaths() (map[string]string, error) {
	text, err := os.ReadFile("/proc/self/cgroup")
	paths := map[string]string{}
	for line := range strings.Lines(string(text)) {
		_, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		controllers, path, _ := strings.Cut(rest, ":")
		for name := range strings.SplitSeq(controllers, ",") {
			paths[name] = path
		}
	}
	return paths, err
}

func isV2(folder string) bool {
	var info unix.Statfs_t
	return unix.Statfs(folder, &info) == nil && info.Type == unix.CGROUP2_SUPER_MAGIC
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
