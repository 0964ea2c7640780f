// Times locator.click() in two browsers by turns, and prints each round's milliseconds per click.
import { chromium } from "playwright";

const [url, rounds, clicks, ...addresses] = process.argv.slice(2);
const sides = [];
for (const address of addresses) {
  const browser = await chromium.connectOverCDP(address);
  const page = await (await browser.newContext()).newPage();
  await page.goto(url);
  sides.push({ browser, page, button: page.getByRole("button", { name: "Details" }), times: [] });
}
for (let round = 0; round < Number(rounds); round++) {
  for (const { button, times } of round % 2 ? sides.toReversed() : sides) {
    const start = performance.now();
    for (let i = 0; i < Number(clicks); i++) await button.click();
    times.push((performance.now() - start) / Number(clicks));
  }
}
const results = [];
for (const { browser, page, times } of sides) {
  results.push({ times, clicks: await page.evaluate("clicks") });
  await browser.close();
}
console.log(JSON.stringify(results));
