package records

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/audit/internal/format"
)

func begun(t *testing.T, state, run string) *audit.Writer {
	t.Helper()
	w, err := audit.Create(state, run, encode.Event)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	if _, err := w.Commit(audit.Event{Type: "run_start"}); err != nil {
		t.Fatal(err)
	}
	return w
}

func TestARemovalCutShortLeavesNoBrokenRun(t *testing.T) {
	for steps := 1; steps <= 2; steps++ {
		state := t.TempDir()
		err := errors.Join(begun(t, state, "a").Close(), begun(t, state, "b").Close(), setAside(state, "a"))
		if steps == 2 {
			err = errors.Join(err, os.Remove(format.HeadPath(state, "a")))
		}
		// A stray entry must neither hide b nor cost it its head.
		if err := errors.Join(err, os.Mkdir(filepath.Join(state, removingFolder, "b"), 0o700)); err != nil {
			t.Fatal(err)
		}
		if runs, _ := Runs(state); !slices.Equal(runs, []string{"b"}) || !Gone(state, "a") {
			t.Errorf("after %d steps the runs are %q", steps, runs)
		}
		if err := Tidy(state); err != nil || !absent(format.HeadPath(state, "a")) || !absent(filepath.Join(state, removingFolder, "a")) {
			t.Errorf("after %d steps Tidy left part of the run: %v", steps, err)
		}
		if _, err := Verify(state, "b"); err != nil {
			t.Error(err)
		}
	}
}

func TestRemoveRefusesLiveStartingAndPartialRuns(t *testing.T) {
	state, old := t.TempDir(), time.Now().Add(-2*settleTime)
	begun(t, state, "live")
	key, err := format.SigningKey(state)
	must(t, err)
	unbegun := func(run string) error {
		return format.Head{Version: format.Version, Run: run, Hash: format.ChainStart(run)}.Write(state, key)
	}
	oldDraft, newDraft := format.HeadPath(state, format.DraftPrefix+"1"), format.HeadPath(state, format.DraftPrefix+"2")
	if err := errors.Join(
		unbegun("starting"), unbegun("stillborn"), os.Chtimes(format.HeadPath(state, "stillborn"), old, old),
		begun(t, state, "headless").Close(), os.Remove(format.HeadPath(state, "headless")),
		begun(t, state, "deleted").Close(), os.RemoveAll(format.RunFolder(state, "deleted")),
		begun(t, state, "over").Close(),
		os.WriteFile(oldDraft, nil, 0o600), os.Chtimes(oldDraft, old, old), os.WriteFile(newDraft, nil, 0o600),
	); err != nil {
		t.Fatal(err)
	}
	removed, err := Remove(state, "live", "starting", "stillborn", "headless", "deleted", "over", "../keys")
	if err == nil || !slices.Equal(removed, []string{"stillborn", "over"}) {
		t.Errorf("removed %q: %v", removed, err)
	}
	if runs, _ := Runs(state); !slices.Equal(runs, []string{"deleted", "headless", "live", "starting"}) || Gone(state, "deleted") {
		t.Errorf("left %q", runs)
	}
	if err := Tidy(state); err != nil || !absent(oldDraft) || absent(newDraft) {
		t.Errorf("Tidy must take the old draft only: %v", err)
	}
}
