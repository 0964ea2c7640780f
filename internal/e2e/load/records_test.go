package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/internal/testenv"
)

const (
	usualRequests = 10_000 // in one long record
	usualRuns     = 300
	shortRun      = 20 // requests in each of many runs

	// At ten times the size. These commands stream, so their memory should hardly move.
	maxTimeRatio, maxMemoryRatio = 15, 2
)

// archive is a state folder of ended runs.
type archive struct {
	state           string
	runs            []string
	requests, lines int // of each run
}

// A reader is a command that reads records. whole says whether its output covers all of them.
type reader struct {
	name     string
	manyRuns bool
	args     func(archive) []string
	whole    func(a archive, output string) bool
}

func words(args ...string) func(archive) []string { return func(archive) []string { return args } }

func verified(a archive, output string) bool {
	return strings.Count(output, fmt.Sprintf("whole, %d lines", a.lines)) == len(a.runs)
}

func learned(a archive, output string) bool {
	return strings.Contains(output, fmt.Sprintf("%d writes", len(a.runs)*((a.requests+writeEvery-1)/writeEvery)))
}

var readers = []reader{
	{"verify", false, words("audit", "verify", "last"), verified},
	{"show", false, words("audit", "show", "last"), func(a archive, output string) bool { return strings.Count(output, "\n") == a.lines }},
	{"report", false, words("report", "last", "--json"), func(a archive, output string) bool {
		return strings.Contains(output, fmt.Sprintf(`"lines":%d`, a.lines))
	}},
	{"report-html", false, words("report", "last", "--html"), func(_ archive, output string) bool { return strings.Contains(output, "</html>") }},
	{"learn", false, words("learn", "last"), learned},
	{"verify-runs", true, words("audit", "verify"), verified},
	{"learn-runs", true, func(a archive) []string { return append([]string{"learn"}, a.runs...) }, learned},
}

func (r reader) run(t testing.TB, a archive) finished {
	t.Helper()
	f := runCommand(t, a.state, r.args(a)...)
	if !r.whole(a, f.output) {
		t.Fatalf("%s did not cover %d runs of %d lines:\n%.2000s", r.name, len(a.runs), a.lines, f.output)
	}
	return f
}

func TestReadersCoverEveryRecord(t *testing.T) {
	archives := map[bool]archive{false: newArchive(t, 1, 200), true: newArchive(t, 3, shortRun)}
	for _, r := range readers {
		r.run(t, archives[r.manyRuns])
	}
}

// BenchmarkReaders reports the quickest of three tries at the usual size, and at ten times that.
func BenchmarkReaders(b *testing.B) {
	requests, runs := scaled(usualRequests), scaled(usualRuns)
	archives := map[bool][2]archive{
		false: {newArchive(b, 1, requests), newArchive(b, 1, 10*requests)},
		true:  {newArchive(b, runs, shortRun), newArchive(b, 10*runs, shortRun)},
	}
	for _, r := range readers {
		b.Run(r.name, func(b *testing.B) {
			var best [2]finished
			for i, size := range []string{"usual", "tenfold"} {
				a := archives[r.manyRuns][i]
				best[i] = slices.MinFunc([]finished{r.run(b, a), r.run(b, a), r.run(b, a)}, func(x, y finished) int { return cmp.Compare(x.cpu, y.cpu) })
				b.ReportMetric(best[i].took.Seconds(), size+"-s")
				b.ReportMetric(best[i].peak/megabyte, size+"-MB")
			}
			cpu, memory := best[1].cpu.Seconds()/best[0].cpu.Seconds(), best[1].peak/best[0].peak
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(cpu, "cpu-ratio")
			if cpu > maxTimeRatio || memory > maxMemoryRatio {
				b.Errorf("ten times the work took %.1f times the processor time and %.1f times the memory", cpu, memory)
			}
		})
	}
}

func newArchive(t testing.TB, runs, requests int) archive {
	a := archive{state: t.TempDir(), requests: requests}
	for i := range runs {
		run := fmt.Sprintf("20260101-000000-%09d", i)
		record, err := audit.Create(a.state, run, encode.Event)
		testenv.Check(t, err)
		events := []audit.Event{{Type: "run_start", Detail: map[string]any{"mode": "serve", "policy": "load", "commits": "ask"}}}
		for n := range requests {
			events = append(events, eventsOfRequest(n)...)
		}
		events = append(events, audit.Event{Type: "run_end"})
		for line, e := range events {
			store := record.Record
			if line%5000 == 4999 { // Or the writer's buffer would overflow.
				store = record.Commit
			}
			_, err := store(e)
			testenv.Check(t, err)
		}
		testenv.Check(t, record.Close())
		a.runs, a.lines = append(a.runs, run), len(events)
	}
	return a
}

const writeEvery = 50

// eventsOfRequest gives every request an address of its own. Of fifty, one is an approved write, and one is refused by a new host.
func eventsOfRequest(n int) []audit.Event {
	page := fmt.Sprintf("%spages/%d", home, n/writeEvery)
	request := audit.Event{
		Type: "request", Layer: "network", Verdict: "allowed", Method: "GET", URL: fmt.Sprintf("%sitems/%d?page=%d", home, n, n), Page: page,
		Detail: map[string]any{"request": n, "dest": "empty", "mode": "cors"},
	}
	response := audit.Event{Type: "response", Layer: "network", Status: 200, Detail: map[string]any{"request": n, "bytes": 1000, "ms": 5}}
	switch n % writeEvery {
	case 0:
		id := fmt.Sprint("q", n)
		request.Method, request.Write, request.Detail["question"] = "POST", true, id
		return []audit.Event{
			{Type: "question", Method: "POST", URL: request.URL, Page: page, Detail: map[string]any{"id": id, "kind": "request", "summary": "POST"}},
			{Type: "answer", Detail: map[string]any{"id": id, "kind": "request", "outcome": "approved", "by": "root"}},
			request, response,
		}
	case 1:
		request.URL, request.Detail["dest"], request.Detail["mode"] = page, "document", "navigate"
	case 2:
		request.URL, request.Verdict, request.Reason = fmt.Sprintf("https://tracker%d.test/", n), "refused", "host_not_declared"
		return []audit.Event{request}
	}
	return []audit.Event{request, response}
}
