package replay

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"sync"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/record/report"
	"sallyport/internal/record/screenshots"
)

// Errors that mean "not found".
var (
	ErrNoRun     = records.ErrNoRun
	ErrNoPicture = errors.New("the run has no such picture")
)

// ErrAltered is for a picture whose file is not the one that the record names.
var ErrAltered = screenshots.ErrAltered

// Read gives a run's timeline with the steps that are new or changed since line after.
// With 0 it verifies the whole record afresh; otherwise it reads only what was added.
// A broken record is no error: see [Timeline.Verification].
func Read(stateDir, run string, after uint64) (Timeline, error) {
	r := recent.reader(stateDir, run)
	r.mu.Lock()
	defer r.mu.Unlock()
	if after == 0 {
		r.follower = report.Follow(stateDir, run)
	}
	if err := r.advance(); err != nil {
		recent.forget(stateDir, run)
		return Timeline{}, err
	}
	if after == 0 && r.Verification.State == Broken { // The list's reader may be past the damage.
		counters.forget(stateDir, run)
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
		recent.forget(stateDir, run)
		return nil, "", err
	}
	return openPicture(stateDir, run, name, digest)
}

func openPicture(stateDir, run, name, digest string) (data []byte, contentType string, err error) {
	if digest == "" {
		return nil, "", ErrNoPicture
	}
	if data, err = screenshots.Open(stateDir, run, name, digest); errors.Is(err, fs.ErrNotExist) {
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
	room          rooms

	mu       sync.Mutex
	follower *report.Follower
	live     bool
	*builder
}

func newReader(stateDir, run string, room rooms) *reader {
	return &reader{stateDir: stateDir, run: run, room: room, follower: report.Follow(stateDir, run)}
}

func (r *reader) advance() error {
	restart := func() { r.builder = newBuilder(r.run, r.room) }
	if r.builder == nil {
		restart()
	}
	whole, err := r.follower.Next(restart, func(e audit.Entry) { r.add(e) })
	if errors.Is(err, ErrNoRun) {
		return err
	}
	r.live = whole.Live
	r.Verification, r.State, r.Verdict = verification(whole, err), r.state(whole.Live), nil
	if r.Verification.State != Live {
		r.Verdict = verdictOf(r.follower.Report())
	}
	return nil
}

// readers holds those that were used last, the latest at the end.
type readers struct {
	most int
	room rooms

	mu   sync.Mutex
	list []*reader
}

var recent = readers{most: 16, room: allowances}

func (all *readers) reader(stateDir, run string) *reader {
	all.mu.Lock()
	defer all.mu.Unlock()
	var r *reader
	if i := slices.IndexFunc(all.list, func(r *reader) bool { return r.stateDir == stateDir && r.run == run }); i >= 0 {
		r = all.list[i]
		all.list = slices.Delete(all.list, i, i+1)
	} else {
		r = newReader(stateDir, run, all.room)
	}
	if all.list = append(all.list, r); len(all.list) > all.most {
		all.list = slices.Delete(all.list, 0, 1)
	}
	return r
}

func (all *readers) forget(stateDir, run string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.list = slices.DeleteFunc(all.list, func(r *reader) bool { return r.stateDir == stateDir && r.run == run })
}
