package control

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sallyport/internal/gate/approval"
)

// fakeControls tell each operation, and fail to resume when broken.
type fakeControls struct {
	worked chan string
	broken bool
}

func (l *fakeControls) Pause(string) error { l.worked <- "pause"; return nil }
func (l *fakeControls) Stop(string) error  { l.worked <- "stop"; return nil }
func (l *fakeControls) Resume(string) error {
	if l.broken {
		return errors.New("the disk is full")
	}
	return nil
}

func register(t *testing.T) (*Registry, *approval.Queue, *fakeControls) {
	g, queue, l := &Registry{}, approval.NewQueue("run", time.Minute, silent{}), &fakeControls{worked: make(chan string, 8)}
	t.Cleanup(g.Add(Run{ID: "run", Queue: queue, Controls: l}))
	t.Cleanup(queue.Close)
	return g, queue, l
}

func TestChangesAreHeardWithoutPolling(t *testing.T) {
	g, queue, l := register(t)
	heard := func(change func(), want func([]Status) bool) {
		runs, changed := g.List()
		for change(); !want(runs); runs, changed = g.List() {
			<-changed
		}
	}
	heard(func() { hold(t, queue, "press", true) }, func(runs []Status) bool { return runs[0].Questions == 1 })
	heard(func() { _, _ = g.Pause("run", "ann") }, func(runs []Status) bool { return runs[0].State == Paused })
	if after, err := g.Pause("run", "bob"); err != nil || after.By != "ann" || len(l.worked) != 1 {
		t.Errorf("a second pause: %+v, %v", after, err)
	}
	l.broken = true
	if after, err := g.Resume("run", "ann"); err == nil || after.State != Paused {
		t.Errorf("a failed resume: %+v, %v", after, err)
	}
	if receipt, err := g.Answer(t.Context(), g.Questions()[0].ID, approval.Answer{}); err != nil || receipt.Outcome != approval.Declined {
		t.Errorf("declining during a pause: %+v, %v", receipt, err)
	}
	heard(func() { _, _ = g.Stop("run", "ann") }, func(runs []Status) bool { return len(runs) == 0 })
	if _, err := g.Resume("run", "ann"); !errors.Is(err, ErrNoRun) {
		t.Errorf("resuming a stopped run: %v", err)
	}
}

func TestAnOlderProcessIsNamed(t *testing.T) {
	state := t.TempDir()
	l, _, err := listen(state)
	check(t, err)
	old := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotImplemented) })}
	go func() { _ = old.Serve(l) }()
	defer func() { _ = old.Close() }()
	var warning string
	runs, err := Client{State: state, Warn: func(err error) { warning = err.Error() }}.Runs(t.Context())
	if err != nil || len(runs) != 0 || !strings.Contains(warning, "older Sallyport") {
		t.Errorf("runs %v, %v, warning %q", runs, err, warning)
	}
}

func TestAStartWithoutApproversClosesTheFolder(t *testing.T) {
	state := t.TempDir()
	check(t, os.MkdirAll(filepath.Join(state, folderName), 0o750))
	serve(t, state, "run")
	if info, err := os.Stat(filepath.Join(state, folderName)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("folder: %v, %v", info, err)
	}
}
