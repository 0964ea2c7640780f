package audit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"
)

// maxSmallFile bounds what is read of a head or a key.
const maxSmallFile = 4096

// draftPrefix starts the name of a file that is not yet in its place.
const draftPrefix = ".new-"

var runID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)

func checkRunID(run string) error {
	if !runID.MatchString(run) {
		return fmt.Errorf("%.80q is not a run id: use up to 128 letters, digits, dots, dashes and underscores", run)
	}
	return nil
}

func runFolder(stateDir, run string) string {
	return filepath.Join(stateDir, "runs", run)
}

func recordPath(stateDir, run string) string {
	return filepath.Join(runFolder(stateDir, run), "audit.jsonl")
}

func headPath(stateDir, run string) string {
	return filepath.Join(stateDir, "heads", run)
}

// Files names all that the outcome of [Verify] depends on, besides whether the run is live.
func Files(stateDir, run string) []string {
	return []string{recordPath(stateDir, run), headPath(stateDir, run), filepath.Join(stateDir, privateKeyFile), filepath.Join(stateDir, publicKeyFile)}
}

// Runs lists, sorted, every run of which a folder or a head is left in stateDir, but for those that
// [Remove] has begun to take.
func Runs(stateDir string) ([]string, error) {
	var runs []string
	for _, folder := range []string{"runs", "heads"} {
		entries, err := os.ReadDir(filepath.Join(stateDir, folder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("list runs: %w", err)
		}
		for _, entry := range entries {
			strayFile := folder == "runs" && entry.Type().IsRegular()
			if !strayFile && runID.MatchString(entry.Name()) {
				runs = append(runs, entry.Name())
			}
		}
	}
	slices.Sort(runs)
	runs = slices.Compact(runs)
	leaving, _ := os.ReadDir(filepath.Join(stateDir, removingFolder)) // If unreadable, its runs show as broken.
	for _, entry := range leaving {
		if i, listed := slices.BinarySearch(runs, entry.Name()); listed && Gone(stateDir, entry.Name()) {
			runs = slices.Delete(runs, i, i+1)
		}
	}
	return runs, nil
}

// openRegular refuses a FIFO or a device put in a file's place, which would hang its reader.
func openRegular(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func readSmall(path string) ([]byte, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxSmallFile))
	return data, errors.Join(err, file.Close())
}

// publish makes data appear at path whole and durably, with mode 0600. place is os.Rename to replace
// what is there, or os.Link to fail with fs.ErrExist instead.
func publish(path string, data []byte, place func(from, to string) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), draftPrefix+"*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }() // already gone after a rename
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := place(temp.Name(), path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// markLive locks the record until the file is closed or the process dies.
func markLive(record *os.File) error {
	return unix.FcntlFlock(record.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
}

// isLive asks whether a writer holds the record, without taking a lock itself.
func isLive(record *os.File) bool {
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	return unix.FcntlFlock(record.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}
