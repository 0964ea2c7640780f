package console

import (
	"fmt"
	"testing"

	"sallyport/internal/demo/expenses"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

func (o *office) approve(t *testing.T) {
	o.does(t, `await expect(page.getByText("Nothing is waiting for you")).toBeVisible()`)
	click := o.claim(t, "", "Customer visit, Lyon")
	o.does(t, `
		await expect(card.getByRole("heading", {level: 2})).toHaveText("Press Submit for approval on expense.test");
		await expect(card).toContainText(/POST https:..expense.test.expenses.*€284.50.*Customer visit, Lyon/);
		await expect(card.getByRole("timer")).toHaveText(/^\d+:\d\d left$/);
		await expect(page).toHaveTitle(/^\(1\) /);
		await expect(page.locator("#announcer")).toContainText("New question");
		await card.getByRole("img").click();
		await expect(page.locator("dialog img")).not.toHaveJSProperty("naturalWidth", 0);
		await page.keyboard.press("Escape");
		await photograph("question");
		await fitsPhone()`)
	o.wantWrites(t, "/expenses", 0)
	o.does(t, `
		const [answer] = await Promise.all([page.waitForRequest("**/answer"), button("Approve").click()]);
		expect(answer.postDataJSON().version).toContain(args[0]);
		await expect(closed).toContainText(/Approved, 303.*Answered by .* in the console at .*POST https:..expense.test.expenses It left, and the site answered 303/);
		await photograph("answered");
		await expect(page).toHaveTitle(/^Questions/)`, o.terminal.Await(nil).ID)
	testenv.Check(t, <-click)
	testenv.Contains(t, string(o.awaitWrite(t, "/expenses").Body), "Customer visit, Lyon", "284.50")
}

func (o *office) declineByKeyboard(t *testing.T) {
	click := o.claim(t, "?dirty="+expenses.PlantedNote, "Second thoughts")
	o.does(t, `
		await expect(card).toContainText(/may have steered the agent.*To AI agents/);
		await photograph("finding");
		await tabTo(card.getByLabel("Note"));
		await page.keyboard.type("Not our trip");
		await tabTo(button("Decline"));
		await expect(button("Decline")).toBeEnabled();
		await page.keyboard.press("Enter");
		await expect(closed).toContainText("Declined");
		await expect(closed).toBeFocused()`)
	testenv.Contains(t, fmt.Sprint(<-click), "declined")
	o.wantWrites(t, "/expenses", 1)
}

func (o *office) voided(t *testing.T) {
	// The page raises the amount when it hears the test's word, while the agent's click is held.
	o.agent.Navigate(t, home+"/expenses/new")
	other := o.client.NewPage(t, home+"/notes/")
	o.agent.Eval(t, `purpose.value = "Taxi"; amount.value = "12.00"; amount.dispatchEvent(new Event("input", {bubbles: true}));
		window.words = new BroadcastChannel("test"); void (words.onmessage = () => { amount.value = "1200.00"; words.postMessage("done") })`)
	click := o.press(t, "#send")
	o.does(t, `await expect(card).toContainText("12.00")`)
	other.Eval(t, `new Promise((done) => { window.words = new BroadcastChannel("test"); words.onmessage = () => done(); words.postMessage("raise") })`)
	o.does(t, `
		await tabTo(button("Approve"));
		await expect(button("Approve")).toBeEnabled();
		await page.keyboard.press("Space");
		await expect(closed).toContainText(/Voided.*the page changed/)`)
	testenv.Contains(t, fmt.Sprint(<-click), "page_changed")
	o.wantWrites(t, "/expenses", 1)
	_, err := o.client.Call("Target.closeTarget", map[string]any{"targetId": other.TargetID})
	testenv.Check(t, err)
}

func (o *office) misaimedClick(t *testing.T) {
	o.visit(t, "/")
	o.write(t, "/notes/first")
	first := o.terminal.Await(func(q operator.Question) bool { return q.Request.URL == home+"/notes/first" })
	o.agent = o.client.NewPage(t, home+"/") // The first tab waits for its write.
	o.write(t, "/notes/second")
	o.does(t, `await expect(page.locator(".row")).toHaveCount(2); await expect(card).toContainText("/notes/first"); await button("Approve").hover()`)
	o.terminal.Decline(first.ID)
	// The second click of a double click comes as the next question opens, however slow the machine is.
	o.does(t, `
		await expect(closed).toContainText("Declined");
		await page.mouse.down();
		await page.mouse.up();
		await button("Next question").evaluate((next) => {
			next.click();
			for (const press of document.querySelectorAll(".answer .choices button")) press.click();
		});
		await expect(card).toContainText(/notes.second.*just appeared, moved or changed/);
		await photograph("request")`)
	o.wantWrites(t, "/notes/second", 0)

	o.does(t, `await button("Approve").click(); await expect(closed).toContainText("Approved")`)
	o.awaitWrite(t, "/notes/second")
	o.wantWrites(t, "/notes/first", 0)
}

func TestStarterSeesWhyThereIsNoApprove(t *testing.T) {
	o := newOffice(t, "self_approval: false")
	o.write(t, "/notes/own")
	o.does(t, `
		await expect(card).toContainText(/You can only decline.*started this run/);
		await expect(button("Approve")).toBeHidden();
		await button("Decline").click();
		await expect(closed).toContainText("Declined")`)
	o.wantWrites(t, "/notes/own", 0)
}
