package records

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/audit/internal/format"
)

var errNoRecord = errors.New("the record is missing")

// Read calls visit for each line of a run's record, in order, and stops at visit's first error or at a line
// that cannot be read. It skips a torn last line. It does not check the chain: see [Verify].
func Read(stateDir, run string, visit func(audit.Entry) error) error {
	if err := format.CheckRunID(run); err != nil {
		return err
	}
	file, err := format.OpenRegular(format.RecordPath(stateDir, run))
	if errors.Is(err, fs.ErrNotExist) {
		return errNoRecord
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = scan(file, func(entry audit.Entry, _ []byte) error { return visit(entry) })
	return err
}

// scan holds one line in memory at a time. torn reports bytes after the last newline.
func scan(record io.Reader, visit func(entry audit.Entry, line []byte) error) (torn bool, err error) {
	reader := bufio.NewReaderSize(record, format.MaxLine)
	for number := 1; ; number++ {
		line, err := reader.ReadSlice('\n')
		switch {
		case errors.Is(err, io.EOF):
			return len(line) > 0, nil
		case errors.Is(err, bufio.ErrBufferFull):
			return false, fmt.Errorf("line %d is longer than any that Sallyport writes", number)
		case err != nil:
			return false, fmt.Errorf("read line %d: %w", number, err)
		}
		line = line[:len(line)-1]
		var entry audit.Entry
		if encode.DecodeJSON(line, &entry) != nil || entry.Version == 0 {
			return false, fmt.Errorf("line %d is not an audit entry", number)
		}
		if entry.Version != format.Version {
			return false, fmt.Errorf("line %d %w", number, versionError(entry.Version))
		}
		if err := visit(entry, line); err != nil {
			return false, err
		}
	}
}
