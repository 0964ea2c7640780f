package control

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/state/statedir"
)

// tailSize is how many bytes at a long record's end are searched for the lines that end a run.
const tailSize = 256 << 10

// Recorded reads a run's status from the two ends of its record, so its cost does not grow with the run.
func Recorded(state, id string) (Status, error) {
	run := Status{ID: id, State: Unfinished}
	begun := errors.New("the first line is read")
	err := records.Read(state, id, func(e audit.Entry) error {
		if run.apply(e); e.Type == "run_start" {
			return begun
		}
		return nil
	})
	if !errors.Is(err, begun) {
		return run, err
	}
	tail, err := readTail(filepath.Join(statedir.RunDir(state, id), "audit.jsonl"))
	for line := range bytes.Lines(tail) {
		var e audit.Entry
		ending := bytes.Contains(line, []byte(`"type":"stop"`)) || bytes.Contains(line, []byte(`"type":"run_end"`))
		if ending && json.Unmarshal(line, &e) == nil { // The first line may be cut, and the last torn.
			run.apply(e)
		}
	}
	return run, err
}

func (s *Status) apply(e audit.Entry) {
	text := func(key string) string {
		value, _ := e.Detail[key].(string)
		return value
	}
	switch e.Type {
	case "run_start":
		s.Policy, s.Mode, s.Caller, s.Began = text("policy"), text("mode"), text("started_by"), e.Time
	case "stop":
		s.State, s.Reason, s.By = Ended, e.Reason, text("by")
	case "run_end":
		s.State, s.Reason = Ended, cmp.Or(e.Reason, s.Reason)
	}
}

func readTail(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	tail := make([]byte, min(info.Size(), tailSize))
	n, err := file.ReadAt(tail, info.Size()-int64(len(tail)))
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return tail[:n], err
}
