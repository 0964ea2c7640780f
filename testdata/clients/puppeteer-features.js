// Ordinary Puppeteer code for what a policy can allow. The argument picks one.
import { copyFile } from "node:fs/promises";
import { resolve } from "node:path";
import puppeteer from "puppeteer";

const text = (page, selector) =>
  page
    .locator(selector)
    .map((element) => element.innerText)
    .wait();

const features = {
  async route(page) {
    await page.setRequestInterception(true);
    page.on("request", (request) =>
      request.url().endsWith("/mocked")
        ? request.respond({ body: "from the route" })
        : request.continue({ headers: { ...request.headers(), "x-routed": "yes" } }),
    );
    await page.evaluate(() => fetch("/changed").then(() => {}));
    return page.evaluate(async () => (await fetch("/mocked")).text());
  },
  async download(page) {
    const session = await page.browser().target().createCDPSession();
    await session.send("Browser.setDownloadBehavior", {
      behavior: "allow",
      downloadPath: resolve("downloads"),
      eventsEnabled: true,
    });
    const ended = new Promise((done) =>
      session.on("Browser.downloadProgress", (event) => event.state !== "inProgress" && done(event)),
    );
    await page.click("#download");
    await copyFile((await ended).filePath, "downloads/saved.csv");
  },
  async upload(page) {
    await (await page.$("#file")).uploadFile("uploads/receipt.txt");
    await Promise.all([page.waitForNavigation(), page.click("#send")]);
    return text(page, "#received");
  },
  async popup(page) {
    const [popup] = await Promise.all([new Promise((done) => page.once("popup", done)), page.click("#sign-in")]);
    await popup.locator("#agree").click();
    await page.bringToFront();
    return text(page, "#user");
  },
  async profile(page) {
    await page.goto("https://app.test/visits");
    return text(page, "body");
  },
};

const feature = process.argv[2];
const browser = await puppeteer.launch(feature === "profile" ? { userDataDir: "profile" } : {});
const page = await browser.newPage();
await page.goto("https://app.test/app");
console.log(await features[feature](page));
await browser.close();
