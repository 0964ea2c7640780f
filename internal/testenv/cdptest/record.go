package cdptest

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"sallyport/internal/testenv"
)

// Line is one line of a run's record.
type Line struct {
	Type, Layer, Verdict, Reason, Rule, Method, URL, Page, Message string
	Status                                                         int
	Write                                                          bool
	Raw                                                            string `json:"-"`
}

// Detail returns a text from the line's details, or "".
func (l Line) Detail(key string) string { return Field([]byte(l.Raw), "detail", key) }

// records follows the records of a state folder, reading each line once. The zero value is ready.
type records struct {
	mu    sync.Mutex
	read  map[string]int64 // by file
	lines map[string][]Line
}

func (r *records) all(t testing.TB, stateDir string) (lines []Line) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.read == nil {
		r.read, r.lines = map[string]int64{}, map[string][]Line{}
	}
	paths, _ := filepath.Glob(filepath.Join(stateDir, "runs", "*", "audit.jsonl"))
	for _, path := range paths {
		r.catchUp(t, path)
		lines = append(lines, r.lines[path]...)
	}
	return lines
}

func (r *records) catchUp(t testing.TB, path string) {
	t.Helper()
	file, err := os.Open(path)
	testenv.Check(t, err)
	defer func() { _ = file.Close() }()
	added, err := io.ReadAll(io.NewSectionReader(file, r.read[path], math.MaxInt64))
	testenv.Check(t, err)
	for raw := range bytes.Lines(added[:bytes.LastIndexByte(added, '\n')+1]) {
		line := Line{Raw: string(raw)}
		if err := json.Unmarshal(raw, &line); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		r.lines[path] = append(r.lines[path], line)
		r.read[path] += int64(len(raw))
	}
}

// Record returns the lines of a state folder's runs that are on disk so far.
func Record(t testing.TB, stateDir string) []Line {
	t.Helper()
	return new(records).all(t, stateDir)
}

// Record returns the lines of the service's runs that are on disk so far.
func (s *Serve) Record(t testing.TB) []Line {
	t.Helper()
	return s.records.all(t, s.StateDir)
}

// WaitRecord returns the first line, past or future, that matches.
func (s *Serve) WaitRecord(t testing.TB, match func(Line) bool) (found Line) {
	t.Helper()
	testenv.Eventually(t, "the line appears in the record", func() bool {
		lines := s.Record(t)
		at := slices.IndexFunc(lines, match)
		if at >= 0 {
			found = lines[at]
		}
		return at >= 0
	})
	return found
}
