// An ordinary Puppeteer program that waits for a person to sign in, and prints every body that it sees.
import { once } from "node:events";
import puppeteer from "puppeteer";

const browser = await puppeteer.launch();
const page = await browser.newPage();
page.setDefaultTimeout(10000);
await page.setRequestInterception(true);
page.on("request", (request) => {
  console.log(request.url(), request.postData());
  void request.continue();
});
await page.exposeFunction("shout", (text) => text.toUpperCase());
await page.evaluateOnNewDocument("word = 'orders'");
await page.goto("https://app.test/start");
await once(process.stdin, "data");
process.stdin.destroy();

const headingOf = async (frame) => (await frame.waitForSelector("h1")).evaluate((h1) => h1.textContent);
const heading = await headingOf(page);
console.log(`${page.url()}: ${heading}`);
console.log(`frame: ${await headingOf(await page.waitForFrame((frame) => frame.url().endsWith("/widget")))}`);
if ((await page.evaluate("shout(word)")) !== "ORDERS") throw new Error("the script or the binding is gone");
await Promise.all([page.waitForNavigation(), page.click("a")]);
console.log(`then: ${await headingOf(page)}`);
await browser.close();
