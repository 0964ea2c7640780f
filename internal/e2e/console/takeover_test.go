package console

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

// Each page has a colour, by which the picture is known: lime while a password can be read.
// Each control fills a row of 100 pixels.
const (
	doorStyle = `<!doctype html><link rel=icon href="data:,"><style>body,form{margin:0}input,button{display:block;box-sizing:border-box;height:100px;width:300px;font-size:40px}</style>`
	doorPage  = doorStyle + `<style>body:has(#p[type=text]:not(:placeholder-shown)){background:lime}</style>
<title>Door</title><body bgcolor=red style="height:3000px" onscroll="scrollY > 100 && fetch('/scrolled')">
<form method=post action=/session><input id=p name=password type=password aria-label=Password placeholder=Password>
<button type=button onclick="p.type = 'text'; document.title = p.value">Show</button><button>Sign in</button></form>
<button onclick="fetch('/order', {method: 'POST', body: 'tea'})">Order</button>`
	doorPassword = "linnet-pa55word"
)

// doorTools are for the scripts of this file. They work on any page of the person's browser.
const doorTools = `
	const colour = (on) => on.locator("canvas").evaluate((canvas) => {
		const [r, g, b, alpha] = canvas.getContext("2d").getImageData(canvas.width * 0.8, canvas.height / 2, 1, 1).data;
		return !alpha ? "none" : {4: "red", 2: "lime", 1: "blue"}[(r >> 7) * 4 + (g >> 7) * 2 + (b >> 7)];
	});
	const shows = (on, wanted) => expect.poll(() => colour(on), {intervals: [50]}).toBe(wanted);
	const row = async (on, n) => {
		const {width} = await on.locator("canvas").boundingBox();
		return {position: {x: 150 * width / 1024, y: (100 * n + 50) * width / 1024}};
	};
	const press = (on, name) => on.getByRole("button", {name, exact: true});
	const {viewer, phone} = globalThis;
`

func newDoor(t *testing.T) *office {
	o := &office{person: newPerson(t)}
	o.origin = testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if r.URL.Path == "/session" {
			_, _ = io.WriteString(w, doorStyle+`<title>Home</title><body bgcolor=blue>`)
		} else {
			_, _ = io.WriteString(w, doorPage)
		}
	}))
	o.serve = cdptest.StartServe(t, fmt.Sprintf("version: 1\nname: door\nhosts: {write: [door.test]}\nbrowser: {path: %q}\n%s",
		testenv.HeadlessShell(t), o.origin.Upstream("door.test")), "--console", "127.0.0.1:0")
	o.terminal = operator.At(t, o.serve.StateDir)
	o.client = o.serve.Connect(t)
	o.agent = o.client.NewPage(t, "https://door.test/")
	o.agent.Must(t, "Emulation.setDeviceMetricsOverride", cdptest.Params{"width": 1024, "height": 640, "deviceScaleFactor": 1, "mobile": false})
	o.run = o.terminal.Runs()[0].ID
	o.signIn(t)
	o.visit(t, "/runs/"+o.run)
	return o
}

// join opens the run in a session of its own, as globalThis[name].
func (o *office) join(t *testing.T, name string, device cdptest.Params, flags ...string) {
	link, err := o.terminal.Try("console", flags...)
	testenv.Check(t, err)
	o.does(t, `
		const [name, device, link, run] = args;
		const other = globalThis[name] = await (await page.context().browser().newContext(device)).newPage();
		other.setDefaultTimeout(15000);
		await other.goto(link);
		await expect(other.getByRole("button", {name: "Sign out"})).toBeVisible();
		await other.goto(run)`, name, device, strings.TrimSpace(link), o.console+"/runs/"+o.run)
}

func (o *office) wantSignIns(t *testing.T, want int) {
	t.Helper()
	arrivals := o.origin.Matching(testenv.WriteTo("/session"))
	if len(arrivals) != want {
		t.Fatalf("%d sign-ins, want %d", len(arrivals), want)
	}
	if sent, err := url.ParseQuery(string(arrivals[want-1].Body)); err != nil || sent.Get("password") != doorPassword {
		t.Fatalf("the site got %v, %v", sent, err)
	}
}

func TestATakeOverIsOnePersonsOnOneDevice(t *testing.T) {
	o := newDoor(t)
	o.join(t, "viewer", cdptest.Params{}, "--viewer")
	o.join(t, "phone", cdptest.Params{"viewport": cdptest.Params{"width": 390, "height": 664}, "hasTouch": true, "isMobile": true})
	for _, step := range []struct {
		name string
		test func(*testing.T)
	}{
		{"a double click does not undo itself", o.doubleClicks},
		{"a shown password reaches nobody else", o.shownPassword},
		{"a phone taps, scrolls and types", o.byTouch},
		{"the run says that a pause ended it", o.endedByPause},
	} {
		if !t.Run(step.name, step.test) {
			return
		}
	}
}

// A single click comes just as the button changes, and a double click's second half after that, as on a quick link.
func (o *office) doubleClicks(t *testing.T) {
	o.does(t, doorTools+`
		const sent = [];
		page.on("request", (request) => request.method() === "POST" && sent.push(request.url().split("/").pop()));
		await expect(page.getByText("clock keeps running")).toBeVisible();
		await photograph("before-pause");
		for (const [name, state] of [["Pause", "Paused"], ["Take over", "Taken over"], ["Hand back", "Paused"]]) {
			await button(name).evaluate((pressed, name) => new MutationObserver((_, observer) => {
				if (pressed.textContent === name) return;
				observer.disconnect();
				pressed.click();
			}).observe(pressed, {childList: true, characterData: true, subtree: true}), name);
			await button(name).click();
			await expect(page.locator(".state")).toContainText(state, {timeout: 5000});
			await page.mouse.down({clickCount: 2});
			await page.mouse.up({clickCount: 2});
		}
		await button("Resume").click();
		await expect(page.locator(".state")).toHaveText("Running");
		expect(sent.filter((name) => name !== "input")).toEqual(["pause", "takeover", "handback", "resume"])`)
}

func (o *office) shownPassword(t *testing.T) {
	o.does(t, doorTools+`
		await shows(viewer, "red");
		await button("Take over").click();
		await expect(viewer.getByText("only they see the page")).toBeVisible();
		await shows(viewer, "none");
		await Promise.all([page.waitForResponse((reply) => reply.request().postData()?.includes("reload")), button("Reload").click()]);
		await page.locator("canvas").click(await row(page, 0));
		await page.keyboard.type(args[0]);
		await page.locator("canvas").click(await row(page, 1));
		await shows(page, "lime");
		await page.locator("canvas").click(await row(page, 3))`, doorPassword)
	q := o.terminal.Await(nil)
	if png, err := o.terminal.Try("questions", "--picture", q.ID); err == nil || strings.Contains(string(q.Raw), doorPassword) {
		t.Errorf("the question has a picture of %d bytes, and is %s", len(png), q.Raw)
	}
	o.terminal.Decline(q.ID)
	o.does(t, doorTools+`
		await viewer.reload();
		await expect(viewer.getByText("only they see the page")).toBeVisible();
		await expect(viewer.locator(".address")).toBeEmpty();
		await shows(viewer, "none");
		await page.locator("canvas").click(await row(page, 2));
		await shows(page, "blue");

		// This time the password is still shown at the hand-back.
		await button("Back").click();
		await expect(page.locator(".address")).toHaveText("https://door.test/");
		await Promise.all([page.waitForResponse((reply) => reply.request().postData()?.includes("reload")), button("Reload").click()]);
		await page.locator("canvas").click(await row(page, 0));
		await page.keyboard.type(args[0]);
		await page.locator("canvas").click(await row(page, 1));
		await shows(page, "lime");
		await viewer.locator("canvas").evaluate((canvas) => {
			const context = canvas.getContext("2d"), draw = context.drawImage;
			context.drawImage = (...image) => {
				draw.apply(context, image);
				window.sawLime ||= context.getImageData(canvas.width * 0.8, canvas.height / 2, 1, 1).data[1] > 127;
			};
		});
		await button("Hand back").click();
		await shows(viewer, "red");
		expect(await viewer.evaluate("sawLime")).toBe(false)`, doorPassword)
	o.wantSignIns(t, 1)
}

func (o *office) byTouch(t *testing.T) {
	o.agent.Navigate(t, "https://door.test/")
	o.does(t, doorTools+`
		await button("Take over").click();
		await expect(phone.getByText("in another session")).toBeVisible();
		await expect(press(viewer, "Take over here")).toHaveCount(0);
		await press(phone, "Take over here").tap();
		await shows(phone, "red");
		await shows(page, "none");
		await expect(page.getByText("You have the page")).toBeHidden();
		await photograph("elsewhere");

		const canvas = phone.locator("canvas"), glass = await phone.context().newCDPSession(phone);
		await Promise.all([phone.waitForResponse((reply) => reply.request().postData()?.includes("reload")), press(phone, "Reload").tap()]);
		await canvas.tap(await row(phone, 0));
		await expect(phone.getByLabel("Type on the page")).not.toBeFocused();
		await press(phone, "Keyboard").tap();
		// An on-screen keyboard sends no keys. It rewrites the word that it is composing, and deletes by editing.
		await glass.send("Input.imeSetComposition", {text: "lonn", selectionStart: 4, selectionEnd: 4});
		await glass.send("Input.insertText", {text: args[0] + "x"});
		await phone.evaluate(() => document.execCommand("delete"));
		await canvas.scrollIntoViewIfNeeded();
		if (process.env.SALLYPORT_TEST_SCREENSHOTS) await phone.screenshot({path: process.env.SALLYPORT_TEST_SCREENSHOTS + "/touch-390.png"});

		const box = await canvas.boundingBox(), before = await phone.evaluate(() => scrollY);
		globalThis.drag = async (...heights) => {
			for (const [i, share] of heights.entries()) {
				await glass.send("Input.dispatchTouchEvent", {type: i ? "touchMove" : "touchStart", touchPoints: [{x: box.x + box.width * 0.8, y: box.y + box.height * share}]});
			}
			await glass.send("Input.dispatchTouchEvent", {type: "touchEnd", touchPoints: []});
		};
		await drag(0.8, 0.6, 0.4);
		expect(await phone.evaluate(() => [scrollY, document.documentElement.scrollWidth])).toEqual([before, 390])`, doorPassword)
	o.origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == "/scrolled" })
	o.does(t, doorTools+`
		await press(phone, "Keyboard").tap();
		await phone.keyboard.insertText("\n");
		await shows(phone, "blue");
		await button("Take over here").click();
		await expect(page.getByText("You have the page")).toBeVisible();
		await shows(page, "blue");
		await shows(phone, "none");
		await button("Hand back").click();
		await expect(page.locator(".state")).toHaveText("Running")`)
	o.wantSignIns(t, 2)
}

func (o *office) endedByPause(t *testing.T) {
	o.does(t, `await button("Pause").click(); await expect(page.locator(".state")).toContainText("Paused")`)
	testenv.Check(t, o.client.SendRaw(fmt.Appendf(nil, `{"id":9000000,"sessionId":%q,"method":"Runtime.evaluate","params":{"expression":"1"}}`, o.agent.ID)))
	o.client.Close()
	o.does(t, `
		await expect(page.locator(".state")).toContainText("Ended");
		await expect(page.getByText("did not outlast the pause")).toBeVisible();
		await expect(page.locator("main")).toContainText("The agent gave up while the run was paused");
		await photograph("ended-by-pause")`)
}
