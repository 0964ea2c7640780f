// playwright-bench.js ADDRESS|LAUNCH_OPTIONS does one step for each line of input, ["step", ...arguments],
// and answers with its milliseconds and with what the page shows to have been done.
import { chromium } from "playwright";
import { serve } from "./bench-steps.js";

const way = process.argv[2];
const browser = await (way.startsWith("{") ? chromium.launch(JSON.parse(way)) : chromium.connectOverCDP(way));
let page, routed, failed;

async function timed(work, proof) {
  const start = performance.now();
  const result = await work();
  const ms = performance.now() - start;
  return { ms, proof: String(await proof(result)) };
}

const steps = {
  async open(route) {
    page = await (await browser.newContext()).newPage();
    [routed, failed] = [0, []];
    page.on("requestfailed", (request) => failed.push(request.url()));
    page.on("response", (response) => response.status() < 400 || failed.push(response.url()));
    if (route) await page.route("**/*", (request) => (routed++, request.continue()));
    return {};
  },
  async close() {
    await page.context().close();
    return {};
  },
  load: (url, check, drawn) =>
    timed(
      async () => {
        await page.goto(url);
        if (drawn) await page.waitForFunction((selector) => globalThis.document.querySelector(selector) !== null, drawn);
      },
      async () => {
        const protocol = await page.evaluate("performance.getEntriesByType('navigation')[0].nextHopProtocol");
        return `${await page.evaluate(check)} ${protocol} routed=${routed > 1} failed=${failed}`;
      },
    ),
  async script(count) {
    await page.evaluate("calls = 0");
    const call = async () => {
      for (let i = 0; i < count; i++) await page.evaluate((step) => (globalThis.calls += step), 1);
    };
    return timed(call, () => page.evaluate("calls"));
  },
  async click(count) {
    await page.evaluate("clicks = 0");
    const button = page.getByRole("button", { name: "Details" });
    const click = async () => {
      for (let i = 0; i < count; i++) await button.click();
    };
    return timed(click, () => page.evaluate("clicks"));
  },
  // An agent reads a page, thinks, and then clicks once.
  async firstClick() {
    await page.reload();
    await page.getByRole("button", { name: "Details" }).waitFor();
    await new Promise((thought) => setTimeout(thought, 800 + 17 * Math.random())); // at any point between two frames
    return steps.click(1);
  },
  async type(text) {
    const field = page.locator("input").first();
    await field.clear();
    return timed(
      () => field.pressSequentially(text),
      () => field.inputValue(),
    );
  },
  screenshot: () =>
    timed(
      () => page.screenshot({ fullPage: true }),
      (png) => png.readUInt32BE(20), // its height
    ),
};

await serve(steps);
await browser.close();
