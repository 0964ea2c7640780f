package format

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"sallyport/internal/state/safefile"

	"golang.org/x/sys/unix"
)

// maxSmallFile bounds what is read of a head or a key.
const maxSmallFile = 4096

// DraftPrefix starts the name of a file that is not yet in its place.
const DraftPrefix = ".new-"

var runID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// CheckRunID refuses what could not be one folder's name.
func CheckRunID(run string) error {
	if len(run) > 128 || !runID.MatchString(run) {
		return fmt.Errorf("%.80q is not a run id: use up to 128 letters, digits, dots, dashes and underscores", run)
	}
	return nil
}

// RunFolder holds all of a run but its head.
func RunFolder(stateDir, run string) string {
	return filepath.Join(stateDir, "runs", run)
}

// RecordPath is the file of a run's lines.
func RecordPath(stateDir, run string) string {
	return filepath.Join(RunFolder(stateDir, run), "audit.jsonl")
}

// HeadPath is the file of a run's head.
func HeadPath(stateDir, run string) string {
	return filepath.Join(stateDir, "heads", run)
}

// OpenRegular refuses a FIFO or a device put in a file's place, which would hang its reader.
func OpenRegular(path string) (*os.File, error) {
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

// ReadSmall reads a head or a key.
func ReadSmall(path string) ([]byte, error) {
	file, err := OpenRegular(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxSmallFile))
	return data, errors.Join(err, file.Close())
}

// publish makes data appear at path whole and durably. Unless it may replace a file, that fails with fs.ErrExist.
func publish(path string, data []byte, replace bool) error {
	return safefile.Write(path, data, safefile.Options{NoReplace: !replace, Draft: DraftPrefix + "*"})
}
