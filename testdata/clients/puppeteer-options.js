// Ordinary Puppeteer code with many options. The argument holds those of the launch.
import puppeteer from "puppeteer";
import { env, launchOptions, locate, paste, place, report, state, zone } from "./options.js";

const browser = await puppeteer.launch({ ...launchOptions, env, acceptInsecureCerts: true, defaultViewport: { width: 500, height: 400 } });
const context = browser.defaultBrowserContext();
const page = await context.newPage();
const at = async (address) => (await page.goto(`https://${address}`), page);
const everywhere = (state) => context.setPermission("*", { permission: { name: "geolocation" }, state });
await page.setGeolocation(place);

await report("environment", async () => zone(await at("app.test")));
await report("agent", () => page.evaluate(() => /\w*Chrome/.exec(navigator.userAgent)[0]));
await report("unasked", () => locate(page));
await context.overridePermissions("https://app.test:8443", ["geolocation", "clipboard-read", "clipboard-sanitized-write", "camera"]);
await report("one origin", async () => [await locate(await at("app.test:8443")), await paste(page)]);
await report("camera", () => page.evaluate(async () => (await navigator.mediaDevices.getUserMedia({ video: true })).getTracks().length));
await everywhere("granted");
for (const host of ["a.wild.test", "other.test"]) await report(host, async () => locate(await at(host)));
await everywhere("denied");
await report("denied again", async () => [await state(await at("a.wild.test")), await state(await at("app.test:8443"))]);
await report("no such permission", () => context.setPermission("*", { permission: { name: "telepathy" }, state: "granted" }));
await context.clearPermissionOverrides();
await report("cleared", async () => state(await at("a.wild.test")));

await page.authenticate({ username: "ada", password: "secret" });
await page.setExtraHTTPHeaders({ "X-Extra": "yes" });
await page.setUserAgent({ userAgent: "Custom/1" });
await report("headers", async () => (await at("app.test/private")).evaluate(() => document.body.innerText));
await page.setBypassCSP(true);
await report("policy bypassed", async () => (await at("app.test/strict")).evaluate(() => window.ran));
await report("screenshot", async () => Buffer.from(await page.screenshot()).readUInt32BE(16));
await page.setOfflineMode(true);
await report("offline", () => at("app.test/offline"));
await browser.close();
