// An ordinary Playwright program that saves its login state and writes cookies back.
import { chromium } from "playwright";

const browser = await chromium.connectOverCDP(process.env.SALLYPORT_CDP_URL);
const context = await browser.newContext();
const page = await context.newPage();
await page.goto("https://app.test/enter");
const state = await context.storageState();
console.log(JSON.stringify({ state, document: await page.evaluate("document.cookie") }));

await page.route("**/routed", async (route) => route.continue({ headers: await route.request().allHeaders() }));
await page.goto("https://app.test/routed");
await context.clearCookies({ name: "theme" });
await page.goto("https://app.test/filtered");
await context.clearCookies({ name: "sid" });
await page.goto("https://app.test/cleared");
await context.addCookies(state.cookies.filter((cookie) => cookie.name));
await page.goto("https://app.test/restored");
await browser.close();
