package console

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/internal/testenv"
)

// The steps share one run, which ends while the list is shown.
func TestARunsAccount(t *testing.T) {
	o := newOffice(t, "")
	for _, step := range []struct {
		name string
		test func(*testing.T)
	}{
		{"blocks, totals and fields", o.account},
		{"the list", o.list},
		{"one verdict", o.oneVerdict},
	} {
		if !t.Run(step.name, step.test) {
			return
		}
	}
}

func (o *office) account(t *testing.T) {
	claimed := o.claim(t, "", "Lisbon")
	o.terminal.Decline(o.terminal.Await(nil).ID)
	<-claimed
	o.agent.Navigate(t, home+"/expenses/new")
	o.agent.Eval(t, `fetch("/api/receipts", {method: "POST", body: new URLSearchParams({shop: "Corner bakery", password: "canary"})}).then(() => {})`)
	for i := range 6 {
		o.agent.Eval(t, fmt.Sprintf(`fetch("https://cdn%d.test/").catch(() => {})`, i))
	}
	o.visit(t, "/runs/"+o.run)
	o.does(t, `
		const steps = page.locator(".step"), search = page.getByLabel("Search the steps");
		await expect(page.locator(".latest")).toContainText("hosts: {assets: [cdn5.test]}");
		await photograph("account-live");
		await fitsPhone();
		await button("Show all 7").click();
		await expect(page.locator(".timeline")).toContainText(/7 blocked.*Blocked: 7, in 7 of/);
		await expect(steps.first()).toContainText("--assets cdn5.test");
		await page.reload();
		await expect(steps).toHaveCount(7);
		await expect(steps.last()).toContainText("Declined");

		await page.getByLabel("Show", {exact: true}).selectOption("Writes that left");
		await expect(steps).toHaveText([/by rule upload_receipt.*shop.*Corner bakery.*password/]);
		await page.getByLabel("Show", {exact: true}).selectOption("All steps");
		for (const [sought, count] of [["by rule upload_receipt", 1], ["Answer Declined by", 1], ["corner BAKERY", 1], ["in the policy", 6], ["navigate", 0]]) {
			await search.fill(sought);
			await expect(steps, sought).toHaveCount(count);
		}
		await search.fill("")`)
	export := o.terminal.Report(o.run, "--html")
	testenv.Contains(t, export, "hosts: {assets: [cdn0.test]}", "Corner bakery")
	if strings.Contains(export, "canary") {
		t.Error("the export has a password")
	}
}

// pastRun writes the record of a run that is newer than any real one.
func (o *office) pastRun(t *testing.T, n int) {
	record, err := audit.Create(o.serve.StateDir, fmt.Sprintf("29990101-120000-%09d", n), encode.Event)
	testenv.Check(t, err)
	for _, e := range []audit.Event{
		{Type: "run_start", Detail: map[string]any{"policy": []string{"payroll", "travel"}[n%2], "started_by": "ana (uid 1001)"}},
		{Type: "browser_start"}, {Type: "request", Verdict: "refused"}, {Type: "run_end", Detail: map[string]any{"exit_status": n / 119}},
	} {
		_, err = record.Record(e)
		testenv.Check(t, err)
	}
	testenv.Check(t, record.Close())
}

func (o *office) list(t *testing.T) {
	for n := range 120 {
		o.pastRun(t, n)
	}
	const names = `const rows = page.locator(".rows a"), search = page.getByLabel("Search the runs");`
	o.does(t, names+`
		// As if from one of several servers, which had read no record in time.
		await page.route("**/api/v1/runs?*", async (route) => {
			const runs = await (await route.fetch()).json();
			await route.fulfill({json: runs.map((run) => ({...run, summary: undefined, server: "pod-2"}))});
		});
		await page.getByRole("link", {name: "Runs", exact: true}).click();
		await expect(rows).toHaveCount(51);
		await expect(rows.last()).toContainText(/pod-2.*Nothing needs review/);
		await page.unrouteAll({behavior: "wait"});
		await expect(rows.first()).toContainText(/expenses.* \d+ s.*1 write7 blocked.*Running/);
		await expect(rows.nth(1)).toContainText(/travel.*0 s.*1 blocked.*The agent failed/)`)
	o.write(t, "/notes/listed")
	o.does(t, names+`
		await expect(rows.first()).toContainText(/2 questions.*1 question open/);
		await photograph("account-list");
		await fitsPhone();
		// A search that has run out of time goes on from where it says.
		await page.route("**/api/v1/runs?*q=agent*", (route) => route.fulfill({json: [{id: "3", state: "ended", resume: "3-"}]}), {times: 1});
		await search.fill("agent FAILED");
		await expect(rows).toHaveText([/000000119/]);
		await search.fill("nobody");
		await expect(page.getByText("No run matches.")).toBeVisible();

		await search.fill("payroll");
		await button("Show older runs").click();
		await expect(rows).toHaveCount(60);
		const row = rows.nth(54);
		await row.evaluate((link) => link.scrollIntoView({block: "center"}));
		const {y} = await row.boundingBox();
		await row.click();
		await expect(page.getByText("Verified.")).toBeVisible();
		await page.goBack();
		await expect(row).toBeFocused();
		await expect(search).toHaveValue("payroll");
		expect(Math.abs((await row.boundingBox()).y - y)).toBeLessThan(2);

		await search.fill("");
		await expect(rows.first()).toContainText("Running")`)
	o.terminal.Stop(o.run)
	o.does(t, `
		await expect(page.locator(".runs")).toContainText(new RegExp("Just endedexpenses" + args[0]));
		await expect(page.locator(".rows a").first()).toContainText("Cut short");
		await expect(page.getByRole("heading", {name: "Live"})).toBeHidden()`, o.run)
}

func (o *office) oneVerdict(t *testing.T) {
	// The first try at each picture fails as a network does.
	o.does(t, `
		await page.route("**/pictures/*", (route) => route.abort());
		await page.goto(args[0]);
		await expect(page.getByText("Verified.")).toBeVisible();
		await expect(page.locator(".picture").first()).toContainText("Try again");
		await page.locator(".picture").last().scrollIntoViewIfNeeded();
		await expect(page.locator(".picture").last()).toContainText("Try again");
		await page.unroute("**/pictures/*")`, o.console+"/runs/"+o.run+"?show=Questions")
	pictures, err := filepath.Glob(filepath.Join(o.serve.StateDir, "runs", o.run, "pictures", "*.png"))
	testenv.Check(t, err)
	testenv.Check(t, os.WriteFile(pictures[0], []byte("another"), 0o600))
	says := "picture " + filepath.Base(pictures[0]) + " was altered"
	o.does(t, `
		const asked = page.locator("figure", {hasText: "What the approver saw"}).locator(".picture");
		await asked.last().click();
		await expect(asked.last().getByRole("img")).not.toHaveJSProperty("naturalWidth", 0);
		await asked.first().click();
		await expect(asked.first()).toContainText("This picture was altered.");
		await expect(page.locator(".timeline .callout.bad").first()).toContainText(args[1]);
		await expect(page.getByText("Verified.")).toBeHidden();
		await photograph("account-altered");
		await fitsPhone();
		await page.getByRole("link", {name: "Runs", exact: true}).click();
		await page.getByLabel("Search the runs").fill("broken");
		await expect(page.locator(".rows a")).toHaveText([new RegExp(args[0] + ".*Broken record")])`, o.run, says)
	verified, err := o.terminal.Try("audit", "verify", o.run)
	testenv.Contains(t, fmt.Sprint(verified, err), "BROKEN: "+says)
	verified, err = o.terminal.Try("audit", "verify", o.run, "--lines-only")
	testenv.Check(t, err)
	testenv.Contains(t, verified, "pictures and forms were not checked")
}

// BenchmarkSearchLongRun times the first search of 10,000 steps, which has to draw each of them.
func BenchmarkSearchLongRun(b *testing.B) {
	o := newOffice(b, "")
	record, err := audit.Create(o.serve.StateDir, "long", encode.Event)
	testenv.Check(b, err)
	for i := range 10_000 {
		_, err = record.Record(audit.Event{Type: "cdp", Method: "Page.navigate", URL: fmt.Sprint(home, "/expenses/", i)})
		testenv.Check(b, err)
	}
	testenv.Check(b, record.Close())
	var took []float64
	for b.Loop() {
		o.visit(b, "/runs/long")
		took = append(took, o.does(b, `
			await expect(page.getByText("10,000 actions")).toBeVisible();
			const began = Date.now();
			await page.getByLabel("Search the steps").fill("expenses/9999");
			await expect(page.locator(".step")).toHaveCount(1);
			return Date.now() - began`).(float64))
	}
	report(b, took)
}
