// An ordinary Puppeteer program. The argument is its launch options, as JSON.
import puppeteer from "puppeteer";

const browser = await puppeteer.launch(JSON.parse(process.argv[2]));
const page = await browser.newPage();
await page.goto("https://docs.test/");
await page.waitForSelector("#name", { visible: true });
await page.type("#name", "Ada");
await Promise.all([page.waitForNavigation(), page.click("#next")]);
await page.screenshot({ path: "shot.png" });
await page.goto("https://evil.test/secret");
console.log(await page.$eval("body", (body) => body.innerText));
await browser.close();
