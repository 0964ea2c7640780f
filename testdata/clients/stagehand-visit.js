// An ordinary Stagehand 3 program on its local browser. Its locators need no model.
import { writeFile } from "node:fs/promises";
import { Stagehand } from "@browserbasehq/stagehand";

const stagehand = new Stagehand({ env: "LOCAL", verbose: 0, disablePino: true });
await stagehand.init();
const page = stagehand.context.pages()[0];
await page.goto("https://docs.test/");
await page.waitForSelector("#name", { state: "visible" });
await page.locator("#name").fill("Ada");
await page.locator("#next").click();
while (!page.url().includes("/next")) await page.waitForTimeout(20);
await page.waitForSelector("#greeting");
await writeFile("shot.png", await page.screenshot());
await page.goto("https://evil.test/secret");
console.log(await page.locator("body").innerText());
await stagehand.close();
