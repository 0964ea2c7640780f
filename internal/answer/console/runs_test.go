package console

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

func (c caller) rows(query string) (rows []listed) {
	testenv.Check(c.t, json.Unmarshal([]byte(c.want("", "GET /runs"+query, "")), &rows))
	return rows
}

func idsOf(rows []listed) string {
	var ids []string
	for _, row := range rows {
		ids = append(ids, row.ID)
	}
	return strings.Join(ids, " ")
}

func TestRunsAreSearchedByWhatTheirRowsShow(t *testing.T) {
	f := newFixture(t)
	for _, id := range []string{"a1", "a2", "b3"} {
		f.ended(id, 2)
	}
	testenv.Check(t, os.Remove(filepath.Join(f.state, "heads", "a1")))
	c := f.as(ana, true)
	for sought, want := range map[string]string{
		"": "b3 a2 a1 " + liveID, "SAM running": liveID, "b3 shop": "b3", "cut short": "b3 a2", "why Broken": "a1", "tea": "",
	} {
		if got := idsOf(c.rows("?q=" + url.QueryEscape(sought))); got != want {
			t.Errorf("%q finds %q, want %q", sought, got, want)
		}
	}
	if rows := c.rows("?q=short&before=b3&limit=1"); idsOf(rows) != "a2" || rows[0].Summary.Counts.Reads != 2 {
		t.Errorf("the second page: %+v", rows)
	}
	testenv.Contains(t, c.want("", "GET /runs/a1?summary", ""), `"label":"Broken record"`)
	c.want("bad_request", "GET /runs?q="+strings.Repeat("a", maxSought+1), "")
}

func TestASearchThatRunsOutOfTimeSaysWhereToGoOn(t *testing.T) {
	f := newFixture(t)
	f.ended("a1", 0)
	f.ended("a2", 0)
	spent, cancel := context.WithCancel(t.Context())
	cancel()
	runs, err := f.newest("")
	testenv.Check(t, err)
	if rows := f.page(spent, runs, nil, 2); idsOf(rows) != "a2 a1" || rows[0].Summary != nil || rows[1].Resume != "" {
		t.Errorf("a plain list waits for no record: %+v", rows)
	}
	rows := f.page(spent, runs, []string{"short"}, usualRuns)
	if len(rows) != 1 || rows[0].Resume == "" {
		t.Fatalf("%+v", rows)
	}
	if got := idsOf(f.as(ana, true).rows("?q=short&before=" + rows[0].Resume)); got != "a2 a1" {
		t.Errorf("from there on: %q", got)
	}
}

// BenchmarkRunsOfLargeRecords has 2,000 records of 2,000 lines. It times the slowest reply, and a whole search.
func BenchmarkRunsOfLargeRecords(b *testing.B) {
	f := newFixture(b)
	for i := range 2000 {
		f.ended(fmt.Sprintf("2026-%04d", i), 2000)
	}
	c := f.as(ana, true)
	var slowest time.Duration
	follow := func(unit, query string) {
		began := time.Now()
		for before := ""; ; {
			asked := time.Now()
			rows := c.rows("?q=" + query + "&before=" + before)
			slowest = max(slowest, time.Since(asked))
			if len(rows) == 0 || rows[len(rows)-1].Resume == "" {
				break
			}
			before = rows[len(rows)-1].Resume
		}
		b.ReportMetric(float64(time.Since(began).Milliseconds()), unit)
	}
	follow("first-page-ms", "")
	follow("by-name-ms", "nobody")
	follow("first-by-verdict-ms", "broken")
	follow("next-by-verdict-ms", "broken")
	follow("next-page-ms", "")
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-reply-ms")
}
