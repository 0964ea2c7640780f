// An ordinary Playwright program that waits for a person to sign in, and prints every body that it sees.
import { once } from "node:events";
import { chromium } from "playwright";

const browser = await chromium.launch({ headless: process.argv[2] !== "headed" });
const page = await browser.newPage();
page.setDefaultTimeout(10000);
await page.route("**/*", (route) => route.continue());
page.on("request", (request) => console.log(request.url(), request.postData()));
await page.goto("https://app.test/start");
await once(process.stdin, "data");
process.stdin.destroy();

const heading = await page.innerText("h1");
console.log(`${page.url()}: ${heading}`);
console.log(`frame: ${await page.frameLocator("iframe").locator("h1").innerText()}`);
await page.click("text=Orders");
await page.waitForURL("**/orders");
console.log(`then: ${await page.innerText("h1")}`);
await browser.close();
