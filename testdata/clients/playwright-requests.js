// Sends requests from Playwright's own process, and prints what became of each.
import { chromium } from "playwright";

const browser = await chromium.launch();
const page = await browser.newPage();
await page.goto("https://shop.test/enter");
console.log("read", (await page.request.get("https://shop.test/read")).status());
console.log("renewed", (await page.request.get("https://shop.test/renew")).headers()["set-cookie"]);
await page.goto("https://shop.test/after");
console.log("undeclared", await page.request.post("https://evil.test/post").then(() => "sent", () => "failed"));
console.log("post", (await page.request.post("https://shop.test/post", { form: { item: "7" } })).status());
await page.route("**/routed", async (route) => {
  const response = await route.fetch();
  console.log("routed", response.status());
  await route.fulfill({ response });
});
await Promise.allSettled([page.waitForResponse("**/routed"), page.getByRole("button").click()]);
await browser.close();
