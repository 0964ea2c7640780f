package console

import (
	"html"
	"strings"
	"testing"
)

// hostile has markup, a link, a right-to-left override, a bell, stacked accents and one very long word.
var hostile = `"”><img src=x onerror=alert(1)><a href=https://evil.test>pay</a><style>*{display:none}</style>` +
	"\u202egpj.exe\a Z" + strings.Repeat("\u0301", 40) + strings.Repeat("W", 3000)

var hostilePage = strings.ReplaceAll(`<!doctype html><title>@</title>
<form method=post action="/notes/hostile"><button id=pay aria-label="Pay now @">Pay now</button>
<label>@<input name="@" value="@"></label><input type=hidden name="h@" value="@"><select name=s><option value="v@">@</select></form>`,
	"@", html.EscapeString(hostile))

// staysText checks what is on the screen now.
const staysText = `
	await expect(page.locator("main")).toContainText("<img src=x onerror=alert(1)>");
	await expect(page.locator("main :is(style, script, img:not([src^='blob:']), a:not([href^='/']), [style])")).toHaveCount(0);
	expect(await page.locator("body").textContent()).not.toMatch(/[\u202e\u0007]/);
	await fitsPhone();`

// everyField puts the text in each string of a reply but those that the server alone chooses.
const everyField = `
	const ours = ["id", "run", "version", "now", "opened", "expires", "started", "time", "answered", "given", "picture", "state", "barred"];
	const spoil = (value) => JSON.stringify(value, (key, text) => typeof text === "string" && !ours.includes(key) ? args[0] : text);
	const now = new Date().toISOString(), field = {label: "", name: "", value: "", sent: "", source: "", hidden: true};
	const asked = {
		id: "q", version: "q.1", run: args[1], kind: "", summary: "", opened: now, expires: now, site: "", page: "", title: "", rule: "",
		policy: "", started_by: "", barred: "", agent_supplied: true, control: {role: "", name: "", context: ""}, request: {method: "", url: ""},
		fields: [field, {...field, was: "", json: {path: ["", 0, ""], type: "", order: 1}}], earlier: {id: "q", outcome: "", gone: [""], other: [""]},
		operations: [{name: "", free: [""], ends: ""}], server: "", facts: [field], attachments: [{field: "", name: "", size: 1, sha256: ""}], warnings: [""], notes: [""],
		findings: [{kind: "", severity: "", place: "", evidence: "", page: ""}], outcome: "", by: "", note: "", answered: now,
	};
	const run = {id: args[1], policy: "", started_by: "", started: now, state: "paused", by: "", reason: ""};
	const step = {seq: 1, time: now, kind: "", actor: "", title: "", page: "", url: "", reason: "", rule: "", message: "", question: asked,
		requests: [{method: "", url: "", rule: "", error: "", refused: ""}]};
	const counts = {actions: 1, questions: 1, writes: 1, reads: 1, blocked: 1};
	await page.route("**/events", (route) => route.fulfill({body: "data: " + spoil({now, runs: [run], questions: [asked], standing: [{run: args[1], revision: 1}]}) + "\n\n"}));
	await page.route("**/standing", (route) => route.fulfill({body: spoil([{id: "q-1", question: "", by: "", note: "", given: now, name: "", free: [""], asked_by: ""}])}));
	await page.route("**/ending", (route) => route.fulfill({body: spoil({id: "old", run: args[1], summary: "", outcome: "", by: "", note: "", standing: "", requests: []})}));
	await page.route("**/live", (route) => route.fulfill({body: "data: " + spoil({url: "", title: "", dialog: ""}) + "\n\n"}));
	await page.route("**/timeline?*", (route) => route.fulfill({body: spoil({verification: {state: "live", message: ""}, last_seq: 1, counts, steps: [step]})}));
	await page.goto(args[2]);
	for (const part of [".card", ".step", ".address", ".glass .callout"]) await expect(page.locator(part)).toContainText("<img");
	await expect(card).toContainText(/U\+202Egpj.exeU\+0007/);
	await card.getByRole("button", {name: /^Show all/}).first().click();` + staysText + `
	await button("1 standing answer").click();
	await expect(page.locator(".listing")).toContainText("<img");` + staysText + `
	await page.goto(new URL("/questions/old", args[2]).href);
	await expect(closed).toContainText("<img");`

func (o *office) hostileText(t *testing.T) {
	o.visit(t, "/")
	o.agent.Navigate(t, home+"/hostile")
	click := o.press(t, "#pay")
	o.does(t, `await expect(card).toContainText("hidden"); await photograph("hostile");`+staysText+`await button("Decline").click()`)
	if <-click == nil {
		t.Error("the declined click went through")
	}
	o.wantWrites(t, "/notes/hostile", 0)
	o.visit(t, "/runs/"+o.run)
	o.does(t, staysText)

	// No page reaches every field, so the browser is handed replies in which all are hostile.
	o.does(t, everyField+staysText+`await page.goto("about:blank"); await page.unrouteAll()`, hostile, o.run, o.console+"/runs/"+o.run)
}
