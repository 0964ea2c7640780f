package metrics

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"sallyport/policy"
)

func scrape(r *Registry) string {
	response := httptest.NewRecorder()
	r.Handler().ServeHTTP(response, httptest.NewRequest("GET", "/metrics", nil))
	return response.Body.String()
}

func TestSeriesStartAtZeroAndCount(t *testing.T) {
	r := New()
	r.Policy("idle")
	c := r.Policy("p")
	c.Blocked("cdp", policy.ReasonPopup)
	c.Request(true)
	r.Policy("p").Request(true)
	c.Request(false)
	c.RunStarted()
	c.RunStarted()
	c.RunEnded()
	c.QuestionOpened()
	c.QuestionOpened()
	c.QuestionClosed("press", "approved")
	c.Notified("failed")
	page := scrape(r)
	for series, count := range map[string]string{
		`sallyport_blocked_total{layer="cdp",policy="p",reason="popup"}`:        "1",
		`sallyport_requests_total{policy="p",verdict="allowed"}`:                "2",
		`sallyport_requests_total{policy="p",verdict="refused"}`:                "1",
		`sallyport_questions_total{kind="press",outcome="approved",policy="p"}`: "1",
		`sallyport_webhooks_total{policy="p",result="failed"}`:                  "1",
		`sallyport_questions_open{policy="p"}`:                                  "1",
		`sallyport_runs_active{policy="p"}`:                                     "1",
	} {
		for _, want := range []string{series + " " + count, strings.Replace(series, `"p"`, `"idle"`, 1) + " 0"} {
			if !strings.Contains(page, want+"\n") {
				t.Errorf("missing: %s", want)
			}
		}
	}
	if families := strings.Count(page, "# TYPE sallyport_"); families != 17 {
		t.Errorf("%d families", families)
	}
}

func TestNoLabelHoldsPageText(t *testing.T) {
	r := New()
	c := r.Policy("p")
	c.Blocked("evil.test", "evil.test\xff")
	c.Finding("evil.test", "evil.test")
	c.QuestionClosed("evil.test", "evil.test")
	if page := scrape(r); strings.Contains(page, "evil") || !strings.Contains(page, `{layer="other",policy="p",reason="other"} 1`) {
		t.Error(page)
	}
}

func want(t *testing.T, r *Registry, lines ...string) {
	t.Helper()
	page := scrape(r)
	for _, line := range lines {
		if !strings.Contains(page, "\nsallyport_"+line+"\n") {
			t.Errorf("missing: %s", line)
		}
	}
}

func TestTimesAndCrashes(t *testing.T) {
	r := New()
	c := r.Policy("p")
	want(t, r, `request_duration_seconds_count{policy="p"} 0`, `answer_duration_seconds_count{policy="p"} 0`,
		`crashes_total{kind="out_of_memory",policy="p"} 0`, `runs_total{policy="p"} 0`, `browser_cpu_seconds_total{policy="p"} 0`)
	c.RequestTook(200 * time.Millisecond)
	c.AnswerTook(time.Minute)
	c.Crashed("browser")
	c.Crashed("evil.test")
	want(t, r, `request_duration_seconds_bucket{policy="p",le="0.1"} 0`, `request_duration_seconds_bucket{policy="p",le="0.25"} 1`,
		`answer_duration_seconds_sum{policy="p"} 60`, `crashes_total{kind="browser",policy="p"} 1`, `crashes_total{kind="other",policy="p"} 1`)
}

func TestAGoodReloadClearsTheFailure(t *testing.T) {
	r := New()
	want(t, r, `last_reload_failed 0`, `reloads_total{result="failed"} 0`, `reloads_total{result="ok"} 0`)
	r.Reloaded(false)
	want(t, r, `last_reload_failed 1`, `reloads_total{result="failed"} 1`)
	r.Reloaded(true)
	want(t, r, `last_reload_failed 0`, `reloads_total{result="failed"} 1`, `reloads_total{result="ok"} 1`)
}

func TestBrowserCPUNeverFalls(t *testing.T) {
	r := New()
	memory, cpu := int64(100), 3*time.Second
	release := r.Policy("p").WatchBrowser(func() (int64, time.Duration) { return memory, cpu })
	r.Policy("p").WatchBrowser(func() (int64, time.Duration) { return 10, time.Second })
	want(t, r, `browser_memory_bytes{policy="p"} 110`, `browser_memory_largest_bytes{policy="p"} 100`, `browser_cpu_seconds_total{policy="p"} 4`)
	memory, cpu = 0, 0 // a reading that failed
	want(t, r, `browser_cpu_seconds_total{policy="p"} 4`)
	memory, cpu = 100, 5*time.Second // used since the last scrape
	release()
	cpu = time.Hour
	release()
	want(t, r, `browser_memory_bytes{policy="p"} 10`, `browser_cpu_seconds_total{policy="p"} 6`)
}
