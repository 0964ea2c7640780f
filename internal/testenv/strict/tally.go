package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sallyport/internal/testenv/skips"
)

// event is a line of `go test -json`.
type event struct{ Action, Package, Test, Output string }

// tally prints what `go test` would, judges each skip, and counts.
type tally struct {
	out     io.Writer
	verbose bool
	find    func(folder, test string) *skips.Need

	passed, failed, skipped int
	held                    map[string][]event // by package, until it ends
	failing                 map[string]bool    // packages with a failed test
}

func (t *tally) read(events io.Reader) error {
	t.held, t.failing = map[string][]event{}, map[string]bool{}
	for lines := bufio.NewReader(events); ; {
		line, err := lines.ReadBytes('\n')
		var e event
		if json.Unmarshal(line, &e) != nil {
			e = event{Action: "build-output", Output: string(line)}
		}
		t.take(e)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	t.printf("%d passed, %d failed, %d skipped\n", t.passed, t.failed, t.skipped)
	if t.failed > 0 {
		return errors.New("see the failures above")
	}
	return nil
}

func (t *tally) take(e event) {
	switch {
	case e.Action == "build-output", e.Action == "output" && t.verbose:
		t.printf("%s", e.Output)
	case e.Action == "output":
		t.held[e.Package] = append(t.held[e.Package], e)
	case e.Action != "pass" && e.Action != "fail" && e.Action != "skip":
	case e.Test == "":
		t.endPackage(e)
	case e.Action == "pass":
		t.passed++
		t.forget(e)
	case e.Action == "skip":
		t.judgeSkip(e)
	default:
		t.failed++
		t.failing[e.Package] = true
		t.show(e)
	}
}

func (t *tally) judgeSkip(e event) {
	folder := strings.TrimPrefix(e.Package, "sallyport/")
	need := t.find(folder, e.Test)
	if need != nil && need.Lacking() {
		t.skipped++
		t.forget(e)
		t.printf("skip\t%s %s: %s\n", folder, e.Test, need.Reason)
		return
	}
	t.failed++
	why := "and internal/testenv/skips does not list it"
	if need != nil {
		why = fmt.Sprintf("though this machine has what it needs (%s)", need.Mark)
	}
	t.printf("FAIL\t%s %s was skipped, %s\n", folder, e.Test, why)
	t.show(e)
}

// forget drops a test's output. That goes by each of its runs, since under -count one may fail and the next pass.
func (t *tally) forget(end event) {
	t.held[end.Package] = slices.DeleteFunc(t.held[end.Package], func(e event) bool { return e.Test == end.Test })
}

// show prints a test's output. For the end of a package it prints all that is left: its own, and that of tests that never ended.
func (t *tally) show(end event) {
	for _, e := range t.held[end.Package] {
		if (e.Test == end.Test || end.Test == "") && e.Output != "PASS\n" && !strings.HasPrefix(e.Output, "=== ") {
			t.printf("%s", e.Output)
		}
	}
	t.forget(end)
}

func (t *tally) endPackage(end event) {
	t.show(end)
	delete(t.held, end.Package)
	if end.Action == "fail" && !t.failing[end.Package] { // It crashed, or did not build.
		t.failed++
	}
}

func (t *tally) printf(format string, args ...any) { _, _ = fmt.Fprintf(t.out, format, args...) }
