// An ordinary Playwright program: playwright-order.js [ADDRESS] STEP...
// It takes each step on the shop's page, and prints how that ended.
import { once } from "node:events";
import { chromium } from "playwright";

const args = process.argv.slice(2);
const browser = await (args[0].includes("://") ? chromium.connectOverCDP(args.shift()) : chromium.launch());
const page = await browser.newPage();
await page.goto("https://shop.test/");

const steps = {
  click: () => page.click("#pay"),
  send: () => page.click("#send"),
  details: () => page.click("#details"),
  enter: () => page.press("#item", "Enter"),
  handle: async () => (await page.waitForSelector("#pay")).click(),
  async mouse() {
    const { x, y } = await (await page.waitForSelector("#pay")).boundingBox();
    await page.mouse.click(x + 5, y + 5);
  },
  script: () => page.$eval("#pay", (button) => button.click()),
  async submit() {
    await Promise.all([page.waitForURL("**/order"), page.$eval("form", (form) => form.submit())]);
    console.log(await page.innerText("body"));
  },
  confirm: () => Promise.all([page.waitForEvent("dialog").then((dialog) => dialog.accept()), page.click("#more")]),
  fill: () => page.fill("#item", "tea"),
  thanks: () => page.waitForSelector("#thanks"),
  missing: () => page.click("#missing", { timeout: 500 }),
  hurry: () => page.setDefaultTimeout(3000),
  pause: () => once(process.stdin, "data"),
};
for (const step of args) {
  try {
    await steps[step]();
    console.log(`${step}: done`);
  } catch (error) {
    console.log(`${step}: ${error.message.split("\n")[0]}`);
  }
}
process.stdin.destroy();
await browser.close();
