// An ordinary program that connects by itself and types slowly: type-through-pause.js playwright|puppeteer CDP_URL TEXT
import { chromium } from "playwright";
import puppeteer from "puppeteer";

const [client, address, text] = process.argv.slice(2);
const browser = await (client === "playwright" ? chromium.connectOverCDP(address) : puppeteer.connect({ browserWSEndpoint: address }));
const page = await browser.newPage();
await page.goto("https://shop.test/");
await page.focus("#item");
// It repeats the text until a line comes in, so that no pause is too late. A lost key shifts the last round.
let told = false;
process.stdin.once("data", () => {
  told = true;
  process.stdin.destroy();
});
let rounds = 0;
for (; !told; rounds++) await page.keyboard.type(text, { delay: 50 });
console.log(`typed: ${(await page.evaluate("item.value")).slice((rounds - 1) * text.length)}`);
await browser.close();
