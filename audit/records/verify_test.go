package records

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/audit/internal/format"
)

// fourLines writes a closed record and returns its lines, and its head as it was after line 2.
func fourLines(t *testing.T, state, run string) (lines []string, earlyHead string) {
	w := create(t, state, run)
	for i := 1; i <= 4; i++ {
		_, err := w.Commit(audit.Event{Type: "request", URL: fmt.Sprint("https://docs.test/page", i)})
		must(t, err)
		if i == 2 {
			earlyHead = contents(t, format.HeadPath(state, run))
		}
	}
	must(t, w.Close())
	return slices.Collect(strings.Lines(contents(t, format.RecordPath(state, run)))), earlyHead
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
	return string(format.AppendLine(nil, seq, time.Now(), format.HashLine([]byte(strings.TrimSpace(line))), []byte(`{"type":"forged"}`))) + "\n"
}

func TestAHeadThatIsBeingRewrittenIsReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := t.TempDir()
		w, path := create(t, state, "r"), format.HeadPath(state, "r")
		early := contents(t, path)
		_, err := w.Commit(audit.Event{Type: "write"})
		must(t, err)
		late := contents(t, path)
		must(t, put(path, late[:64], early[64:]))
		failure := make(chan error, 1)
		go func() { _, err := Verify(state, "r"); failure <- err }()
		synctest.Wait()
		must(t, errors.Join(put(path, late), <-failure))
	})
}

func TestVerifyFindsTampering(t *testing.T) {
	source, elsewhere := t.TempDir(), t.TempDir()
	l, _ := fourLines(t, source, "r")
	other, _ := fourLines(t, source, "other")
	foreign, _ := fourLines(t, elsewhere, "r")
	ownHead, otherHead := contents(t, format.HeadPath(source, "r")), contents(t, format.HeadPath(source, "other"))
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
		{"huge line", l[0] + strings.Repeat("x", 2*format.MaxLine), ownHead, "line 2 is longer"},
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
		{"another key", strings.Join(foreign, ""), contents(t, format.HeadPath(elsewhere, "r")), "signature is wrong"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for path, text := range map[string]string{format.RecordPath(source, "r"): c.record, format.HeadPath(source, "r"): c.head} {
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
	must(t, errors.Join(put(format.HeadPath(state, "r"), earlyHead), put(format.RecordPath(state, "r"), l[0], l[1], l[2], l[3][:20])))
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
	must(t, errors.Join(os.RemoveAll(filepath.Join(state, "runs", "a")), put(format.HeadPath(state, ".new-1")), put(filepath.Join(state, "runs", "notes.txt"))))
	runs, err := Runs(state)
	must(t, err)
	if !slices.Equal(runs, []string{"a", "b"}) {
		t.Fatal(runs)
	}
}

func TestVerifyDoesNotHangOnAFIFO(t *testing.T) {
	state := t.TempDir()
	fourLines(t, state, "r")
	must(t, errors.Join(os.Remove(format.RecordPath(state, "r")), syscall.Mkfifo(format.RecordPath(state, "r"), 0o600)))
	if _, err := Verify(state, "r"); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Fatal(err)
	}
}

func TestEveryEventFitsALine(t *testing.T) {
	huge := strings.Repeat("\x00\u202e\xff", 100_000)
	cycle := map[string]any{}
	cycle["self"] = cycle
	wide := audit.Event{Header: map[string][]string{}, Detail: map[string]any{}}
	for i := range 20_000 {
		wide.Header[fmt.Sprint("H", i)], wide.Detail[fmt.Sprint("d", i)] = []string{"v"}, i
	}
	for i, e := range []audit.Event{
		{
			Type: huge, Layer: huge, Verdict: huge, Reason: huge, Rule: huge, Method: huge, URL: huge, Page: huge, Message: huge,
			Status: 1, Write: true, Header: map[string][]string{huge: {huge}}, Detail: map[string]any{huge: huge},
		},
		{Detail: map[string]any{"cycle": cycle, "channel": make(chan int), "list": make([]int, 100_000)}},
		{Detail: map[string]any{"number": json.Number("x")}},
		{Detail: map[string]any{"number": json.Number(strings.Repeat("1", 2*format.MaxLine))}},
		wide,
	} {
		line := format.AppendLine(nil, 1<<63, time.Now(), format.ChainStart("r"), encode.Event(e))
		if len(line) >= format.MaxLine || !json.Valid(line) || bytes.ContainsAny(line, "\n\x00\u202e") {
			t.Errorf("event %d: %d bytes: %.200q", i, len(line), line)
		}
	}
}

func TestNoSecretReachesTheRecord(t *testing.T) {
	const secretURL = "https://ann:hunter@a.test/kept?token=hunter"
	parsed, err := url.Parse(secretURL)
	must(t, err)
	event := audit.Event{
		Type: "cdp", Method: "Input.dispatchKeyEvent", URL: secretURL, Page: secretURL,
		Message: "could not load (" + secretURL + "), with Bearer hunterhunterhunter, nor data:text/html,<b> hunter",
		Header: http.Header{
			"Cookie": {"a=hunter"}, "set-cookie": {"a=hunter"}, "Authorization": {"Basic hunter"}, "Proxy-Authorization": {"hunter"},
			"X-Api-Key": {"hunter"}, "X-Csrf-Token": {"hunter"}, "Referer": {secretURL}, "Location": {"/a?code=hunter"},
			"Link": {"<" + secretURL + ">; rel=next"}, "Refresh": {"0; url=/a?code=hunter"}, "X-Custom": {"hunter7Kp2Lzbw9RtY4vB1nE"},
			"Accept": {"text/html"},
		},
		Detail: map[string]any{
			"url": parsed, "error": errors.New(secretURL), "list": []string{secretURL}, "password": "hunter", "exit_code": 3,
			"nested": struct{ To string }{secretURL}, "params": map[string]any{"text": "hunter", "key": "hunter"},
		},
	}
	state := t.TempDir()
	_, err = create(t, state, "r").Commit(event)
	must(t, err)
	record := contents(t, format.RecordPath(state, "r"))
	if strings.Contains(record, "hunter") || strings.Contains(record, "ann") {
		t.Error(record)
	}
	for _, kept := range []string{"a.test/kept?token=REDACTED), with", `"Accept":["text/html"]`, `"exit_code":3`} {
		if !strings.Contains(record, kept) {
			t.Errorf("%s is not in %s", kept, record)
		}
	}
	if event.Header.Get("Cookie") != "a=hunter" || event.Detail["password"] != "hunter" {
		t.Error("the caller's event was changed")
	}
}
