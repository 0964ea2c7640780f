// Ordinary Playwright code for what a policy can allow. The argument picks one.
import { copyFile } from "node:fs/promises";
import { chromium } from "playwright";

const features = {
  async route(page) {
    await page.route("**/mocked", (route) => route.fulfill({ body: "from the route" }));
    await page.route("**/changed", (route) => route.continue({ headers: { "x-routed": "yes" } }));
    await page.evaluate(() => fetch("/changed"));
    return page.evaluate(async () => (await fetch("/mocked")).text());
  },
  async download(page) {
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
    await copyFile(await download.path(), `downloads/${download.suggestedFilename()}`);
    await download.saveAs("downloads/saved.csv");
  },
  async upload(page) {
    await page.setInputFiles("#file", "uploads/receipt.txt");
    await page.click("#send");
    return page.innerText("#received");
  },
  async popup(page) {
    const [popup] = await Promise.all([page.waitForEvent("popup"), page.click("#sign-in")]);
    await popup.click("#agree");
    return page.innerText("#user");
  },
  async profile(page) {
    await page.goto("https://app.test/visits");
    return page.innerText("body");
  },
};

const feature = process.argv[2];
const browser = await (feature === "profile" ? chromium.launchPersistentContext("profile") : chromium.launch());
const page = await browser.newPage();
await page.goto("https://app.test/app");
console.log(await features[feature](page));
await browser.close();
