package limits

import (
	"fmt"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// openTabs is an agent that opens tabs until one fails, and then uses the first.
func openTabs(t *testing.T, tabs int) []string {
	return testenv.Playwright(t, fmt.Sprintf(`
		const browser = await chromium.launch(), context = await browser.newContext();
		try {
			while (context.pages().length < %d) await (await context.newPage()).goto("https://site.test/");
		} catch (error) {
			console.log("agent's error:", JSON.stringify(error.message));
		}
		console.log("tabs:", context.pages().length, await context.pages()[0].title());
		await browser.close();`, tabs))
}

var namesPIDs = []string{"limits.pids is 160", "limits: {pids: 320}"}

func TestATabTooManyIsRefusedAndNamesTheLimit(t *testing.T) {
	needLimits(t)
	h := testenv.NewHome(t)
	run := testenv.Start(t, h.Guarded(t, site(t, "{pids: 160}"), openTabs(t, 50)))
	testenv.Contains(t, run.Output.After(t, "agent's error:"), namesPIDs...)
	run.Exits(t, 0, " fine\n", "blocked Target.createTarget (limit)", "fix: in the policy, "+namesPIDs[1])
	testenv.Run(t, h.Sallyport(t, "audit", "show", "last"), 0, namesPIDs[0], "raise that limit")
}

func TestAPageThatEatsThreadsEndsItsBrowserAndNamesTheLimit(t *testing.T) {
	needLimits(t)
	const eat = `window.held = Array.from({length: 200}, () => new Worker(URL.createObjectURL(new Blob([""])))); new Promise(() => {})`
	policy := site(t, "{pids: 160}")
	t.Run("serve", func(t *testing.T) {
		serve := cdptest.StartServe(t, policy)
		_, err := serve.Connect(t).NewPage(t, "https://site.test/").TryEval(eat)
		testenv.Contains(t, fmt.Sprint(err), namesPIDs...)
		if end := serve.WaitRecord(t, func(line cdptest.Line) bool { return line.Type == "run_end" }); end.Reason != "limit" || !testenv.HasAll(end.Message, namesPIDs...) {
			t.Errorf("the run ended with %s", end.Raw)
		}
		serve.WaitLog(t, namesPIDs[1])
	})
	t.Run("run", func(t *testing.T) {
		agent := testenv.Playwright(t, fmt.Sprintf(`
			const browser = await chromium.launch(), page = await browser.newPage();
			await page.goto("https://site.test/");
			await page.evaluate(%q).catch(() => {});
			await browser.close();`, eat))
		out := testenv.Run(t, testenv.NewHome(t).Guarded(t, policy, agent), 123, "browser_failed")
		_, verdict, _ := strings.Cut(out, "1 browser failed")
		testenv.Contains(t, verdict, namesPIDs...)
	})
}

func TestTheDefaultLimitsHoldManyTabs(t *testing.T) {
	needLimits(t)
	tabs := 12 // The limit above holds fewer.
	if testenv.Full() {
		tabs = 110
	}
	testenv.Run(t, testenv.NewHome(t).Guarded(t, site(t, "{}"), openTabs(t, tabs)), 0, fmt.Sprint("tabs: ", tabs))
}
