package notice

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"sallyport/audit"
	"sallyport/audit/encode"
)

func TestTheStreamIsTheRecordByteForByte(t *testing.T) {
	var out strings.Builder
	state, stream := t.TempDir(), NewStream(&out, New(io.Discard))
	record, err := audit.Create(state, "r1", encode.Event)
	if err != nil {
		t.Fatal(err)
	}
	record.Tee(func(line []byte) { stream.Send("r1", line) })
	_, first := record.Commit(audit.Event{Type: "request", URL: "https://a.test/?token=hunter2", Message: forgery})
	_, second := record.Record(audit.Event{Type: "run_end"})
	closing := record.Close()
	stream.Close()
	stored, err := os.ReadFile(filepath.Join(state, "runs", "r1", "audit.jsonl"))
	if err := errors.Join(first, second, closing, err); err != nil {
		t.Fatal(err)
	}
	const label = `{"run":"r1",`
	if got := out.String(); strings.Count(got, label) != 2 || strings.ReplaceAll(got, label, "{") != string(stored) || strings.Contains(got, "hunter2") {
		t.Errorf("streamed:\n%s\nstored:\n%s", got, stored)
	}
}

func TestASlowReaderLosesLinesAndIsToldHowMany(t *testing.T) {
	const sent = 400
	r, w := io.Pipe()
	stream := NewStream(w, New(io.Discard))
	for range sent {
		stream.Send("r1", []byte(`{"message":"`+strings.Repeat("x", 60<<10)+`"}`))
	}
	go func() { <-stream.done; _ = w.Close() }()
	go stream.Close()
	got, dropped := 0, 0
	for lines := bufio.NewScanner(r); lines.Scan(); {
		var drop struct{ Detail struct{ Lines int } }
		if bytes.HasPrefix(lines.Bytes(), []byte(`{"run":"r1",`)) {
			got++
		} else if err := json.Unmarshal(lines.Bytes(), &drop); err != nil {
			t.Fatal(err)
		}
		dropped += drop.Detail.Lines
	}
	if got+dropped != sent || got*60<<10 > maxStreamed {
		t.Errorf("%d lines arrived and %d were counted as dropped, of %d", got, dropped, sent)
	}
}

func TestAClosedOrStuckReaderDoesNotHoldUpTheExit(t *testing.T) {
	for _, closed := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			r, w := io.Pipe()
			defer func() { _ = r.Close() }()
			if closed {
				_ = r.Close()
			}
			var log strings.Builder
			stream := NewStream(w, New(&log))
			for range 3 {
				stream.Send("r1", []byte(`{"v":1}`))
			}
			stream.Close()
			if warned := strings.Count(log.String(), "cannot write") == 1; warned != closed || !strings.Contains(log.String(), "missed 3 lines") {
				t.Errorf("closed=%t; log:\n%s", closed, &log)
			}
		})
	}
}
