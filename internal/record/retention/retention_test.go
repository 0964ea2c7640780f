package retention

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/audit/records"
	"sallyport/internal/run/notice"
	"sallyport/internal/state/statedir"
)

const day = 24 * time.Hour

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// add makes a run with a download of 1 MiB and a file in transit.
func add(t *testing.T, state, id string, age time.Duration, live bool) {
	t.Helper()
	w, err := audit.Create(state, id, encode.Event)
	must(t, err)
	t.Cleanup(func() { _ = w.Close() })
	_, err = w.Commit(audit.Event{Type: "run_start"})
	must(t, err)
	for _, name := range []string{"downloads", "exchange"} {
		dir := filepath.Join(statedir.RunDir(state, id), name)
		must(t, os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "file"), make([]byte, 1<<20), 0o600))
	}
	if !live {
		must(t, w.Close())
	}
	at := time.Now().Add(-age)
	must(t, os.Chtimes(filepath.Join(state, "heads", id), at, at))
}

func left(t *testing.T, state string) string {
	t.Helper()
	runs, err := records.Runs(state)
	must(t, err)
	return strings.Join(runs, " ")
}

func TestOldestGoFirstAndLiveRunsStay(t *testing.T) {
	for _, c := range []struct {
		limits  Limits
		want    string
		removed int
	}{
		{Limits{}, "a b c d", 0},
		{Limits{Age: 90 * day}, "a c d", 1},
		{Limits{Size: 5 << 20}, "a b c d", 0},
		{Limits{Size: 3 << 20}, "a d", 2},
		{Limits{Age: 90 * day, Size: 4 << 20}, "a c d", 1},
		{Limits{Size: 1 << 20}, "a", 3},
	} {
		state := t.TempDir()
		add(t, state, "a", 200*day, true)
		add(t, state, "b", 100*day, false)
		add(t, state, "c", 50*day, false)
		add(t, state, "d", day, false)
		var log strings.Builder
		s := &sweeper{state: state, limits: c.limits, notices: notice.New(&log)}
		must(t, s.sweep(t.Context()), s.sweep(t.Context()))
		if got := left(t, state); got != c.want || strings.Count(log.String(), "removed run") != c.removed {
			t.Errorf("%+v left %q, want %q; log:\n%s", c.limits, got, c.want, &log)
		}
		if warned := strings.Count(log.String(), "raise it") == 1; warned != (c.want == "a") {
			t.Errorf("%+v: log:\n%s", c.limits, &log)
		}
		for id := range strings.FieldsSeq(c.want) {
			_, err := records.Verify(state, id)
			must(t, err)
			if _, err := os.Stat(filepath.Join(statedir.RunDir(state, id), "exchange")); (err == nil) != (id == "a") {
				t.Errorf("only the live run keeps its exchange folder; %s: %v", id, err)
			}
		}
	}
}

func TestRetentionDoesNotCoverUpADeletion(t *testing.T) {
	state := t.TempDir()
	add(t, state, "a", 100*day, false)
	add(t, state, "b", 100*day, false)
	var log strings.Builder
	must(t, os.RemoveAll(statedir.RunDir(state, "a")))
	s := &sweeper{state: state, limits: Limits{Age: day}, notices: notice.New(&log)}
	must(t, s.sweep(t.Context()), s.sweep(t.Context()))
	if _, err := records.Verify(state, "a"); err == nil || left(t, state) != "a" || strings.Count(log.String(), "keeps run a") != 1 {
		t.Errorf("verify: %v; left %q; log:\n%s", err, left(t, state), &log)
	}
}

func TestSweepsAtTheStartAndRegularly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := t.TempDir()
		add(t, state, "a", 2*day, false)
		add(t, state, "b", day-time.Minute, false)
		defer Start(t.Context(), state, Limits{Age: day}, notice.New(io.Discard))()
		for _, want := range []string{"b", ""} {
			synctest.Wait()
			if got := left(t, state); got != want {
				t.Errorf("left %q, want %q", got, want)
			}
			time.Sleep(interval)
		}
	})
}

func TestLimitsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90d": 90 * day, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour, "36h": 36 * time.Hour,
		"": 0, "0": 0, "0d": 0, "90": 0, "-1h": 0, "1d-1h": 0, "1d5": 0, "3w": 0, "999999999d": 0, "36500d2500000h": 0,
	} {
		if got, err := ParseAge(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("ParseAge(%q) = %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]int64{
		"10GiB": 10 << 30, "1.5 gb": 1.5e9, "500M": 500 << 20,
		"": 0, "10": 0, "0GiB": 0, "1KiB": 0, "-1G": 0, "10 gigs": 0, "99999999999TiB": 0,
	} {
		if got, err := ParseSize(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("ParseSize(%q) = %v, %v", text, got, err)
		}
	}
}

func BenchmarkSweepOf100000Runs(b *testing.B) {
	state := b.TempDir()
	must(b, os.Mkdir(filepath.Join(state, "heads"), 0o700))
	// A sweep reads neither file, so links to a few will do.
	var seed string
	for i := range 100_000 {
		if i%10_000 == 0 {
			seed = filepath.Join(state, fmt.Sprint("seed", i))
			must(b, os.WriteFile(seed, []byte("{}\n"), 0o600))
		}
		id := fmt.Sprintf("20260314-092653-%09d", i)
		dir := statedir.RunDir(state, id)
		must(b, os.MkdirAll(dir, 0o700), os.Link(seed, filepath.Join(dir, "audit.jsonl")), os.Link(seed, filepath.Join(state, "heads", id)))
	}
	s := &sweeper{state: state, limits: Limits{Age: day, Size: 1 << 40}, notices: notice.New(io.Discard)}
	for _, name := range []string{"first", "later"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if name == "first" {
					s.over = nil
				}
				must(b, s.sweep(b.Context()))
			}
		})
	}
}
