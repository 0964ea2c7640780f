// The person at the console: playwright-console.js BROWSER [FLAG...]
// Each line of stdin is the body of an async function, as a JSON string. Each gets one line: {value} or {error}.
import { createInterface } from "node:readline";
import axe from "axe-core";
import { chromium, expect } from "playwright/test";

const patience = 15_000;
const browser = await chromium.launch({ executablePath: process.argv[2], args: process.argv.slice(3) });
// Any of these, in any tab, fails the step in which it happens.
const faults = [];

// A page with cookies and storage of its own.
async function newProfile() {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, hasTouch: true, permissions: ["clipboard-read", "clipboard-write"] });
  context.setDefaultTimeout(patience);
  context.on("weberror", (failure) => faults.push(failure.error().stack));
  context.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  context.on("console", (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && faults.push(line.text()));
  return context.newPage();
}
const page = await newProfile();

const tools = {
  page,
  newProfile,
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
  // Fails on what axe-core finds against WCAG 2.2 AA and its best practices, in light and dark, at a desk and on a phone.
  async accessible() {
    const before = page.viewportSize();
    if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
    const found = [];
    for (const [colorScheme, width] of [["dark", 390], ["light", 390], ["dark", 1280], ["light", 1280]]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ ...before, width });
      // Only colours differ in the dark. Preloading would fetch the style sheets again.
      const rules = colorScheme === "dark" ? { runOnly: ["color-contrast", "link-in-text-block"] } : { rules: { "target-size": { enabled: true } } };
      const violations = await page.evaluate(async (options) => {
        for (const animation of document.getAnimations()) if (animation instanceof CSSTransition) animation.finish();
        return (await window.axe.run(options)).violations;
      }, { ...rules, preload: false, resultTypes: ["violations"] });
      for (const { id, nodes } of violations) {
        for (const { target, failureSummary } of nodes) found.push(`${colorScheme} ${width} px, ${id} at ${target}: ${failureSummary.replace(/\s+/g, " ")}`);
      }
    }
    await page.setViewportSize(before);
    if (found.length > 0) throw new Error(`axe-core finds:\n${found.join("\n")}`);
  },
  // For looking at: the page in light and dark, and on a phone.
  async photograph(name) {
    const folder = process.env.SALLYPORT_TEST_SCREENSHOTS;
    if (!folder) return;
    const before = page.viewportSize();
    for (const [colorScheme, width] of [["dark", 390], ["dark", before.width], ["light", before.width]]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ ...before, width });
      await page.waitForTimeout(1500); // A button that has moved is greyed for a moment.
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
