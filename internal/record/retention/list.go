package retention

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"sallyport/audit/records"
	"sallyport/internal/state/statedir"
)

const headSize = 4096 // a head takes one block

type run struct {
	id        string
	ended     time.Time
	size      int64 // measured only under a size limit
	removable bool
	warned    bool   // it could not be judged, and the log has been told
	why       string // it is to be removed
}

// listRuns lists the runs, oldest first.
func (s *sweeper) listRuns(ctx context.Context) ([]run, error) {
	ids, err := records.Runs(s.state)
	if err != nil {
		return nil, err
	}
	runs, over := make([]run, 0, len(ids)), make(map[string]run, len(ids))
	for _, id := range ids {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		r := s.over[id]
		if !r.removable {
			r = s.inspect(id, r.warned)
		}
		if r.removable || r.warned {
			over[id] = r
		}
		runs = append(runs, r)
	}
	s.over = over
	return runs, nil
}

// inspect also clears the exchange folder of a run that was killed.
func (s *sweeper) inspect(id string, told bool) run {
	r := run{id: id}
	folder := statedir.RunDir(s.state, id)
	exchange := filepath.Join(folder, "exchange")
	status, err := records.Stat(s.state, id)
	switch {
	case err != nil || status.Partial:
		r.warned = true
		if !told && s.limits != (Limits{}) {
			s.notices.About(id, "").Warn("retention keeps run %s, whose record or head is missing or unreadable; see `sallyport audit verify %s`", id, id)
		}
	case !status.Live:
		r.removable, r.ended = true, status.Signed
		s.clear(id, exchange)
	}
	if s.limits.Size > 0 {
		r.size = headSize + diskUsage(folder, exchange)
	}
	return r
}

func (s *sweeper) clear(id, exchange string) {
	if _, err := os.Lstat(exchange); err != nil {
		return
	}
	if err := os.RemoveAll(exchange); err != nil {
		s.notices.About(id, "").Warn("cannot remove the files in transit that run %s left: %v", id, err)
		return
	}
	s.notices.About(id, "").Say("removed the files in transit that run %s left when it was killed", id)
}

// diskUsage counts as du does. It leaves out skip, so that a passing download pushes no record out.
func diskUsage(folder, skip string) (size int64) {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if path == skip && entry.IsDir() {
			return filepath.SkipDir
		}
		if err == nil { // A live run's files come and go.
			size += blocks(entry)
		}
		return nil
	})
	return size
}

func blocks(entry fs.DirEntry) (size int64) {
	if info, err := entry.Info(); err == nil {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			return stat.Blocks * 512
		}
	}
	return 0
}
