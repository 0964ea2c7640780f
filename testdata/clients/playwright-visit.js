// An ordinary Playwright program. The argument picks how it gets its browser.
import { chromium } from "playwright";

const starts = {
  launch: () => chromium.launch(),
  headed: () => chromium.launch({ headless: false }),
  persistent: () => chromium.launchPersistentContext("profile"),
  channel: () => chromium.launch({ channel: "chrome" }),
  connect: () => chromium.connectOverCDP(process.env.SALLYPORT_CDP_URL),
};

const browser = await starts[process.argv[2]]();
const page = await browser.newPage();
await page.goto("https://docs.test/");
await page.fill("#name", "Ada");
await page.click("#next");
await page.waitForSelector("#greeting");
await page.screenshot({ path: "shot.png" });
await page.goto("https://evil.test/secret");
console.log(await page.innerText("body"));
await browser.close();
