// Runs named cases in Playwright, and prints what each returned: PROGRAM HOW [PATTERN]
// HOW is "launch", "connect" for $SALLYPORT_CDP_URL, or launch options as JSON.
import { chromium } from "playwright";

export async function runCases(cases) {
  const [how, pattern = ""] = process.argv.slice(2);
  const browser = await (how === "connect"
    ? chromium.connectOverCDP(process.env.SALLYPORT_CDP_URL)
    : chromium.launch(how === "launch" ? {} : JSON.parse(how)));
  const context = how === "connect" ? browser.contexts()[0] : await browser.newContext();
  const patience = 20_000;
  context.setDefaultTimeout(patience);
  const first = await context.newPage();
  for (const [name, run] of Object.entries(cases)) {
    if (!name.match(pattern)) continue;
    const stuck = setTimeout(() => {
      throw new Error(`${name} hangs`);
    }, 2 * patience);
    await first.goto("https://app.test/");
    const result = await run(first).catch((error) => `failed: ${error.message.split("\n")[0]}`);
    console.log(`case ${name}: ${JSON.stringify(result)}`);
    await Promise.all(context.pages().map((page) => page !== first && page.close()));
    clearTimeout(stuck);
  }
  await browser.close();
}

export const showing = (html, host = "app.test") => `https://${host}/?html=${encodeURIComponent(html)}`;
export const via = (...hops) => hops.reduceRight((to, host) => `https://${host}/redirect?to=${encodeURIComponent(to)}`);

export async function click(page, html, options) {
  await page.goto(showing(html));
  await page.click("#go", options);
}
