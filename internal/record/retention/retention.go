// Package retention removes old runs from the state folder, and what killed processes left in it.
package retention

import (
	"context"
	"errors"
	"slices"
	"time"

	"sallyport/audit/records"
	"sallyport/internal/run/notice"
	"sallyport/internal/state/safefile"
)

const (
	interval  = 5 * time.Minute
	batchSize = 256 // runs that share the syncs of one removal
)

// Start sweeps the state folder now and then regularly, in the background, until ctx ends or stop is called.
func Start(ctx context.Context, state string, limits Limits, notices *notice.Printer) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		s := &sweeper{state: state, limits: limits, notices: notices, began: time.Now()}
		for ctx.Err() == nil {
			if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
				notices.Warn("retention: %v; trying again in %s", err, interval)
			}
			select {
			case <-ctx.Done():
			case <-time.After(interval):
			}
		}
	}()
	return func() { cancel(); <-done }
}

type sweeper struct {
	state   string
	limits  Limits
	notices *notice.Printer
	began   time.Time

	over     map[string]run // runs that have ended, and so are looked at only once
	overfull bool           // the last sweep could not meet limits.Size
}

func (s *sweeper) sweep(ctx context.Context) error {
	// Two services that share the folder take turns, or each would remove the excess.
	folder, err := safefile.OpenLocked(s.state)
	if errors.Is(err, safefile.ErrLocked) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()

	untidy := records.Tidy(s.state)
	runs, err := s.listRuns(ctx)
	if err != nil {
		return errors.Join(untidy, err)
	}
	doomed, left := s.limits.choose(runs, s.now())
	err = s.remove(ctx, doomed)
	overfull := s.limits.Size > 0 && left > s.limits.Size
	if overfull && !s.overfull {
		s.notices.Warn("retention: live runs and runs that must stay take %d MiB, which is more than --keep-size; raise it", left>>20)
	}
	s.overfull = overfull
	return errors.Join(untidy, err)
}

func (s *sweeper) now() time.Time {
	if s.began.IsZero() {
		return time.Now()
	}
	return notSetForward(time.Now(), s.began, time.Since(s.began))
}

// notSetForward keeps a wall clock that jumps ahead from ageing every record at once.
func notSetForward(wall, start time.Time, elapsed time.Duration) time.Time {
	// Round(0) drops the monotonic reading, by which the two would be equal.
	if steady := start.Add(elapsed).Round(0); steady.Before(wall) {
		return steady
	}
	return wall
}

// choose takes runs oldest first, and returns those to remove and the size of the rest.
func (l Limits) choose(runs []run, now time.Time) (doomed []run, left int64) {
	expired := func(r run) bool { return r.removable && l.Age > 0 && now.Sub(r.ended) > l.Age }
	for _, r := range runs {
		if !expired(r) {
			left += r.size
		}
	}
	for _, r := range runs {
		switch {
		case expired(r):
			r.why = "it is older than --keep-for"
		case r.removable && l.Size > 0 && left > l.Size:
			r.why = "the runs take more than --keep-size"
			left -= r.size
		default:
			continue
		}
		doomed = append(doomed, r)
	}
	return doomed, left
}

func (s *sweeper) remove(ctx context.Context, doomed []run) (first error) {
	for batch := range slices.Chunk(doomed, batchSize) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		ids := make([]string, len(batch))
		for i, r := range batch {
			ids[i] = r.id
			delete(s.over, r.id) // If it stays, the next sweep finds out why.
		}
		removed, err := records.Remove(s.state, ids...)
		for _, r := range batch {
			if slices.Contains(removed, r.id) {
				s.notices.About(r.id, "").Say("removed run %s, which ended %s: %s", r.id, r.ended.UTC().Format(time.RFC3339), r.why)
			}
		}
		if first == nil {
			first = err
		}
	}
	return first
}
