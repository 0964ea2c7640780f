package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"sallyport/audit/records"
	"sallyport/internal/answer/control"
	"sallyport/internal/record/replay"
)

const (
	usualRuns, maxRuns = 50, 500 // in one reply
	maxSought          = 200     // characters

	summaryTime = 250 * time.Millisecond // that a reply waits for records to be read
	searchTime  = time.Second
)

// runFolders is several times quicker than records.Runs, which also finds the heads of runs whose folder is lost.
func runFolders(state string) (ids []string, err error) {
	folder, err := os.Open(filepath.Join(state, "runs"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	return folder.Readdirnames(0)
}

func (s *Server) liveRun(id string) (control.Status, bool) {
	runs, _ := s.registry.List()
	if at := slices.IndexFunc(runs, func(run control.Status) bool { return run.ID == id }); at >= 0 {
		return runs[at], true
	}
	return control.Status{}, false
}

// recorded gives a damaged record as unfinished, rather than hide it. Its timeline says what is wrong.
func (s *Server) recorded(id string) (run control.Status, found, writing bool) {
	stat, err := records.Stat(s.state, id)
	if err != nil || records.Gone(s.state, id) {
		return run, false, false
	}
	run, _ = control.Recorded(s.state, id)
	return run, true, stat.Live && run.State != control.Ended
}

// listed is a row of the list of runs.
type listed struct {
	control.Status
	Summary *replay.Summary `json:"summary,omitempty"` // unless its record could not be read in time
	// Resume marks the run at which a search ran out of time, and which may not match. It is the next request's before.
	Resume string `json:"resume,omitempty"`
}

func (s *Server) run(w http.ResponseWriter, r *request) error {
	id := r.PathValue("run")
	run, found := s.liveRun(id)
	if !found {
		run, found, _ = s.recorded(id)
	}
	if !found {
		return errNoRun
	}
	row := listed{Status: run}
	if r.URL.Query().Has("summary") {
		inTime, cancel := context.WithTimeout(r.Context(), summaryTime)
		defer cancel()
		row.Summary = replay.Summarize(inTime, s.state, id)
	}
	return reply(w, row)
}

func (s *Server) runs(w http.ResponseWriter, r *request) error {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(usualRuns)))
	if err != nil || limit < 1 || limit > maxRuns {
		return badRequest(fmt.Sprintf("The limit is not a number from 1 to %d.", maxRuns), "Ask for more with before=RUN.")
	}
	if utf8.RuneCountInString(query.Get("q")) > maxSought {
		return badRequest(fmt.Sprintf("The search has more than %d characters.", maxSought), "Search for fewer words.")
	}
	words, wait := strings.Fields(strings.ToLower(query.Get("q"))), summaryTime
	if len(words) > 0 {
		wait = searchTime
	}
	var rows []listed
	if err := s.inTurn(r, func() error {
		runs, err := s.newest(query.Get("before"))
		if err != nil {
			return err
		}
		inTime, cancel := context.WithTimeout(r.Context(), wait)
		defer cancel()
		rows = s.page(inTime, runs, words, limit)
		return nil
	}); err != nil {
		return err
	}
	return reply(w, rows)
}

// newest opens only the records that are taken from it. A run that is live in another process is in that one's console.
func (s *Server) newest(before string) (iter.Seq[control.Status], error) {
	ids, err := runFolders(s.state)
	runs, _ := s.registry.List()
	live := map[string]control.Status{}
	for _, run := range runs {
		live[run.ID], ids = run, append(ids, run.ID)
	}
	if before != "" {
		ids = slices.DeleteFunc(ids, func(id string) bool { return id >= before })
	}
	slices.Sort(ids)
	return func(yield func(control.Status) bool) {
		for _, id := range slices.Backward(slices.Compact(ids)) {
			run, found := live[id]
			writing := false
			if !found {
				run, found, writing = s.recorded(id)
			}
			if found && !writing && !yield(run) {
				return
			}
		}
	}, err
}

// page takes the first runs that have every word. It passes over none that it could not judge before inTime ended.
func (s *Server) page(inTime context.Context, runs iter.Seq[control.Status], words []string, limit int) []listed {
	rows := []listed{}
	for run := range runs {
		text := strings.ToLower(strings.Join([]string{run.ID, run.Policy, run.Caller, strings.ReplaceAll(string(run.State), "_", " "), run.Reason}, " "))
		rest := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(text, word) })
		row, verdict := listed{Status: run}, ""
		if hasAll(replay.SummaryWords, rest) { // Else no verdict would make it match, and its record stays unread.
			row.Summary = replay.Summarize(inTime, s.state, run.ID)
		}
		if row.Summary != nil {
			verdict = strings.ToLower(row.Summary.Label)
		}
		if hasAll(verdict, rest) {
			rows = append(rows, row)
		} else if inTime.Err() != nil {
			row.Resume = run.ID + "-" // No other id lies between the two.
			return append(rows, row)
		}
		if len(rows) == limit {
			break
		}
	}
	return rows
}

func hasAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
