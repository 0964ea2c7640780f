// Ordinary Puppeteer code that downloads, opens a data: page and Shift-clicks. It prints as cases.js does.
import { readFile, rm } from "node:fs/promises";
import { basename, resolve } from "node:path";
import puppeteer from "puppeteer";

const tell = (name, result) => console.log(`case ${name}: ${JSON.stringify(result)}`);
const browser = await puppeteer.launch();
const page = await browser.newPage();
const session = await browser.target().createCDPSession();
await session.send("Browser.setDownloadBehavior", { behavior: "allow", downloadPath: resolve("downloads"), eventsEnabled: true });

for (const [name, target] of Object.entries({ link: "_self", "new tab": "_blank" })) {
  const ended = new Promise((done) => session.on("Browser.downloadProgress", (event) => event.state !== "inProgress" && done(event)));
  await page.goto(`https://app.test/?html=<a target=${target} href="/redirect?to=https://assets.test/file">File</a>`);
  await page.click("a");
  const { filePath } = await ended;
  tell(name, [basename(filePath), await readFile(filePath, "utf8")]);
  await rm(filePath);
}

await page.goto('data:text/html,<a href="https://cdn.test/?html=<p>there">hi</a>');
tell("data", await page.$eval("a", (link) => link.textContent));
await page.keyboard.down("Shift");
await page.click("a");
const opened = await (await browser.waitForTarget((target) => target.url().startsWith("https://cdn.test/"))).page();
tell("Shift-click", await (await opened.waitForSelector("p")).evaluate((p) => p.textContent));
await browser.close();
