package commit

import (
	"strings"
	"testing"

	"sallyport/audit/records"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

type line = cdptest.Line

// record is that of a fixture's one run.
type record struct{ serve *cdptest.Serve }

// find returns the lines of a type, or of any for "", that contain each of the texts.
func (r *record) find(t *testing.T, kind string, texts ...string) (found []line) {
	t.Helper()
	if runs, err := records.Runs(r.serve.StateDir); len(runs) != 1 {
		t.Fatalf("records: %q, %v; want one", runs, err)
	}
	for _, l := range r.serve.Record(t) {
		if (kind == "" || l.Type == kind) && testenv.HasAll(l.Raw, texts...) {
			found = append(found, l)
		}
	}
	return found
}

// await returns the first line, past or future, that find would.
func (r *record) await(t *testing.T, kind string, texts ...string) line {
	t.Helper()
	testenv.Eventually(t, "a "+kind+" line with "+strings.Join(texts, ", "), func() bool { return len(r.find(t, kind, texts...)) > 0 })
	return r.find(t, kind, texts...)[0]
}
