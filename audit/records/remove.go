package records

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sallyport/audit/internal/format"
	"sallyport/internal/state/safefile"
)

const (
	// removingFolder holds the folders of runs on their way out. A head whose folder is here counts as gone.
	removingFolder = "removing"
	// settleTime is how long a writer may take over a step during which it holds no lock.
	settleTime = time.Hour
)

// A Status is what can be told of a run without reading its record.
type Status struct {
	Live    bool      // a process is writing the record, or is about to
	Partial bool      // the record or the head is missing, which [Verify] reports
	Signed  time.Time // when the head was last written: for a run that is over, its end
}

// Stat returns a run's status. Where it cannot tell whether the run is live, it fails.
func Stat(stateDir, run string) (Status, error) {
	if err := format.CheckRunID(run); err != nil {
		return Status{}, err
	}
	live, size, err := probeRecord(format.RecordPath(stateDir, run))
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return Status{}, err
	}
	info, err := os.Stat(format.HeadPath(stateDir, run))
	if errors.Is(err, fs.ErrNotExist) {
		return Status{Live: live, Partial: true}, nil
	} else if err != nil {
		return Status{}, err
	}
	status := Status{Live: live, Signed: info.ModTime()}
	if !live && size == 0 {
		// A writer makes the head, then the record, and only then takes the lock.
		signed, err := readHead(stateDir, run)
		unbegun := err == nil && signed.Seq == 0 && !signed.Closed
		status.Live = (unbegun || err != nil) && time.Since(status.Signed) < settleTime
		status.Partial = missing && !unbegun
	}
	return status, nil
}

// probeRecord takes the size first: a record that has lines by then was locked before we ask.
func probeRecord(path string) (locked bool, size int64, err error) {
	file, err := format.OpenRegular(path)
	if err != nil {
		return false, 0, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return false, 0, err
	}
	if locked, err = safefile.HasWriter(file); err != nil {
		return false, 0, fmt.Errorf("ask who writes %s: %w", path, err)
	}
	return locked, info.Size(), nil
}

// Remove deletes runs whole, and returns those that are gone. It refuses one that is live, and one that is
// partial, since that is evidence. After a crash each run is either whole or not listed, and the next call
// finishes the work, even with no runs.
func Remove(stateDir string, runs ...string) (removed []string, err error) {
	var failures []error
	for _, run := range runs {
		if err := setAside(stateDir, run); err != nil {
			failures = append(failures, fmt.Errorf("remove run %.128s: %w", run, err))
		} else {
			removed = append(removed, run)
		}
	}
	return removed, errors.Join(append(failures, finishRemovals(stateDir))...)
}

// setAside is the one step that takes a run out of the list.
func setAside(stateDir, run string) error {
	switch status, err := Stat(stateDir, run); {
	case err != nil:
		return err
	case status.Live:
		return errors.New("it is still running")
	case status.Partial:
		return errors.New("its record or its head is missing")
	}
	aside := filepath.Join(stateDir, removingFolder, run)
	if err := os.MkdirAll(filepath.Dir(aside), 0o700); err != nil {
		return err
	}
	err := os.Rename(format.RunFolder(stateDir, run), aside)
	if errors.Is(err, fs.ErrNotExist) { // stopped between making the head and the folder
		return os.Remove(format.HeadPath(stateDir, run))
	}
	return err
}

// finishRemovals syncs between its steps, so that a power cut cannot keep a later one and lose an earlier one.
func finishRemovals(stateDir string) error {
	aside := filepath.Join(stateDir, removingFolder)
	entries, err := os.ReadDir(aside)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || len(entries) == 0 {
		return err
	}
	if err := errors.Join(safefile.Sync(stateDir), safefile.Sync(aside), safefile.Sync(filepath.Join(stateDir, "runs"))); err != nil {
		return err
	}
	for _, entry := range entries {
		if absent(format.RunFolder(stateDir, entry.Name())) {
			if err := os.Remove(format.HeadPath(stateDir, entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	if err := safefile.Sync(filepath.Join(stateDir, "heads")); err != nil {
		return err
	}
	var failures []error
	for _, entry := range entries {
		failures = append(failures, os.RemoveAll(filepath.Join(aside, entry.Name())))
	}
	return errors.Join(failures...)
}

// Gone reports whether nothing is left of a run, or [Remove] is taking the rest. It tells a run that was
// removed after [Runs] listed it from a broken one.
func Gone(stateDir, run string) bool {
	if format.CheckRunID(run) != nil || !absent(format.RunFolder(stateDir, run)) {
		return false
	}
	_, err := os.Lstat(filepath.Join(stateDir, removingFolder, run))
	return err == nil || absent(format.HeadPath(stateDir, run))
}

// Tidy finishes a removal that a crash cut short, and deletes the drafts of heads that killed writers left.
func Tidy(stateDir string) error {
	failures := []error{finishRemovals(stateDir)}
	entries, err := os.ReadDir(filepath.Join(stateDir, "heads"))
	if !errors.Is(err, fs.ErrNotExist) {
		failures = append(failures, err)
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), format.DraftPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > settleTime {
			failures = append(failures, os.Remove(format.HeadPath(stateDir, entry.Name())))
		}
	}
	return errors.Join(failures...)
}

func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
