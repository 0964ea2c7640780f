package records

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"sallyport/audit"
	"sallyport/audit/internal/format"
	"sallyport/internal/state/safefile"
)

// A Report describes a record that is whole. A run that is neither Closed nor Live was killed.
type Report struct {
	Closed bool   // the run ended in order, and the head says that no line follows
	Live   bool   // the run is still writing
	Lines  uint64 // complete lines
	Signed uint64 // how many of them the head covers; the rest are chained and prove nothing
	Torn   bool   // part of a line follows the last complete one
	Lost   uint64 // events that the writer turned away, by its own "lost" lines
}

// Verify checks a run's record against its chain and its signed head, in bounded memory. It returns an
// error, which says what is wrong, unless the record is whole.
func Verify(stateDir, run string) (Report, error) {
	if err := format.CheckRunID(run); err != nil {
		return Report{}, err
	}
	// The head is read first: a live record only grows, so it holds all that an earlier head covers.
	signed, err := readHead(stateDir, run)
	if err != nil {
		return Report{}, err
	}
	file, err := format.OpenRegular(format.RecordPath(stateDir, run))
	if errors.Is(err, fs.ErrNotExist) {
		if signed.Seq == 0 && !signed.Closed { // stopped between making the head and the record
			return Report{}, nil
		}
		return Report{}, fmt.Errorf("%w; its head covers %d lines", errNoRecord, signed.Seq)
	}
	if err != nil {
		return Report{}, err
	}
	defer func() { _ = file.Close() }()

	live := !signed.Closed && isLive(file)
	if !live && !signed.Closed {
		// The run may have ended in order since its head was read.
		if signed, err = readHead(stateDir, run); err != nil {
			return Report{}, err
		}
	}
	report, err := checkChain(file, signed)
	if err != nil {
		return Report{}, err
	}
	report.Live = live
	return report, nil
}

func checkChain(record io.Reader, signed format.Head) (Report, error) {
	report := Report{Closed: signed.Closed, Signed: signed.Seq}
	prev := format.ChainStart(signed.Run)
	torn, err := scan(record, func(entry audit.Entry, line []byte) error {
		report.Lines++
		if err := checkLink(entry, report.Lines, prev); err != nil {
			return err
		}
		prev = format.HashLine(line)
		if report.Lines == signed.Seq && prev != signed.Hash {
			return fmt.Errorf("line %d is not the one that was signed: it was edited, or the chain up to it was rewritten", report.Lines)
		}
		report.Lost += lostEvents(entry)
		return nil
	})
	report.Torn = torn
	switch {
	case err != nil:
		return report, err
	case report.Lines < signed.Seq:
		return report, fmt.Errorf("the record was cut: it has %d lines, and its head covers %d", report.Lines, signed.Seq)
	case signed.Closed && (torn || report.Lines > signed.Seq):
		return report, fmt.Errorf("text was added after line %d, where the run ended", signed.Seq)
	}
	return report, nil
}

func checkLink(entry audit.Entry, number uint64, prev string) error {
	switch {
	case entry.Seq != number:
		return fmt.Errorf("line %d has number %d: lines were removed, added or reordered", number, entry.Seq)
	case entry.Prev != prev && number == 1:
		return errors.New("line 1 does not start this run's chain: it was edited, or the record is another run's")
	case entry.Prev != prev:
		return fmt.Errorf("line %d does not follow from line %d: one of them was edited", number, number-1)
	}
	return nil
}

// isLive asks whether a writer holds the record, without taking a lock itself.
func isLive(record *os.File) bool {
	live, _ := safefile.HasWriter(record) // One that cannot be asked counts as over.
	return live
}
