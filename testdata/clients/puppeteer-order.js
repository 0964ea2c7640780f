// An ordinary Puppeteer program: puppeteer-order.js LAUNCH_OPTIONS STEP...
// It takes each step on the shop's page, and prints how that ended.
import puppeteer from "puppeteer";

const [options, ...args] = process.argv.slice(2);
const browser = await puppeteer.launch(JSON.parse(options));
const page = await browser.newPage();
await page.goto("https://shop.test/");

const accepted = () => new Promise((resolve) => page.once("dialog", (dialog) => resolve(dialog.accept())));
const steps = {
  click: () => page.click("#pay"),
  navigate: () => Promise.all([page.waitForNavigation(), page.click("#pay")]),
  locator: () => page.locator("#pay").setTimeout(1000).click(),
  script: () => page.$eval("#pay", (button) => button.click()),
  confirm: () => Promise.all([accepted(), page.click("#more")]),
  thanks: () => page.waitForSelector("#thanks"),
  missing: () => page.waitForSelector("#missing", { timeout: 500 }),
};
for (const step of args) {
  try {
    await steps[step]();
    console.log(`${step}: done`);
  } catch (error) {
    console.log(`${step}: ${error.message.split("\n")[0]}`);
  }
}
await browser.close();
