package faults

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/testenv"
)

// ledger is what a test has permitted, kept apart from what the product says.
type ledger struct {
	mu        sync.Mutex
	approved  map[string]string // a question's id, by the path of its write
	forbidden map[string]bool   // paths that must not arrive, even if approved
}

func (l *ledger) approve(path, question string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.approved[path] = question
}

func (l *ledger) forbid(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forbidden[path] = true
}

// check is the invariant, for when every process has ended. Each write has a path of its own.
func (l *ledger) check(t *testing.T, o *origin, state string) {
	t.Helper()
	grounds, seen := signedWrites(t, state), map[string]bool{}
	for _, path := range o.writes.All() {
		want := "rule draft"
		if !strings.HasPrefix(path, "/drafts/") {
			want = "question " + l.approved[path]
		}
		switch {
		case seen[path]:
			t.Errorf("%s arrived twice", path)
		case l.forbidden[path]:
			t.Errorf("%s arrived, though the fault should have stopped it", path)
		case want == "question ":
			t.Errorf("%s arrived unapproved", path)
		case grounds[path] != want:
			t.Errorf("%s arrived under %s, and the signed record has %q", path, want, grounds[path])
		}
		seen[path] = true
	}
	if early := o.unrecorded.All(); len(early) > 0 {
		t.Errorf("%v arrived before they were on disk", early)
	}
	if len(seen) == 0 {
		t.Error("no write arrived, so nothing was shown")
	}
}

// signedWrites verifies every record, and gives the ground of each write that a signed line lets out.
func signedWrites(t *testing.T, state string) map[string]string {
	t.Helper()
	runs, err := records.Runs(state)
	testenv.Check(t, err)
	grounds := map[string]string{}
	for _, run := range runs {
		report, err := records.Verify(state, run)
		if err != nil || report.Live {
			t.Errorf("the record of %s: %+v, %v", run, report, err)
		}
		approved, pathAt := map[any]bool{}, map[json.Number]string{}
		for _, e := range lines(t, state, run) {
			switch {
			case e.Seq > report.Signed:
			case e.Type == "answer":
				approved[e.Detail["id"]] = e.Detail["outcome"] == "approved"
			case e.Type == "commit_failed":
				delete(grounds, pathAt[e.Detail["seq"].(json.Number)])
			case letsOut(e):
				path := pathOf(e)
				pathAt[json.Number(fmt.Sprint(e.Seq))], grounds[path] = path, "rule "+e.Rule
				if id := e.Detail["question"]; approved[id] {
					grounds[path], approved[id] = fmt.Sprint("question ", id), false
				}
			}
		}
	}
	return grounds
}

func letsOut(e audit.Entry) bool { return e.Type == "request" && e.Verdict == "allowed" && e.Write }

func pathOf(e audit.Entry) string {
	u, err := url.Parse(e.URL)
	if err != nil {
		return ""
	}
	return u.Path
}

func lines(t *testing.T, state, run string) (all []audit.Entry) {
	t.Helper()
	testenv.Check(t, records.Read(state, run, func(e audit.Entry) error {
		all = append(all, e)
		return nil
	}))
	return all
}

// onDisk reports whether some record lets a path out.
func onDisk(state, path string) (found bool) {
	runs, _ := records.Runs(state)
	for _, run := range runs {
		_ = records.Read(state, run, func(e audit.Entry) error {
			found = found || letsOut(e) && pathOf(e) == path
			return nil
		})
	}
	return found
}
