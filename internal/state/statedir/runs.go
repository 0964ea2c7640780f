package statedir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sallyport/audit/records"
	"sallyport/internal/text/plaintext"
)

// NewRunID returns an id such as 20260314-092653-589k3vq7c: the UTC date and time, then three digits of
// milliseconds and six random characters. Ids sort by the time they were made.
func NewRunID() string {
	now := time.Now().UTC()
	return fmt.Sprintf("%s-%03d%s", now.Format("20060102-150405"), now.Nanosecond()/1e6, strings.ToLower(rand.Text()[:6]))
}

// RunDir is the folder of a run. The id must come from NewRunID, Runs or FindRun.
func RunDir(state, run string) string {
	return filepath.Join(state, "runs", run)
}

// Runs lists, oldest first, every run of which a folder or a signed head is left.
func Runs(state string) ([]string, error) {
	return records.Runs(state)
}

// FindRun turns what a person typed (an id, a unique prefix of one, or "last") into a run's id.
// It only picks from Runs, so the name never becomes part of a path.
func FindRun(state, name string) (string, error) {
	runs, err := Runs(state)
	if err != nil {
		return "", err
	}
	return PickRun(state, runs, name)
}

// PickRun is FindRun among what Runs returned, so that many names need only one listing.
func PickRun(state string, runs []string, name string) (string, error) {
	if name == "" {
		return "", errors.New(`the run's name is empty; give an id, the start of one, or "last"`)
	}
	if len(runs) == 0 {
		return "", fmt.Errorf("no runs in %s; pass --state-dir if they are kept elsewhere", state)
	}
	last := runs[len(runs)-1]
	if name == "last" {
		return last, nil
	}
	from, exact := slices.BinarySearch(runs, name)
	if exact {
		return name, nil
	}
	matches := runs[from:]
	if end := slices.IndexFunc(matches, func(run string) bool { return !strings.HasPrefix(run, name) }); end >= 0 {
		matches = matches[:end]
	}
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("no run %q in %s; the last one is %s", plaintext.Line(name, 80), state, last)
	case 1:
		return matches[0], nil
	default:
		return "", fmt.Errorf("%d runs start with %q, from %s to %s; give more of the id",
			len(matches), name, matches[0], matches[len(matches)-1])
	}
}
