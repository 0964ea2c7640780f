package console

import (
	"fmt"
	"slices"
	"testing"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/internal/testenv"
)

func report(b *testing.B, milliseconds []float64) {
	slices.Sort(milliseconds)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds[len(milliseconds)/2], "median-ms")
	b.ReportMetric(slices.Max(milliseconds), "worst-ms")
}

// BenchmarkOpenLongRun times from the start of navigation to the frame with the first steps of a run
// that the server has not read before. Each of its 10,000 events is a step.
func BenchmarkOpenLongRun(b *testing.B) {
	o := newOffice(b, "")
	var took []float64
	for b.Loop() {
		run := fmt.Sprintf("20260314-092653-%09d", len(took))
		record, err := audit.Create(o.serve.StateDir, run, encode.Event)
		testenv.Check(b, err)
		for i := range 10_000 {
			event := audit.Event{Type: "cdp", Layer: "cdp", Method: "Page.navigate", URL: fmt.Sprint(home, "/expenses/", i)}
			if i == 0 {
				event = audit.Event{Type: "run_start"}
			}
			_, err = record.Record(event)
			testenv.Check(b, err)
		}
		testenv.Check(b, record.Close())
		took = append(took, o.does(b, `
			await page.goto(args[0], {waitUntil: "commit"});
			const drawn = await page.waitForFunction(() => document.querySelector(".step") &&
				new Promise((done) => setTimeout(() => done(performance.now()))));
			await expect(page.getByText("9,999 actions")).toBeVisible();
			return drawn.jsonValue()`, o.console+"/runs/"+run).(float64))
	}
	report(b, took)
}
