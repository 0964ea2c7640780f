// Ordinary Playwright code with many options. The argument holds those of the launch.
import { readFile } from "node:fs/promises";
import { chromium } from "playwright";
import { env, launchOptions, locate, paste, place, report, state, zone } from "./options.js";

const browser = await chromium.launch({ ...launchOptions, env });
const permissions = ["geolocation", "clipboard-read", "clipboard-write", "notifications", "local-network-access"];

async function within(options, work) {
  const context = await browser.newContext({ geolocation: place, ...options });
  const page = await context.newPage();
  const at = async (address) => (await page.goto(`https://${address}`), page);
  await work(context, at);
  await context.close();
}

await within({ permissions }, async (context, at) => {
  await report("environment", async () => zone(await at("app.test")));
  await report("agent", async () => (await at("app.test")).evaluate(() => /\w*Chrome/.exec(navigator.userAgent)[0]));
  for (const host of ["app.test", "app.test:8443", "a.wild.test", "other.test"]) {
    await report(host, async () => [await locate(await at(host)), await paste(context.pages()[0])]);
  }
  await report("first script", async () => (await at("b.wild.test/eager")).evaluate(() => window.first));
  await report("after a redirect", async () => (await at("app.test/go?to=https://c.wild.test/eager")).evaluate(() => window.first));
  await report("frame", async () => locate((await at("d.wild.test/framed")).frames()[1]));
  await report("not granted", async () => state(await at("a.wild.test"), "microphone"));
  await context.clearPermissions();
  await report("cleared", async () => [await state(await at("a.wild.test")), await state(await at("e.wild.test"))]);
  await context.grantPermissions([], { origin: "https://f.wild.test" });
  const open = await at("g.wild.test");
  await context.grantPermissions(["geolocation"]);
  await report("granted to an open page", () => locate(open));
  await report("an origin's own comes first", async () => state(await at("f.wild.test")));
  await within({}, (_, at) => report("another context", async () => state(await at("g.wild.test"))));
});

const many = {
  httpCredentials: { username: "ada", password: "secret" },
  extraHTTPHeaders: { "X-Extra": "yes" },
  locale: "fr-CA",
  timezoneId: "America/St_Johns",
  userAgent: "Custom/1",
  viewport: { width: 500, height: 400 },
  deviceScaleFactor: 2,
  isMobile: true,
  hasTouch: true,
  colorScheme: "dark",
  reducedMotion: "reduce",
  forcedColors: "active",
  bypassCSP: true,
  ignoreHTTPSErrors: true,
  serviceWorkers: "block",
  recordHar: { path: "run.har" },
  storageState: {
    cookies: [{ name: "kept", value: "1", domain: "app.test", path: "/" }],
    origins: [{ origin: "https://app.test", localStorage: [{ name: "kept", value: "2" }] }],
  },
};
await within(many, async (context, at) => {
  await context.grantPermissions(["geolocation"], { origin: "https://app.test" });
  await context.tracing.start({ screenshots: true, snapshots: true });
  await report("headers", async () => (await at("app.test/private")).innerText("body"));
  const page = await at("app.test/strict");
  await report("one origin", () => locate(page));
  await report("zone", () => zone(page));
  await report("device", () =>
    page.evaluate(() => [
      screen.width,
      devicePixelRatio,
      navigator.maxTouchPoints,
      matchMedia("(prefers-color-scheme: dark) and (prefers-reduced-motion: reduce) and (forced-colors: active)").matches,
    ]),
  );
  await report("storage", () => page.evaluate(() => [document.cookie, localStorage.kept]));
  await report("policy bypassed", () => page.evaluate(() => window.ran));
  await report("service worker", () => page.evaluate(async () => typeof (await navigator.serviceWorker.register("/worker.js"))));
  await report("screenshot", async () => (await page.screenshot()).readUInt32BE(16));
  await report("pdf", async () => (await page.pdf()).toString("latin1", 0, 4));
  await context.tracing.stop({ path: "trace.zip" });
  await context.setOffline(true);
  await report("offline", () => at("app.test/offline"));
});
await report("har", async () => JSON.parse(await readFile("run.har")).log.entries.some((entry) => entry.response.content.text?.includes("ada")));
await report("trace", async () => (await readFile("trace.zip")).includes("trace.network"));

await within({ javaScriptEnabled: false }, async (_, at) => {
  await report("no script", async () => (await at("app.test/scripted")).innerText("body"));
});
await browser.close();
