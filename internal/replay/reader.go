package replay

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"sync"

	"sallyport/audit"
	"sallyport/internal/album"
	"sallyport/internal/report"
)

const maxReaders = 16

// Errors that mean "not found".
var (
	ErrNoRun     = audit.ErrNoRun
	ErrNoPicture = errors.New("the run has no such picture")
)

// Read gives a run's timeline with the steps that are new or changed since line after.
// With 0 it verifies the whole record afresh; otherwise it reads only what was added.
// A broken record is no error: see [Timeline.Verification].
func Read(stateDir, run string, after uint64) (Timeline, error) {
	r := recent.reader(stateDir, run)
	r.mu.Lock()
	defer r.mu.Unlock()
	if after == 0 {
		r.follower = audit.Follow(stateDir, run)
	}
	if err := r.advance(); err != nil {
		return Timeline{}, err
	}
	if r.Verification.State == Live {
		r.Verdict = nil
	} else if r.Verdict == nil || after == 0 || r.judged != r.Verification {
		r.Verdict, r.judged = verdictOf(report.Build(stateDir, run)), r.Verification
	}
	return r.since(after), nil
}

// Picture gives a picture that the run's record names, checked against the digest there.
func Picture(stateDir, run, name string) (data []byte, contentType string, err error) {
	r := recent.reader(stateDir, run)
	r.mu.Lock()
	if r.builder == nil || r.digests[name] == "" {
		err = r.advance()
	}
	digest := r.digests[name]
	r.mu.Unlock()
	if err != nil {
		return nil, "", err
	}
	return openPicture(stateDir, run, name, digest)
}

func openPicture(stateDir, run, name, digest string) (data []byte, contentType string, err error) {
	if digest == "" {
		return nil, "", ErrNoPicture
	}
	if data, err = album.Open(stateDir, run, name, digest); errors.Is(err, fs.ErrNotExist) {
		return nil, "", fmt.Errorf("%w: %w", ErrNoPicture, err)
	} else if err != nil {
		return nil, "", err
	}
	if contentType = http.DetectContentType(data); contentType != "image/jpeg" && contentType != "image/png" {
		return nil, "", fmt.Errorf("picture %s is neither a JPEG nor a PNG", name)
	}
	return data, contentType, nil
}

// reader keeps one run's timeline up with its record.
type reader struct {
	stateDir, run string

	mu       sync.Mutex
	follower *audit.Follower
	judged   Verification // as it was when Verdict was made, which takes a reading of the whole record
	*builder
}

func newReader(stateDir, run string) *reader {
	return &reader{stateDir: stateDir, run: run, follower: audit.Follow(stateDir, run)}
}

func (r *reader) advance() error {
	if r.builder == nil {
		r.builder = newBuilder(r.run)
	}
	report, err := r.follower.Next(func() { r.builder = newBuilder(r.run) }, func(e audit.Entry) { r.add(e) })
	if errors.Is(err, ErrNoRun) {
		recent.forget(r)
		return err
	}
	r.Verification = verification(report, err)
	r.State = r.state(report.Live)
	return nil
}

func verification(report audit.Report, err error) Verification {
	var v Verification
	switch {
	case err != nil:
		return broken(err.Error())
	case report.Closed:
		v = Verification{Whole, fmt.Sprintf("The record verifies: all %d lines are chained and signed.", report.Lines)}
	case report.Live:
		v = Verification{Live, "The run is live, and its record verifies so far."}
	default:
		v = Verification{Unfinished, fmt.Sprintf("The run did not end in order. Of its %d lines, the first %d are signed.", report.Lines, report.Signed)}
	}
	if report.Lost > 0 {
		v.Message += fmt.Sprintf(" %s could not be recorded.", counted(int(report.Lost), "event"))
	}
	return v
}

func broken(problem string) Verification {
	return Verification{Broken, "The record does not verify, so what is shown may be wrong or incomplete: " + short(problem) + "."}
}

// readers holds those that were used last, the latest at the end.
type readers struct {
	mu   sync.Mutex
	list []*reader
}

var recent readers

func (all *readers) reader(stateDir, run string) *reader {
	all.mu.Lock()
	defer all.mu.Unlock()
	var r *reader
	if i := slices.IndexFunc(all.list, func(r *reader) bool { return r.stateDir == stateDir && r.run == run }); i >= 0 {
		r = all.list[i]
		all.list = slices.Delete(all.list, i, i+1)
	} else {
		r = newReader(stateDir, run)
	}
	if all.list = append(all.list, r); len(all.list) > maxReaders {
		all.list = slices.Delete(all.list, 0, 1)
	}
	return r
}

func (all *readers) forget(r *reader) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.list = slices.DeleteFunc(all.list, func(other *reader) bool { return other == r })
}
