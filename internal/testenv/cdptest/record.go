package cdptest

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

// Line is one line of a run's record.
type Line struct {
	Type, Layer, Verdict, Reason, Rule, Method, URL, Page, Message string
	Status                                                         int
	Write                                                          bool
	Raw                                                            string `json:"-"`
}

// Record returns the lines of the service's runs that are on disk so far.
func (s *Serve) Record(t testing.TB) []Line {
	t.Helper()
	return Record(t, s.StateDir)
}

// Record returns the lines of a state folder's runs that are on disk so far.
func Record(t testing.TB, stateDir string) []Line {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(stateDir, "runs", "*", "audit.jsonl"))
	var lines []Line
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for raw := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
			line := Line{Raw: string(raw)}
			if err := json.Unmarshal(raw, &line); err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// WaitRecord returns the first line, past or future, that matches.
func (s *Serve) WaitRecord(t testing.TB, match func(Line) bool) Line {
	t.Helper()
	for deadline := time.Now().Add(testenv.Patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		for _, line := range s.Record(t) {
			if match(line) {
				return line
			}
		}
	}
	t.Fatal("the line never appeared in the record")
	return Line{}
}
