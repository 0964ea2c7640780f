package console

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"sallyport/internal/demo/expenses"
	"sallyport/internal/testenv"
)

func (o *office) pause(t *testing.T) {
	o.agent.Navigate(t, home+"/expenses/new")
	o.agent.Eval(t, `fetch("https://elsewhere.test/").catch(() => {})`)
	o.write(t, "/notes/paused")
	o.does(t, `
		await page.getByRole("link", {name: "Runs", exact: true}).click();
		await expect(page.locator(".runs")).toContainText("1 question");
		await photograph("runs");
		await fitsPhone();
		await page.getByRole("link", {name: args[0]}).click();
		await expect(page.locator(".latest")).toContainText(/What was blocked.*elsewhere.test/);
		await expect(page.getByText("Waiting for a picture")).toBeHidden();
		await button("Pause").click();
		await expect(card).toContainText("The run is paused");
		await expect(button("Approve")).toBeDisabled();
		await photograph("run")`, o.run)
	if state := o.terminal.Runs()[0].State; state != "paused" {
		t.Fatalf("the run is %s", state)
	}
	o.does(t, `await button("Resume").click(); await button("Approve").click()`)
	o.awaitWrite(t, "/notes/paused")
}

// A headless browser's tabs are always visible, so the page is told otherwise.
func (o *office) hiddenTab(t *testing.T) {
	o.does(t, `
		const hide = (value) => page.evaluate((value) => {
			Object.defineProperty(document, "hidden", {value, configurable: true});
			document.dispatchEvent(new Event("visibilitychange"));
		}, value);
		await Promise.all([page.waitForEvent("requestfailed", (request) => request.url().endsWith("/live")), hide(true)]);
		await Promise.all([page.waitForResponse("**/live"), hide(false)])`)
}

func (o *office) takeOver(t *testing.T) {
	o.site.ExpireSessions()
	o.agent.Navigate(t, home+"/login")
	o.agent.Eval(t, `document.body.style.minHeight = "3000px";
		addEventListener("wheel", () => setTimeout(() => confirm("Stay signed in?") && fetch("/notes/confirmed")), {once: true})`)
	user, password := o.middle(t, "#user"), o.middle(t, "#password")
	o.does(t, `
		const [user, password, name, secret] = args, canvas = page.locator("canvas");
		const on = async ([x, y, width, height]) => {
			const box = await canvas.boundingBox();
			return {position: {x: x * box.width / width, y: y * box.height / height}};
		};
		await button("Take over").click();
		await expect(page.getByText("You have the page")).toBeVisible();
		await canvas.hover();
		await page.mouse.wheel(0, 1);
		await expect(page.locator(".glass")).toContainText("Stay signed in?");
		await Promise.all([page.waitForResponse((reply) => reply.request().postData()?.includes("accept")), button("OK").click()]);
		await canvas.click(await on(password));
		await page.keyboard.type("x");
		await expect(page.getByRole("alert").filter({hasText: "loaded afresh"})).toBeVisible();
		await canvas.click(await on(password));
		await page.keyboard.type(secret.slice(0, 8) + "x");
		await page.keyboard.press("Backspace");
		await page.evaluate((text) => navigator.clipboard.writeText(text), secret.slice(8));
		await page.keyboard.press("Control+v");
		await page.keyboard.press("Escape");
		await expect(button("Keyboard")).toBeFocused();
		await photograph("takeover");

		// A phone taps, and its keyboard rewrites the word that it is composing.
		await page.setViewportSize({width: 375, height: 667});
		await canvas.tap(await on(user));
		await button("Keyboard").tap();
		const phone = await page.context().newCDPSession(page);
		await phone.send("Input.imeSetComposition", {text: "dwm", selectionStart: 3, selectionEnd: 3});
		await phone.send("Input.insertText", {text: name});
		await page.setViewportSize({width: 1200, height: 900})`, user, password, expenses.User, expenses.Password)
	o.origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == "/notes/confirmed" })
	o.does(t, `await button("Keyboard").click(); await page.keyboard.press("Enter")`)
	sent, err := url.ParseQuery(string(o.awaitWrite(t, "/login").Body))
	if err != nil || sent.Get("user") != expenses.User || sent.Get("password") != expenses.Password {
		t.Fatalf("the site got %v, %v", sent, err)
	}
	o.does(t, `
		await expect(page.locator(".address")).not.toContainText("/login");
		await page.keyboard.press("Escape");
		await page.keyboard.press("Shift+Tab");
		await expect(page.getByLabel("Type on the page")).not.toBeFocused();
		await button("Hand back").click();
		await expect(page.locator(".state")).toHaveText("Running")`)
	o.agent.Navigate(t, home+"/expenses/new")
	testenv.Contains(t, fmt.Sprint(o.agent.Eval(t, `document.title`)), "New claim")
	if strings.Contains(fmt.Sprint(o.serve.Record(t)), expenses.Password[8:]) {
		t.Error("the record has what the person typed")
	}
}

func (o *office) stop(t *testing.T) {
	o.write(t, "/notes/stopped")
	o.does(t, `
		await expect(card).toContainText("/notes/stopped");
		await button("Stop").click();
		await expect(button("Keep running")).toBeFocused();
		await page.keyboard.press("Enter")`)
	o.client.Must(t, "Browser.getVersion", nil) // It is still running.
	o.does(t, `
		await button("Stop").click();
		await button("Stop the run").click();
		await expect(page.locator(".state")).toContainText("Ended");
		await expect(card).toHaveCount(0);
		await expect(page.locator(".timeline .callout.warn")).toContainText(/Cut short.*stopped/);
		await expect(page.getByText("Verified.")).toBeVisible()`)
	<-o.client.Done()
	o.wantWrites(t, "/notes/stopped", 0)
}

func (o *office) replay(t *testing.T) {
	o.visit(t, "/runs/"+o.run)
	o.does(t, `
		const steps = page.locator(".step");
		await expect(page.getByText("Verified.")).toBeVisible();
		await expect(steps.first()).toContainText("The run started");
		await fitsPhone();
		await page.getByLabel("Show", {exact: true}).selectOption("Questions");
		await expect(steps.first()).toContainText(/Submit for approval.*Approved by .* in the console.*unchanged.*POST https:..expense.test.expenses/);
		await expect(steps.first().getByRole("img").first()).not.toHaveJSProperty("naturalWidth", 0);
		await page.getByLabel("Search the steps").fill("not our trip");
		await expect(steps).toHaveText([/Declined/]);
		await page.getByLabel("Search the steps").fill("");
		await page.getByLabel("Show", {exact: true}).selectOption("By people");
		await expect(page.locator(".steps")).toContainText(/took over.*Typed \d+ characters.*handed back.*stopped the run/s);
		await page.getByLabel("Show", {exact: true}).selectOption("All steps");
		await photograph("replay");

		const [saved] = await Promise.all([page.waitForEvent("download"), button("Export as HTML").click()]);
		expect((await (await saved.createReadStream()).toArray()).join("")).toContain("Submit for approval")`)
}
