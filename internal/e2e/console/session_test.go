package console

import (
	"crypto/rand"
	"os/user"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

// sessions is an office in which the person has two tabs, page and other. Its serve also believes a sign-on proxy,
// whose headers the browser sets here; internal/e2e/deploy/signon has a real one.
type sessions struct {
	*office
	flags []string
	whole *testing.T // outlasts the steps
}

func TestSessions(t *testing.T) {
	secret := rand.Text() + rand.Text()
	s := &sessions{whole: t, flags: []string{"--console", "127.0.0.1:9324", "--sso-proxy", "127.0.0.1", "--sso-header", "X-Email",
		"--sso-secret-file", testenv.NewHome(t).Write(t, "secret", secret),
		"--sso-groups-header", "X-Groups", "--sso-approver-group", "finance", "--sso-viewer-group", "support"}}
	s.office = officeOf(t, newPerson(t), "self_approval: false", s.flags...)
	s.startAgent(t)
	s.signIn(t)
	s.does(t, `
		globalThis.other = await page.context().newPage();
		await other.goto(args[0] + "/runs?kept");
		globalThis.bothShow = (part, text) => Promise.all([page, other].map((tab) => expect(tab.locator(part)).toContainText(text)));
		globalThis.draft = () => other.evaluate(() => sessionStorage.getItem("draft"));
		globalThis.writeDraft = () => other.evaluate(() => sessionStorage.setItem("draft", "mine"));
		globalThis.signOn = (tab, name, groups) =>
			tab.context().setExtraHTTPHeaders({"Sallyport-Proxy-Secret": args[1], "X-Email": name, "X-Groups": groups})`, s.console, secret)
	for _, step := range []struct {
		name string
		test func(*testing.T)
	}{
		{"pages are accessible", s.accessible},
		{"pages keep their own history", s.history},
		{"tabs follow a change of role", s.changeOfRole},
		{"a used link says so", s.usedLink},
		{"a tab that missed the news cannot act", s.deafTab},
		{"a failed sign-out is tried again", s.failedSignOut},
		{"the end of a session", s.end},
		{"two approvers", s.twoApprovers},
		{"tabs follow a restart", s.restart},
		{"tabs follow the proxy", s.followProxy},
		{"a browser that drops the cookie is told", s.droppedCookie},
	} {
		if !t.Run(step.name, step.test) {
			return
		}
	}
}

func (s *sessions) link(t *testing.T, flags ...string) string {
	t.Helper()
	link, err := s.terminal.Try("console", flags...)
	testenv.Check(t, err)
	return strings.TrimSpace(link)
}

func (s *sessions) ask(t *testing.T, path string) operator.Question {
	t.Helper()
	s.write(t, path)
	return s.terminal.Await(func(q operator.Question) bool { return q.Request.URL == home+path })
}

// The sign-in page is checked where a session ends.
func (s *sessions) accessible(t *testing.T) {
	q := s.ask(t, "/notes/read-aloud")
	s.does(t, `
		await expect(button("Decline")).toBeEnabled();
		expect(await page.locator("body").ariaSnapshot()).toContain("New question");
		await accessible()`)
	s.terminal.Decline(q.ID)
	s.visit(t, "/runs")
	s.does(t, `await expect(page.locator("main a[href^='/runs/']").first()).toBeVisible(); await accessible()`)
	s.visit(t, "/runs/"+s.run)
	s.does(t, `await expect(page.locator("canvas")).toBeVisible(); await expect(page.locator("main")).toContainText("/notes/read-aloud"); await accessible()`)
}

func (s *sessions) history(t *testing.T) {
	s.visit(t, "/")
	s.does(t, `
		const runs = page.getByRole("link", {name: "Runs", exact: true});
		await runs.evaluate((link) => link.addEventListener("click", (event) => event.preventDefault(), {once: true}));
		await runs.click();
		expect(new URL(page.url()).pathname).toBe("/");
		await page.evaluate(() => {
			history.pushState({place: 7}, "", "/?filter=x");
			document.body.style.minHeight = "3000px";
			scrollTo(0, 500);
		});
		await runs.dispatchEvent("click");
		await expect(page).toHaveTitle(/^Runs/);
		expect(await page.evaluate(() => scrollY)).toBe(0);
		await page.goBack();
		await expect(page).toHaveTitle(/^Questions/);
		await expect.poll(() => page.evaluate(() => [location.search, history.state, scrollY])).toEqual(["?filter=x", {place: 7}, 500])`)
}

func (s *sessions) changeOfRole(t *testing.T) {
	s.does(t, `await bothShow("#who", "approver"); await writeDraft()`)
	s.signIn(t, "--viewer")
	s.does(t, `await bothShow("#who", "viewer"); expect(new URL(other.url()).pathname).toBe("/runs"); expect(await draft()).toBe("mine")`)
}

func (s *sessions) usedLink(t *testing.T) {
	s.does(t, `
		const elsewhere = await newProfile();
		await elsewhere.goto(args[0]);
		await expect(elsewhere.locator("#who")).toContainText("approver");
		await elsewhere.context().clearCookies();
		await elsewhere.goto(args[0]);
		await expect(elsewhere.getByRole("alert")).toContainText("already been used");
		await elsewhere.context().close();

		await page.goto(args[0]);
		await expect(page.getByRole("dialog")).toContainText(/already been used.*signed in as .*viewer/);
		await accessible();
		await photograph("used-link");
		await button("Close").click();
		await bothShow("#who", "viewer")`, s.link(t))
}

func (s *sessions) deafTab(t *testing.T) {
	s.signIn(t)
	q := s.ask(t, "/notes/deaf")
	// This tab hears nothing from the others, and its stream seems to go on.
	s.does(t, `
		globalThis.deaf = await page.context().newPage();
		await deaf.addInitScript(() => {
			addEventListener("storage", (event) => event.stopImmediatePropagation());
			const {read} = ReadableStreamDefaultReader.prototype;
			ReadableStreamDefaultReader.prototype.read = async function () {
				const chunk = await read.call(this);
				return chunk.done ? new Promise(() => {}) : chunk;
			};
		});
		await deaf.goto(args[0]);
		await expect(deaf.getByRole("button", {name: "Decline", exact: true})).toBeEnabled();
		await signOn(page, "bo@corp.test", "finance");
		await page.reload();
		await bothShow("#who", "bo@corp.test");
		expect(await draft()).toBeNull();
		await expect(deaf.locator("#who")).not.toContainText("bo@corp.test");
		const [answer] = await Promise.all([deaf.waitForResponse("**/answer"), deaf.getByRole("button", {name: "Decline", exact: true}).click()]);
		expect(answer.status()).toBe(401);
		await expect(deaf.locator("#who")).toContainText("bo@corp.test");
		await deaf.close()`, s.console)
	s.terminal.Decline(q.ID) // It is still open.
	s.does(t, `await page.context().setExtraHTTPHeaders({})`)
	s.signIn(t)
}

func (s *sessions) failedSignOut(t *testing.T) {
	s.does(t, `
		await bothShow("#who", "approver");
		await expect(other.locator("#who")).not.toContainText("bo@corp.test");
		await writeDraft();
		await page.route("**/api/v1/session", (route) => route.abort(), {times: 1});
		await button("Sign out").click();
		await expect(page.getByRole("dialog")).toContainText("may still be signed in");
		await bothShow("#who", "approver");
		const [out] = await Promise.all([page.waitForResponse((reply) => reply.request().method() === "DELETE"), button("Try again").click()]);
		expect(out.status()).toBe(204);
		await bothShow("main", "sallyport console");
		expect(await draft()).toBeNull()`)
	s.signIn(t)
	s.does(t, `await bothShow("#who", "approver")`)
}

// The session ends at the server, with no word to the tabs, as it does after its 12 hours.
func (s *sessions) end(t *testing.T) {
	q := s.ask(t, "/notes/late")
	s.does(t, `
		await Promise.all([other.waitForResponse("**/live"), other.goto(args[0] + "/runs/" + args[1])]);
		await expect(card).toContainText("/notes/late");
		const call = (method, path, body) => page.evaluate(async ([method, path, body]) => (await fetch("/api/v1" + path, {method, body,
			headers: {"Sallyport-Session": localStorage.getItem("sallyport-session"), "Content-Type": "application/json"}})).status, [method, path, body]);
		expect(await call("DELETE", "/session")).toBe(204);
		await bothShow("main", "Your session has ended");
		for (const tab of [page, other]) await expect(tab.locator("button, canvas, .card")).toHaveCount(0);
		await expect(page).toHaveTitle(/^Signed out/);
		expect(await call("POST", "/questions/" + args[2] + "/answer", JSON.stringify({approve: false, version: args[2]}))).toBe(401);
		await accessible()`, s.console, s.run, q.ID)
	s.terminal.Decline(q.ID) // It is still open.
	s.wantWrites(t, "/notes/late", 0)
}

func (s *sessions) twoApprovers(t *testing.T) {
	me, err := user.Current()
	testenv.Check(t, err)
	s.ask(t, "/notes/shared")
	s.does(t, `
		const [starter, ana, bo] = await Promise.all([args[1], "ana", "bo"].map(async (name) => {
			const tab = await newProfile();
			await signOn(tab, name + "@corp.test", "finance");
			await tab.goto(args[0]);
			await expect(tab.locator("#who")).toContainText(name + "@corp.test");
			await expect(tab.locator(".card:not(.closed)")).toContainText("/notes/shared");
			return tab;
		}));
		const approve = (tab) => tab.getByRole("button", {name: "Approve", exact: true});
		await expect(starter.locator(".card")).toContainText("started this run");
		await expect(approve(starter)).toBeHidden();
		await expect(approve(ana)).toBeEnabled();
		await approve(bo).click();
		for (const tab of [starter, ana, bo]) {
			await expect(tab.locator(".card.closed")).toHaveCount(1);
			await expect(approve(tab)).toBeHidden();
			await tab.context().close();
		}`, s.console, me.Username)
	s.awaitWrite(t, "/notes/shared")
	s.wantWrites(t, "/notes/shared", 1)
	s.serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Detail("by") == "bo@corp.test in the console, by single sign-on" })
	if slices.ContainsFunc(s.serve.Record(t), func(l cdptest.Line) bool { return strings.Contains(l.Raw, "ana@") }) {
		t.Error("the record names an approver who did not answer")
	}
}

func (s *sessions) restart(t *testing.T) {
	s.signIn(t)
	s.does(t, `await bothShow("#who", "approver"); await writeDraft()`)
	s.serve.Stop(t)
	s.office = officeOf(s.whole, s.person, "", s.flags...)
	s.does(t, `await bothShow("main", "Your session has ended")`)
	s.signIn(t, "--viewer")
	s.does(t, `await bothShow("#who", "viewer"); expect(await draft()).toBe("mine")`)
}

// A tab learns of a change at the proxy with its next request.
func (s *sessions) followProxy(t *testing.T) {
	s.does(t, `
		const browse = () => page.locator("nav a[href='/runs']").dispatchEvent("click"); // It may be hidden by now.
		await signOn(page, "ana@corp.test", "finance");
		await browse();
		await bothShow("#who", /ana@corp.test.*approver/);
		await signOn(page, "ana@corp.test", "support");
		await browse();
		await bothShow("#who", /ana@corp.test.*viewer/);
		await signOn(page, "ana@corp.test", "alumni");
		await browse();
		await bothShow("main", "listed neither as an approver nor as a viewer");
		await signOn(page, "ana@corp.test", "finance");
		await button("Sign in again").click();
		await bothShow("#who", /ana@corp.test.*approver/);

		// The other tab must not undo a sign-out by signing on.
		await button("Sign out").click();
		await bothShow("main", "Sign in again");
		await photograph("signed-off");
		expect(await other.evaluate(() => localStorage.getItem("sallyport-session"))).toBeNull()`)
}

// Else the tab would sign on, be refused and load afresh without end.
func (s *sessions) droppedCookie(t *testing.T) {
	s.does(t, `
		await other.close();
		await page.route("**/api/v1/session", async (route) => {
			const response = await route.fetch();
			await page.context().clearCookies();
			await route.fulfill({status: response.status(), json: await response.json()});
		});
		await button("Sign in again").click();
		await expect(page.getByRole("alert")).toContainText("did not keep the session")`)
}
