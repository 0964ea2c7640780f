package hub

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// refreshTime is how late a server may stop being shown as slow, or a question of one that is down be dropped.
const refreshTime = 15 * time.Second

// feed is one server's last snapshot, and the problem if that is not current.
type feed struct {
	from    *server
	arrays  map[string][]element
	problem *Problem
}

// Follow offers the servers' snapshots as one, at once and at each change, until ctx ends.
// Each server has its own stream, made in the person's name, since a card says what that person may do.
func (f *Fleet) Follow(ctx context.Context, who Caller, offer func(any)) {
	feeds, updates := map[*server]feed{}, make(chan feed)
	// Without this wait a page would begin by saying that nothing is open.
	first := time.After(lagTime)
	for {
		servers, changed := f.list()
		maps.DeleteFunc(feeds, func(s *server, _ feed) bool { return !slices.Contains(servers, s) })
		for _, s := range servers {
			if _, followed := feeds[s]; !followed {
				feeds[s] = feed{from: s, problem: errSlow}
				go s.follow(ctx, who, updates)
			}
		}
		if first == nil || !slices.ContainsFunc(servers, func(s *server) bool { return feeds[s].problem == errSlow }) {
			first = nil
			offer(combine(servers, feeds))
		}
		select {
		case update := <-updates:
			feeds[update.from] = update
		case <-changed:
		case <-first:
			first = nil
		case <-time.After(refreshTime):
		case <-ctx.Done():
			return
		}
	}
}

func (s *server) follow(ctx context.Context, who Caller, updates chan<- feed) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.listed, cancel)()
	last := feed{from: s}
	tell := func() bool {
		select {
		case updates <- last:
			return true
		case <-ctx.Done():
			return false
		}
	}
	for {
		response, err := s.send(ctx, who, get("/events")) //nolint:bodyclose // readEvents does.
		if err == nil {
			err = readEvents(response, func(snapshot element) bool {
				last.arrays, last.problem = arraysOf(snapshot, s.name), nil
				return tell()
			})
		}
		if problem := problemOf(err); last.problem == nil || *last.problem != *problem {
			last.problem = problem
			tell()
		}
		if !sleep(ctx, s.fleet.config.Interval) {
			return
		}
	}
}

func arraysOf(snapshot element, server string) map[string][]element {
	arrays := map[string][]element{}
	for key, value := range snapshot {
		var array []element
		if json.Unmarshal(value, &array) != nil {
			continue
		}
		for i, e := range array {
			array[i] = e.with("server", server)
		}
		arrays[key] = array
	}
	return arrays
}

func combine(servers []*server, feeds map[*server]feed) map[string]any {
	now, states := time.Now().UTC(), []State{}
	arrays := map[string][]element{"runs": nil, "questions": nil}
	for _, s := range servers {
		feed := feeds[s]
		if feed.problem == nil && s.slow() {
			states = append(states, stateOf(s.name, errSlow))
		} else {
			states = append(states, stateOf(s.name, feed.problem))
		}
		for key, array := range feed.arrays {
			switch {
			case feed.problem != nil && key == "questions":
				array = unreachableQuestions(array, now)
			case feed.problem != nil && key == "runs":
				array = unreachableRuns(array)
			}
			arrays[key] = append(arrays[key], array...)
		}
	}
	slices.SortStableFunc(arrays["runs"], oldestRunFirst)
	slices.SortStableFunc(arrays["questions"], questionOrder)
	snapshot := map[string]any{}
	for key, array := range arrays {
		snapshot[key] = append([]element{}, array...)
	}
	snapshot["now"], snapshot["servers"] = now, states
	return snapshot
}

// unreachableQuestions keeps the questions of a server that is down until they expire. One that vanished would pass for answered.
func unreachableQuestions(questions []element, now time.Time) (kept []element) {
	for _, q := range questions {
		if field[time.Time](q, "expires").After(now) {
			kept = append(kept, q.with("unreachable", "Its server is down. It can be answered if that is back in time."))
		}
	}
	return kept
}

// unreachableRuns keeps the runs of a server that is down, but no longer says how they stand.
func unreachableRuns(runs []element) (kept []element) {
	for _, run := range runs {
		run = run.with("state", "unknown")
		run["questions"] = json.RawMessage("0")
		kept = append(kept, run)
	}
	return kept
}
