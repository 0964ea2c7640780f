package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// fourLines writes a closed record and returns its lines, and its head as it was after line 2.
func fourLines(t *testing.T, state, run string) (lines []string, earlyHead string) {
	w := create(t, state, run)
	for i := 1; i <= 4; i++ {
		_, err := w.Commit(Event{Type: "request", URL: fmt.Sprint("https://docs.test/page", i)})
		must(t, err)
		if i == 2 {
			earlyHead = contents(t, headPath(state, run))
		}
	}
	must(t, w.Close())
	return slices.Collect(strings.Lines(contents(t, recordPath(state, run)))), earlyHead
}

func contents(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func put(path string, parts ...string) error {
	return os.WriteFile(path, []byte(strings.Join(parts, "")), 0o600)
}

// forge returns a well-chained line to follow line.
func forge(seq uint64, line string) string {
	return string(appendLine(nil, seq, time.Now(), hashLine([]byte(strings.TrimSpace(line))), []byte(`{"type":"forged"}`))) + "\n"
}

func TestVerifyFindsTampering(t *testing.T) {
	source, elsewhere := t.TempDir(), t.TempDir()
	l, _ := fourLines(t, source, "r")
	other, _ := fourLines(t, source, "other")
	foreign, _ := fourLines(t, elsewhere, "r")
	ownHead, otherHead := contents(t, headPath(source, "r")), contents(t, headPath(source, "other"))
	whole := strings.Join(l, "")
	edit := func(s, old, with string) string { return strings.Replace(s, old, with, 1) }
	const gone = "(gone)"

	for _, c := range []struct{ name, record, head, want string }{
		{"untouched", whole, ownHead, ""},
		{"edit", edit(whole, "page2", "pageX"), ownHead, "line 3 does not follow from line 2"},
		{"edit of the last line", edit(whole, "page4", "pageX"), ownHead, "line 4 is not the one that was signed"},
		{"chain rewritten", l[0] + l[1] + l[2] + forge(4, l[2]), ownHead, "not the one that was signed"},
		{"reorder", l[0] + l[2] + l[1] + l[3], ownHead, "line 2 has number 3"},
		{"first line removed", l[1] + l[2] + l[3], ownHead, "line 1 has number 2"},
		{"cut at a line", l[0] + l[1], ownHead, "was cut"},
		{"cut in a line", whole[:len(whole)-1], ownHead, "was cut"},
		{"emptied", "", ownHead, "was cut"},
		{"line appended", whole + forge(5, l[3]), ownHead, "added after line 4"},
		{"bytes appended", whole + "{", ownHead, "added after line 4"},
		{"huge line", l[0] + strings.Repeat("x", 2*maxLine), ownHead, "line 2 is longer"},
		{"garbage", l[0] + "\x1b[2J\n", ownHead, "line 2 is not an audit entry"},
		{"later version", edit(whole, `"v":1`, `"v":2`), ownHead, "format version 2"},
		{"record removed", gone, ownHead, "record is missing"},
		{"head removed", whole, gone, "head is missing"},
		{"head damaged", whole, "{", "head is damaged"},
		{"record swapped", strings.Join(other, ""), ownHead, "another run's"},
		{"both swapped", strings.Join(other, ""), otherHead, `belongs to run "other"`},
		{"head renamed", strings.Join(other, ""), edit(otherHead, `"other"`, `"r"`), "signature is wrong"},
		{"head reopened", whole + forge(5, l[3]), edit(ownHead, "true", "false"), "signature is wrong"},
		{"head moved back", l[0], edit(ownHead, `"seq":4`, `"seq":0`), "signature is wrong"},
		{"another key", strings.Join(foreign, ""), contents(t, headPath(elsewhere, "r")), "signature is wrong"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for path, text := range map[string]string{recordPath(source, "r"): c.record, headPath(source, "r"): c.head} {
				must(t, put(path, text))
				if text == gone {
					must(t, os.Remove(path))
				}
			}
			_, err := Verify(source, "r")
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Fatalf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestVerifyFindsAChangeToAnyByte(t *testing.T) {
	state := t.TempDir()
	lines, _ := fourLines(t, state, "r")
	signed, err := readHead(state, "r")
	must(t, err)
	record := []byte(strings.Join(lines, ""))
	for i := range record {
		record[i] ^= 1
		if _, err := checkChain(bytes.NewReader(record), signed); err == nil {
			t.Fatalf("byte %d", i)
		}
		record[i] ^= 1
	}
}

func TestVerifyAcceptsLinesPastTheHeadAndATornLine(t *testing.T) {
	state := t.TempDir()
	l, earlyHead := fourLines(t, state, "r")
	must(t, errors.Join(put(headPath(state, "r"), earlyHead), put(recordPath(state, "r"), l[0], l[1], l[2], l[3][:20])))
	if got := verified(t, state, "r"); got != (Report{Lines: 3, Signed: 2, Torn: true}) {
		t.Fatalf("%+v", got)
	}
	if got := entries(t, state, "r"); len(got) != 3 {
		t.Fatalf("read %d lines", len(got))
	}
}

func TestRunsListsAHeadWhoseRecordIsGone(t *testing.T) {
	state := t.TempDir()
	fourLines(t, state, "a")
	fourLines(t, state, "b")
	must(t, errors.Join(os.RemoveAll(filepath.Join(state, "runs", "a")), put(headPath(state, ".new-1")), put(filepath.Join(state, "runs", "notes.txt"))))
	runs, err := Runs(state)
	must(t, err)
	if !slices.Equal(runs, []string{"a", "b"}) {
		t.Fatal(runs)
	}
}

func TestVerifyDoesNotHangOnAFIFO(t *testing.T) {
	state := t.TempDir()
	fourLines(t, state, "r")
	must(t, errors.Join(os.Remove(recordPath(state, "r")), syscall.Mkfifo(recordPath(state, "r"), 0o600)))
	if _, err := Verify(state, "r"); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Fatal(err)
	}
}

func TestEveryEventFitsALine(t *testing.T) {
	huge := strings.Repeat("\x00\u202e\xff", 100_000)
	cycle := map[string]any{}
	cycle["self"] = cycle
	wide := Event{Header: map[string][]string{}, Detail: map[string]any{}}
	for i := range 20_000 {
		wide.Header[fmt.Sprint("H", i)], wide.Detail[fmt.Sprint("d", i)] = []string{"v"}, i
	}
	for i, e := range []Event{
		{huge, huge, huge, huge, huge, huge, huge, huge, huge, 1, true, map[string][]string{huge: {huge}}, map[string]any{huge: huge}},
		{Detail: map[string]any{"cycle": cycle, "channel": make(chan int), "list": make([]int, 100_000)}},
		{Detail: map[string]any{"number": json.Number("x")}},
		{Detail: map[string]any{"number": json.Number(strings.Repeat("1", 2*maxLine))}},
		wide,
	} {
		line := appendLine(nil, 1<<63, time.Now(), chainStart("r"), encodeEvent(e))
		if len(line) >= maxLine || !json.Valid(line) || bytes.ContainsAny(line, "\n\x00\u202e") {
			t.Errorf("event %d: %d bytes: %.200q", i, len(line), line)
		}
	}
}
