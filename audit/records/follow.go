package records

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"sallyport/audit"
	"sallyport/audit/internal/format"
)

// ErrNoRun means that a run has neither a record nor a head.
var ErrNoRun = errors.New("no such run")

// A Follower reads and verifies a record in one pass, and later only what was added to it.
// It is not safe for concurrent use.
type Follower struct {
	stateDir, run string

	first  fs.FileInfo // the record when it was last read from its start
	signed position    // the last line that a head has vouched for
	seen   position    // the last line that was visited
}

// position is a place in a record, after a line.
type position struct {
	offset      int64
	lines, lost uint64
	hash        string
}

// Follow returns a Follower that has read nothing yet.
func Follow(stateDir, run string) *Follower { return &Follower{stateDir: stateDir, run: run} }

// Next calls visit for each line that it has not yet visited, and returns what [Verify] would. A broken
// record is visited as far as its lines can be read. While the run is live, lines that were verified
// are not read again. Once it is not, any change to the file makes Next call restart and begin anew,
// as it also does the first time.
func (f *Follower) Next(restart func(), visit func(audit.Entry)) (Report, error) {
	if err := format.CheckRunID(f.run); err != nil {
		return Report{}, fmt.Errorf("%w: %w", ErrNoRun, err)
	}
	signed, headErr := readHead(f.stateDir, f.run) // first, as in Verify
	file, err := format.OpenRegular(format.RecordPath(f.stateDir, f.run))
	if err != nil {
		f.first = nil
		restart()
		if _, noHead := os.Lstat(format.HeadPath(f.stateDir, f.run)); errors.Is(err, fs.ErrNotExist) && errors.Is(noHead, fs.ErrNotExist) {
			return Report{}, fmt.Errorf("%w: its record and its signed head are missing", ErrNoRun)
		}
		return Verify(f.stateDir, f.run)
	}
	defer func() { _ = file.Close() }()
	live := !signed.Closed && isLive(file)
	if !live && !signed.Closed {
		signed, headErr = readHead(f.stateDir, f.run)
	}
	now, err := file.Stat()
	if err != nil {
		return Report{}, err
	}
	if f.outdated(now, live) || signed.Seq < f.signed.lines {
		start := position{hash: format.ChainStart(f.run)}
		f.first, f.signed, f.seen = now, start, start
		restart()
	}
	report, err := f.readOn(file, signed, visit)
	report.Live = live
	return report, cmp.Or(headErr, err)
}

func (f *Follower) outdated(now fs.FileInfo, live bool) bool {
	if f.first == nil || !os.SameFile(f.first, now) || now.Size() < f.seen.offset {
		return true
	}
	return !live && (now.Size() != f.first.Size() || !now.ModTime().Equal(f.first.ModTime()))
}

// readOn starts at the last signed line, since the new head may name a line that was visited unsigned.
func (f *Follower) readOn(file *os.File, signed format.Head, visit func(audit.Entry)) (Report, error) {
	at := f.signed
	if _, err := file.Seek(at.offset, io.SeekStart); err != nil {
		return Report{}, err
	}
	broken := false
	torn, err := scan(file, func(entry audit.Entry, line []byte) error {
		broken = broken || checkLink(entry, at.lines+1, at.hash) != nil
		at = position{at.offset + int64(len(line)) + 1, at.lines + 1, at.lost + lostEvents(entry), format.HashLine(line)}
		if at.lines == signed.Seq {
			if broken = broken || at.hash != signed.Hash; !broken {
				f.signed = at
			}
		}
		switch {
		case at.lines > f.seen.lines:
			f.seen = at
			visit(entry)
		case at.lines == f.seen.lines && at.hash != f.seen.hash:
			broken, f.first = true, nil
		}
		return nil
	})
	report := Report{Closed: signed.Closed, Lines: at.lines, Signed: signed.Seq, Torn: torn, Lost: at.lost}
	if broken || err != nil || at.lines < signed.Seq || signed.Closed && (torn || at.lines > signed.Seq) {
		return report, f.fault()
	}
	return report, nil
}

// fault lets Verify say what is wrong, so that both give one account.
func (f *Follower) fault() error {
	_, err := Verify(f.stateDir, f.run)
	return cmp.Or(err, errors.New("the record was changed while it was being read"))
}

func lostEvents(entry audit.Entry) uint64 {
	count, ok := entry.Detail["events"].(json.Number)
	if !ok || entry.Type != format.TypeLost {
		return 0
	}
	events, _ := count.Int64()
	return uint64(max(events, 0))
}
