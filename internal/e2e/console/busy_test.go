package console

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

// busyDay is an office with 12 questions from 3 runs.
type busyDay struct {
	*office
	ids map[string]string // of the questions, by a word in each
}

const invoice = `{"supplier_invoice_reference_number":%q,"amount":%s,"lines":[{"net":100,"taxed":true},{"net":"100","note":null}],"a.b":{}}`

func newBusyDay(t *testing.T) *busyDay {
	d := &busyDay{newOffice(t, ""), map[string]string{}}
	for run, client := range []string{"first", "second", "third"} {
		if run > 0 {
			d.client = d.serve.Connect(t)
		}
		for n := range 4 {
			word, path := fmt.Sprintf("%s#%d", client, n), "/notes/pay"
			if n == 3 {
				path = "/missing"
			}
			d.agent = d.client.NewPage(t, home+"/notes/")
			d.sends(t, path, fmt.Sprintf(invoice, word, []string{"120", `"120"`, "9000", "1"}[n]))
			d.ids[word] = d.awaitQuestion(word).ID
		}
	}
	d.does(t, `globalThis.ids = args[0]; globalThis.row = (word) => page.locator(".row").filter({hasText: ids[word]})`, d.ids)
	return d
}

func (d *busyDay) sends(t *testing.T, path, body string) {
	d.agent.Eval(t, fmt.Sprintf(`void fetch(%q, {method: "POST", headers: {"Content-Type": "application/json"}, body: %q})`, path, body))
}

func (d *busyDay) awaitQuestion(word string) operator.Question {
	return d.terminal.Await(func(q operator.Question) bool { return strings.Contains(fmt.Sprint(q.Fields), word) })
}

func (d *busyDay) arrived(word string) func(testenv.Arrival) bool {
	return func(a testenv.Arrival) bool {
		return a.Method == http.MethodPost && strings.Contains(string(a.Body), word)
	}
}

func TestABusyDay(t *testing.T) {
	d := newBusyDay(t)
	for _, step := range []struct {
		name string
		test func(*testing.T)
	}{
		{"a compact list", d.list},
		{"a tree that marks what differs", d.tree},
		{"a draft survives", d.draft},
		{"by touch on a phone", d.phone},
		{"a standing answer", d.standing},
		{"a question out of sight", d.outOfSight},
		{"a drain", d.drain},
	} {
		if !t.Run(step.name, step.test) {
			return
		}
	}
}

func (d *busyDay) list(t *testing.T) {
	d.does(t, `
		await expect(page.locator(".queue section")).toHaveCount(3);
		await expect(page.locator(".queue h2").first()).toContainText(new RegExp("expenses.*" + args[0]));
		await expect(page.locator(".row")).toHaveCount(12);
		for (const word of Object.keys(ids)) await expect(row(word)).toContainText(word);
		await expect(card).toHaveCount(1);
		await expect(button("Approve")).toBeInViewport();
		expect(await page.evaluate(() => document.documentElement.scrollHeight - innerHeight), "pixels of scroll").toBe(0);
		expect(await page.locator(".queue").evaluate((list) => list.scrollHeight), "pixels of list").toBeLessThan(1400)`, d.run)
}

func (d *busyDay) tree(t *testing.T) {
	d.does(t, `
		await row("first#1").click();
		await expect(page).toHaveURL(new RegExp("/questions/" + ids["first#1"]));
		await expect(card).toContainText("Compared with question " + ids["first#0"] + ": 2 values differ");
		await expect(card.locator(".leaf")).toHaveText([
			'supplier_invoice_reference_numberfirst#1 changed was "first#0"', "amount120 changed was 120",
			"net100 number", "taxedtrue boolean", "net100", "notenull ", "a.b{} object",
		]);
		await expect(card.locator(".tree > li > ul > li > .key")).toHaveText(["[0]", "[1]"]);
		await photograph("busy");
		await accessible()`)
}

func (d *busyDay) draft(t *testing.T) {
	d.does(t, `
		const note = card.getByLabel("the agent sees it");
		await note.fill("Wrong amount");
		await row("first#2").click();
		await expect(note).toHaveValue("");
		await page.getByRole("link", {name: "Runs"}).click();
		await page.goBack();
		await page.goBack();
		await expect(note).toHaveValue("Wrong amount");
		await page.reload();
		await expect(note).toHaveValue("Wrong amount")`)
}

func (d *busyDay) phone(t *testing.T) {
	d.does(t, `
		await page.setViewportSize({width: 390, height: 664});
		await button("‹ All questions").tap();
		await expect(card).toBeHidden();
		await photograph("list");
		await page.setViewportSize({width: 390, height: 664});
		await row("third#3").tap();
		for (const part of [card.getByRole("heading", {level: 2}), card.locator(".leaf").first(), card.locator(".leaf").last(), button("Approve"), button("Decline")]) {
			await expect(part).toBeInViewport({ratio: 1});
		}
		const key = card.locator(".key .theirs").first();
		expect(await key.evaluate((box) => box.offsetHeight / parseFloat(getComputedStyle(box).lineHeight)), "lines of a long key").toBeLessThan(1.5);
		await button("Approve").tap();
		await expect(closed).toContainText(/It left, and the site answered 404/);
		await page.goBack();
		await expect(row("third#3")).toContainText("Approved, 404");
		await page.setViewportSize({width: 1280, height: 900})`)
	d.origin.WantCount(t, 1, d.arrived("third"))
}

func (d *busyDay) standing(t *testing.T) {
	d.does(t, `
		await row("third#0").click();
		await card.getByRole("checkbox").check();
		await button("Approve").click();
		await expect(page.locator("dialog")).toContainText(/POST expense.test.notes.pay.*with any value in/);
		await photograph("confirm");
		await accessible();
		await button("Cancel").click();
		await button("Approve").click()`)
	d.origin.WantCount(t, 1, d.arrived("third"))
	d.does(t, `
		await button("Approve for the rest of the run").click();
		await expect(closed).toContainText(/for the rest of the run.*the site answered 200/);
		await row("third#2").click();
		await expect(closed).toContainText(new RegExp("Settled by the standing answer to question " + ids["third#0"] + ".*the site answered 200"));
		await expect(row("third#1")).toContainText("Approved, 200");
		await expect(page.locator(".row:not(.done, .stands)")).toHaveCount(8);
		await photograph("settled")`)
	d.origin.WantCount(t, 4, d.arrived("third"))
	d.origin.WantCount(t, 0, d.arrived("second"))
	d.sends(t, "/notes/pay", fmt.Sprintf(invoice, "no#question", "5"))
	d.origin.WaitFor(t, d.arrived("no#question"))

	rule := d.does(t, `
		await button("1 standing answer").click();
		await button("Copy as a policy rule").click();
		await expect(page.locator(".listing")).toContainText("Copied");
		await photograph("standing");
		await accessible();
		await button("Take back").click();
		await expect(page.locator(".listing")).toContainText("No answer stands");
		return page.evaluate(() => navigator.clipboard.readText())`)
	testenv.Contains(t, fmt.Sprint(rule), "actions:\n  - {name: approved_"+d.ids["third#0"], `verdict: allow`, `path: "/notes/pay"`)
	d.sends(t, "/notes/pay", fmt.Sprintf(invoice, "asks#again", "5"))
	d.terminal.Decline(d.awaitQuestion("asks#again").ID)
	d.origin.WantCount(t, 0, d.arrived("asks#again"))
}

func (d *busyDay) outOfSight(t *testing.T) {
	d.visit(t, "/runs/"+d.run)
	d.does(t, `
		await page.setViewportSize({width: 1280, height: 664});
		await expect(page.locator("canvas")).toBeVisible();
		await expect(button("Approve")).not.toBeInViewport();
		await photograph("out-of-sight");
		await button("Show 4 questions").click();
		await expect(button("Approve")).toBeInViewport();
		await expect(page.locator(".call")).toBeHidden();
		await button("Decline").click();
		await expect(closed).toContainText("Declined")`)
}

func (d *busyDay) drain(t *testing.T) {
	d.visit(t, "/")
	d.does(t, `await expect(card.getByRole("timer")).toHaveText(/^[1-9]\d?:\d\d left$/)`)
	testenv.Check(t, d.serve.Process.Signal(syscall.SIGTERM))
	d.does(t, `
		await expect(card).toContainText("The server is shutting down");
		await expect(card.getByRole("timer")).toHaveText(/^0:[012]\d left$/)`)
}
