package replay

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"sallyport/internal/record/report"
)

const (
	maxSummaries    = 20_000 // kept, at some 300 bytes each
	maxSummaryReads = 2      // records that are read for their summary at once
	// rereadAfter is when a broken record is read again though no file has changed, since a read can fail by chance.
	rereadAfter = time.Minute
)

// Summary is what a list of runs shows of a timeline.
type Summary struct {
	Seconds      int    `json:"seconds"` // from the start to the last line
	Counts       Counts `json:"counts"`
	Verification string `json:"verification"`      // its State
	Verdict      string `json:"verdict,omitempty"` // its Status
	Label        string `json:"label,omitempty"`   // of the verdict, unless the record is broken
}

// SummaryWords holds every Label that a Summary can have, in lower case.
var SummaryWords = strings.ToLower(strings.Join(append(slices.Collect(maps.Values(verdictLabels)), verificationLabels[Broken]), " "))

// counters follow live runs for their summaries. They keep only questions, on which later counts depend.
var counters = readers{most: 128, room: rooms{classDecision: allowances[classDecision]}}

type runKey struct{ stateDir, run string }

// summaryRead is one reading of a record. Its other fields are set once done is closed.
type summaryRead struct {
	done    chan struct{}
	summary *Summary
	stamp   uint64 // of the files before they were read
	at      time.Time
	live    bool
}

var summaries = struct {
	sync.Mutex
	of    map[runKey]*summaryRead
	turns chan struct{}
}{of: map[runKey]*summaryRead{}, turns: make(chan struct{}, maxSummaryReads)}

// Summarize returns nil if the run has no record, or if that is not read by the time ctx ends. A reading that has
// begun goes on, for the next call. A run that is over is read again only when one of its files has changed.
func Summarize(ctx context.Context, stateDir, run string) *Summary {
	key := runKey{stateDir, run}
	summaries.Lock()
	last := summaries.of[key]
	summaries.Unlock()
	if last != nil {
		if !last.await(ctx) {
			return nil
		}
		if last.holds(key) {
			return last.summary
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	select {
	case summaries.turns <- struct{}{}:
	case <-ctx.Done():
		return nil
	}
	if next := begin(key, last); next.await(ctx) {
		return next.summary
	}
	return nil
}

// begin takes over the caller's turn. It joins a reading that another call has begun since last.
func begin(key runKey, last *summaryRead) *summaryRead {
	summaries.Lock()
	defer summaries.Unlock()
	if other := summaries.of[key]; other != nil && other != last {
		<-summaries.turns
		return other
	}
	for some := range summaries.of { // in random order
		if len(summaries.of) < maxSummaries {
			break
		}
		delete(summaries.of, some)
	}
	s := &summaryRead{done: make(chan struct{})}
	summaries.of[key] = s
	go func() {
		s.read(key)
		<-summaries.turns
		close(s.done)
	}()
	return s
}

func (s *summaryRead) read(key runKey) {
	s.stamp = report.Stamp(key.stateDir, key.run)
	r := counters.reader(key.stateDir, key.run)
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.advance()
	if s.at, s.live = time.Now(), err == nil && r.live; !s.live {
		counters.forget(key.stateDir, key.run)
	}
	if err != nil {
		return
	}
	s.summary = &Summary{Counts: r.Counts, Verification: r.Verification.State}
	if !r.Started.IsZero() {
		s.summary.Seconds = int(max(0, r.lastTime.Sub(r.Started)).Round(time.Second).Seconds())
	}
	if r.Verdict != nil {
		s.summary.Verdict, s.summary.Label = r.Verdict.Status, r.Verdict.Label
	}
	if r.Verification.State == Broken {
		s.summary.Label = r.Verification.Label
	}
}

// await prefers a reading that is done to a ctx that is.
func (s *summaryRead) await(ctx context.Context) bool {
	select {
	case <-s.done:
	case <-ctx.Done():
	}
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s *summaryRead) holds(key runKey) bool {
	if s.live || s.summary == nil || s.summary.Verification == Broken && time.Since(s.at) > rereadAfter {
		return false
	}
	return s.stamp == report.Stamp(key.stateDir, key.run)
}
