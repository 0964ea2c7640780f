package pictures

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

func TestAnOpenQuestionsPictureIsSeenButNeverOnDisk(t *testing.T) {
	reviewer := testenv.NewHome(t).WriteProgram(t, "review", `#!/bin/sh
printf '{"note": "saw a %s"}' "$(head -c 4 "$(sed 's/.*"picture":"\([^"]*\)".*/\1/')" | tail -c 3)"`)
	d := newFixture(t, "  reviewer: ["+reviewer+"]") // under commits
	d.tab.Navigate(t, "https://app.test/")
	go func() { _ = d.tab.Click(100, 220) }()
	q := d.person.Await(func(q operator.Question) bool { return len(q.Notes) > 0 })
	fetched, err := d.person.Try("questions", "--picture", q.ID)
	testenv.Check(t, err)
	if q.Notes[0] != "saw a PNG" || !strings.HasPrefix(fetched, "\x89PNG") || testenv.ReadFile(t, q.Picture) != fetched {
		t.Errorf("the reviewer said %q, and the command gave %d bytes", q.Notes, len(fetched))
	}
	testenv.Check(t, filepath.WalkDir(d.serve.StateDir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() {
			if data, _ := os.ReadFile(path); bytes.HasPrefix(data, []byte("\x89PNG")) {
				t.Errorf("%s is a plain picture", path)
			}
		}
		return nil
	}))
	if os.WriteFile(q.Picture, []byte("another"), 0o600) == nil {
		t.Error("the picture can be replaced")
	}
	d.person.Decline(q.ID)
	if _, err := os.Lstat(q.Picture); err == nil {
		t.Error("the path outlasts its question")
	}
}
