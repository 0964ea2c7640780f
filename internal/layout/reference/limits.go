package main

import (
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A constant or a literal's field, in Go or JavaScript, is marked as a limit by a comment that ends its line: two slashes,
// "limit:" and a key. A page names the key, so the constant can move and change its name.
var (
	limitMark   = regexp.MustCompile(`//limit:([a-z0-9-]+)$`)
	declaration = regexp.MustCompile(`^\s*(?:const )?\w+(?:\s*=|:)\s+([^,;/]+)`)
	timeUnits   = strings.NewReplacer("time.Millisecond", "1e6", "time.Second", "1e9", "time.Minute", "60e9", "time.Hour", "3600e9")
)

type limit struct {
	value int64
	used  bool
}

type limitSet map[string]*limit

func findLimits(root string) (limitSet, error) {
	limits := limitSet{}
	return limits, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return filepath.SkipDir
		case filepath.Ext(path) != ".go" && filepath.Ext(path) != ".js":
			return nil
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(text)) {
			if err := limits.add(strings.TrimSpace(line)); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		return nil
	})
}

// add takes the limit that line declares, if it has a mark.
func (s limitSet) add(line string) error {
	if !strings.Contains(line, "//limit:") { // far cheaper than the expression
		return nil
	}
	mark := limitMark.FindStringSubmatch(line)
	if mark == nil {
		return nil
	}
	key, declared := mark[1], declaration.FindStringSubmatch(line)
	if declared == nil || s[key] != nil {
		return fmt.Errorf("the limit %s must mark one constant, on a line of its own", key)
	}
	result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, "int64("+timeUnits.Replace(declared[1])+")")
	if err != nil {
		return fmt.Errorf("the limit %s must be made of numbers and units of time: %w", key, err)
	}
	value, _ := constant.Int64Val(result.Value) // The conversion has checked it.
	s[key] = &limit{value: value}
	return nil
}

// as returns a template's function, which writes a limit's value with format.
func (s limitSet) as(format func(int64) string) func(key string) (string, error) {
	return func(key string) (string, error) {
		if s[key] == nil {
			return "", fmt.Errorf("no constant is marked as the limit %s", key)
		}
		s[key].used = true
		return format(s[key].value), nil
	}
}

func (s limitSet) unused() (keys []string) {
	for key, limit := range s {
		if !limit.used {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func countText(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", countText(n/1000), n%1000)
}

type unit struct {
	size int64
	name string
}

func sizeText(bytes int64) string {
	return inUnits(bytes, []unit{{1 << 30, "GiB"}, {1 << 20, "MiB"}, {1 << 10, "KiB"}, {1, "bytes"}})
}

func timeText(nanoseconds int64) string {
	if day := int64(24 * time.Hour); nanoseconds > day && nanoseconds%day == 0 {
		return countText(nanoseconds/day) + " days"
	}
	return inUnits(nanoseconds, []unit{{int64(time.Hour), "h"}, {int64(time.Minute), "min"}, {int64(time.Second), "s"}, {int64(time.Millisecond), "ms"}})
}

// inUnits uses the largest unit that gives n exactly, in at least one whole and no finer than quarters.
func inUnits(n int64, units []unit) string {
	for _, u := range units {
		if n%u.size == 0 {
			return countText(n/u.size) + " " + u.name
		} else if n > u.size && 4*n%u.size == 0 {
			return fmt.Sprint(float64(n)/float64(u.size), " ", u.name)
		}
	}
	return countText(n)
}
