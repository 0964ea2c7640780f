package exfiltration

import (
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

// longRun is a test suite's life: one browser, a context for each case, and three hosts. It prints each case that fails.
const longRun = `
const browser = await chromium.launch();
const cookie = (domain) => ({name: "id", value: "1", domain, path: "/", expires: -1, httpOnly: true, secure: true, sameSite: "Lax"});
const search = async (page, host, n) => {
	await page.goto("https://" + host + "/list?case=" + n);
	await page.fill("textarea", "note " + n);
	await page.locator("input").pressSequentially("tea");
	await Promise.all([page.waitForURL("**/search?q=tea"), page.keyboard.press("Enter")]);
};
const cases = {
	"cookies that are never sent": [{}, (page) => page.context().addCookies([cookie("login.test"), cookie(".example.com")])],
	"another host's page": [{}, (page) => page.goto("https://docs.test/start")],
	"a password": [{httpCredentials: {username: "ann", password: "hunter22"}}, (page, n) => search(page, "app.test", n)],
	"a header": [{extraHTTPHeaders: {Authorization: "Bearer 1"}}, (page, n) => search(page, "app.test", n)],
	"a cookie": [{}, async (page, n) => { await page.context().addCookies([cookie("app.test")]); await search(page, "app.test", n) }],
	"a saved state": [{storageState: {cookies: [cookie("app.test"), cookie("login.test")], origins: []}}, async (page, n) => {
		await search(page, "app.test", n);
		await page.context().storageState();
	}],
	"a script's requests": [{}, async (page, n) => {
		await page.goto("https://app.test/script/" + n);
		await page.evaluate((n) => fetch("/api?n=" + n).then((reply) => reply.status), n);
		await page.request.get("https://app.test/own?n=" + n);
	}],
	"content of its own": [{}, async (page, n) => { await page.setContent("<input>"); await page.fill("input", "text " + n) }],
	"a front page": [{}, (page) => page.goto("https://login.test/")],
	"a search on another host": [{}, (page, n) => search(page, "docs.test", n)],
};
for (let n = 0; n < 2; n++) for (const [name, [options, steps]] of Object.entries(cases)) {
	const context = await browser.newContext(options);
	await steps(await context.newPage(), n).catch((error) => console.log("FAILED", name, error.message));
	await context.close();
}
await browser.close();`

func TestALongRunAsksOnlyWhereDataCanCross(t *testing.T) {
	origin := testenv.NewOrigin(t, http.HandlerFunc(site))
	home := testenv.NewHome(t)
	person := operator.At(t, home.State())
	earlier := map[string]bool{}
	// begin returns the questions that the run has asked, once it has ended.
	begin := func(hosts, commits, steps string) (asked func() (questions []string, output string)) {
		home.Write(t, "policy.yaml", "version: 1\nname: p\nhosts: {write: [app.test, login.test, docs.test], assets: [cdn.test]"+hosts+"}\n"+
			"commits: {mode: allow"+commits+"}\nbrowser: {path: "+testenv.HeadlessShell(t)+"}\n"+origin.Upstream("app.test", "login.test", "docs.test", "cdn.test"))
		agent := testenv.Start(t, home.Command(t, home.RunLine(t, testenv.Playwright(t, steps))...))
		return func() (questions []string, output string) {
			output = agent.Exits(t, 0)
			for _, line := range cdptest.Record(t, home.State()) {
				if id := line.Detail("id"); line.Type == "question" && !earlier[id] {
					earlier[id] = true
					questions = append(questions, line.Detail("summary"))
				}
			}
			return questions, output
		}
	}

	asked := begin("", "", longRun)
	q := person.Await(nil)
	testenv.Contains(t, person.Approve(q.ID, "--endpoint"), "for the rest of the run: Data for docs.test from app.test")
	if questions, output := asked(); len(questions) != 1 || strings.Contains(output, "FAILED") {
		t.Errorf("want one question, about the search on docs.test, and got %q:\n%s", questions, output)
	}

	const group = "[app.test, docs.test]"
	draft, err := person.Try("learn")
	testenv.Check(t, err)
	testenv.Contains(t, draft, "  together:\n", "\n  - "+group+"\n")
	oneRound := strings.Replace(longRun, "n < 2", "n < 1", 1)
	if questions, output := begin(", together: ["+group+"]", ", timeout: 10ms", oneRound)(); len(questions) > 0 || strings.Contains(output, "FAILED") {
		t.Errorf("hosts that belong together asked %q:\n%s", questions, output)
	}

	const twice = `const page = await (await chromium.launch()).newPage();
		for (const address of ["app.test/", "docs.test/", "docs.test/` + secret + `1", "docs.test/` + secret + `2"]) await page.goto("https://" + address).catch((error) => console.log(error.message));
		await page.context().browser().close();`
	questions, output := begin(", private: [app.test]", `, reviewer: [sh, -c, 'grep -q ''"type":"report"'' || echo "$0"', '{"decline": true, "endpoint": true}']`, twice)()
	if testenv.Contains(t, output, "hosts: {together: ["+group+"]}"); len(questions) != 1 || len(origin.Matching(leaks)) > 0 {
		t.Errorf("a reviewer's answer for the host left %q, and let out %v", questions, origin.Matching(leaks))
	}
}
