// An ordinary program that connects by itself and types slowly: type-through-pause.js playwright|puppeteer CDP_URL TEXT
import { chromium } from "playwright";
import puppeteer from "puppeteer";

const [client, address, text] = process.argv.slice(2);
const browser = await (client === "playwright" ? chromium.connectOverCDP(address) : puppeteer.connect({ browserWSEndpoint: address }));
const page = await browser.newPage();
await page.goto("https://shop.test/");
await page.focus("#item");
await page.keyboard.type(text, { delay: 50 });
console.log(`typed: ${await page.evaluate("item.value")}`);
await browser.close();
