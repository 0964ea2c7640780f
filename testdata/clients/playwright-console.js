// The person at the console: playwright-console.js BROWSER
// Each line of stdin is the body of an async function, as a JSON string. Each gets one line: {value} or {error}.
import { createInterface } from "node:readline";
import { chromium, expect } from "playwright/test";

const patience = 15_000;
const browser = await chromium.launch({ executablePath: process.argv[2] });
const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, hasTouch: true, permissions: ["clipboard-read", "clipboard-write"] });
context.setDefaultTimeout(patience);
const page = await context.newPage();

// Any of these fails the step in which it happens.
const faults = [];
page.on("pageerror", (error) => faults.push(error.stack));
page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
page.on("console", (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && faults.push(line.text()));

const tools = {
  page,
  expect: expect.configure({ timeout: patience }),
  card: page.locator(".card:not(.closed)"),
  closed: page.locator(".card.closed").last(),
  button: (name) => page.getByRole("button", { name, exact: true }),
  async tabTo(target) {
    for (let presses = 0; presses < 40; presses++) {
      await page.keyboard.press("Tab");
      if (await target.evaluate((element) => element === document.activeElement)) return;
    }
    throw new Error(`Tab never reaches ${target}`);
  },
  async fitsPhone() {
    const before = page.viewportSize();
    await page.setViewportSize({ width: 390, height: 664 });
    const excess = await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
    expect(excess, "pixels of sideways scroll").toBeLessThanOrEqual(0);
    await page.setViewportSize(before);
  },
  // For looking at: the page in light and dark, and on a phone.
  async photograph(name) {
    const folder = process.env.SALLYPORT_TEST_SCREENSHOTS;
    if (!folder) return;
    const before = page.viewportSize();
    for (const [colorScheme, width] of [["dark", 390], ["dark", before.width], ["light", before.width]]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ ...before, width });
      await page.screenshot({ path: `${folder}/${name}-${colorScheme}-${width}.png`, fullPage: true, caret: "initial" });
    }
  },
};

const AsyncFunction = (async () => {}).constructor;
for await (const line of createInterface({ input: process.stdin })) {
  try {
    const value = await new AsyncFunction(...Object.keys(tools), JSON.parse(line))(...Object.values(tools));
    expect(faults.splice(0)).toEqual([]);
    console.log(JSON.stringify({ value }));
  } catch (error) {
    const shown = await page.locator("body").innerText().catch(String);
    console.log(JSON.stringify({ error: `${error.message}\n${faults.splice(0).join("\n")}\nThe page shows:\n${shown.slice(0, 2000)}` }));
  }
}
await browser.close();
