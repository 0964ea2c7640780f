// puppeteer-calls-bench.js LAUNCH_OPTIONS is playwright-calls-bench.js for those of Puppeteer's calls that take other commands.
import { equal, ok } from "node:assert/strict";
import puppeteer from "puppeteer";
import { serveCalls, times } from "./bench-steps.js";

const site = "https://site.test";
const browser = await puppeteer.launch({ ...JSON.parse(process.argv[2]), pipe: true, waitForInitialPage: false });
const page = await browser.newPage();
const valueOf = (selector) => page.$eval(selector, (field) => field.value);

const calls = {
  goto: () => times(3, async (i) => ok((await page.goto(`${site}/?${i}`)).ok())),
  query: () => times(20, async () => ok(await page.$("textarea"))),
  async "query-all"() {
    await page.evaluate(() => document.body.append(...Array.from({ length: 300 }, () => document.createElement("hr"))));
    equal((await page.$$("hr")).length, 300);
  },
  "query-by-name": () => times(10, async () => ok(await page.$("::-p-aria(Claims)"))),
  async click() {
    await times(5, () => page.click("[type=checkbox]"));
    ok(await page.$("[type=checkbox]:checked"));
  },
  async type() {
    await page.type("textarea", "A night at the Hotel du Nord");
    equal(await valueOf("textarea"), "A night at the Hotel du Nord");
  },
  async "locator-fill"() {
    await page.locator("textarea").fill("240.00");
    equal(await valueOf("textarea"), "240.00");
  },
  async submit() {
    await Promise.all([page.waitForNavigation(), page.click("form[method=post] button")]);
    equal(page.url(), `${site}/claims`);
  },
  snapshot: () => times(5, async () => equal((await page.accessibility.snapshot()).name, "Expenses")),
};

await serveCalls(calls, () => page.goto(site));
await browser.close();
