// playwright-calls-bench.js LAUNCH_OPTIONS is as playwright-bench.js, with a step that times one of Playwright's everyday calls.
import { equal, ok } from "node:assert/strict";
import { statSync } from "node:fs";
import { chromium } from "playwright";
import { serveCalls, times } from "./bench-steps.js";

const site = "https://site.test";
const browser = await chromium.launch(JSON.parse(process.argv[2]));
const context = await browser.newContext();
const page = await context.newPage();
const large = "a night at the hotel, ".repeat(100_000);

const calls = {
  async "new-context"() {
    const other = await browser.newContext();
    ok((await (await other.newPage()).goto(site)).ok());
    await other.close();
  },
  async "new-page"() {
    const other = await context.newPage();
    ok((await other.goto(site)).ok());
    await other.close();
  },
  goto: () => times(3, async (i) => ok((await page.goto(`${site}/?${i}`)).ok())),
  "goto-long": async () => ok((await page.goto(`${site}/long`)).ok()),
  async "goto-frames"() {
    await page.goto(`${site}/frames`);
    equal(page.frames().length, 31);
  },
  async "link-and-back"() {
    await page.getByRole("link", { name: "Claims" }).click();
    await page.waitForURL("**/?claims");
    await page.goBack();
  },
  async search() {
    await page.getByRole("searchbox").fill("hotel");
    await page.keyboard.press("Enter");
    await page.waitForURL("**/?q=hotel");
  },
  async submit() {
    await page.getByRole("button", { name: "Submit" }).click();
    await page.waitForURL("**/claims");
  },
  async save() {
    await page.getByRole("button", { name: "Save" }).click();
    await page.getByText("Saved").waitFor();
  },
  async fill() {
    await times(10, (i) => page.locator("[name=amount]").nth(i).fill("240.00"));
    equal(await page.locator("[name=amount]").last().inputValue(), "240.00");
  },
  async erase() {
    await page.getByRole("searchbox").fill("a".repeat(31));
    await times(30, () => page.keyboard.press("Backspace"));
    equal(await page.getByRole("searchbox").inputValue(), "a");
  },
  async lines() {
    await page.locator("textarea").pressSequentially("a\n".repeat(20));
    equal(await page.locator("textarea").inputValue(), "a\n".repeat(20));
  },
  check: () => times(4, (i) => page.getByRole("checkbox").setChecked(i % 2 === 0)),
  select: () => times(6, async (i) => equal((await page.locator("select").selectOption({ index: i % 2 })).length, 1)),
  async drag() {
    await page.mouse.move(400, 500);
    await page.mouse.down();
    await page.mouse.move(600, 400, { steps: 5 });
    await page.mouse.up();
  },
  async dialog() {
    page.once("dialog", (dialog) => dialog.accept());
    equal(await page.evaluate(() => confirm("Show more?")), true);
  },
  async popup() {
    const [popup] = await Promise.all([page.waitForEvent("popup"), page.getByRole("link", { name: "Help" }).click()]);
    await popup.getByRole("searchbox").waitFor();
    await popup.close();
  },
  async download() {
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "Receipt" }).click()]);
    equal(statSync(await download.path()).size, 4 << 20);
    await download.delete();
  },
  async fetches() {
    const read = (i) => `fetch("/file?${i}" + Math.random(), { headers: { range: "bytes=0-999" } }).then((r) => r.text())`;
    equal(await page.evaluate(`Promise.all([${Array.from({ length: 50 }, (_, i) => read(i))}]).then((all) => all.join("").length)`), 50_000);
  },
  async route() {
    await page.route("**/mock", (route) => route.fulfill({ body: "mocked" }));
    await times(10, async () => equal(await page.evaluate(() => fetch("/mock").then((r) => r.text())), "mocked"));
    await page.unrouteAll();
  },
  async worker() {
    const start = () => new Promise((heard) => (new Worker(URL.createObjectURL(new Blob(["postMessage(1); close()"]))).onmessage = (e) => heard(e.data)));
    await times(3, async () => equal(await page.evaluate(start), 1));
  },
  async console() {
    const last = page.waitForEvent("console", (message) => message.text() === "499");
    await page.evaluate(() => Array.from({ length: 500 }, (_, i) => console.log(i)).length);
    await last;
  },
  "large-argument": async () => equal(await page.evaluate((text) => text.length, large), large.length),
  "large-result": async () => equal((await page.evaluate((length) => "a".repeat(length), large.length)).length, large.length),
  snapshot: () => times(5, async () => ok((await page.locator("body").ariaSnapshot()).includes("Claims"))),
  cookies: () => times(10, async () => equal((await context.cookies()).length, 2)),
  "storage-state": async () => equal((await context.storageState()).cookies.length, 2),
};

await serveCalls(calls, () => page.goto(site));
await browser.close();
