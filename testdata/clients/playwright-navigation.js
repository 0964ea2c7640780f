// Pages with no web address, and each way to open a tab. See cases.js for the arguments.
import { click, runCases, showing, via } from "./cases.js";

const target = showing("<p>there</p>", "cdn.test");
const link = (more = "", href = target) => `<a id=go href="${href}" ${more}>There</a>`;
const button = (script) => `<button id=go onclick="${script}">There</button>`;
const shown = (page) => page.evaluate(() => [location.href.replace(/[-0-9a-f]{36}/, "ID"), document.contentType, document.documentElement.textContent]);

const goto = (address) => async (page) => [(await page.goto(address))?.status(), await shown(page)];
const fails = (address) => async (first) => (await first.context().newPage()).goto(address).catch((error) => error.message.match(/net::\w+/)[0]);
const opens = (start) => async (page) => {
  const [tab] = await Promise.all([page.context().waitForEvent("page"), start(page)]);
  await tab.waitForSelector("p");
  return [await shown(tab), await tab.evaluate(() => opener !== null), (await tab.opener()) === page];
};
const byClick = (html, options) => opens((page) => click(page, html, options));
const inFrame = (html, options) =>
  opens(async (page) => {
    await page.goto(showing(`<iframe src="${showing(html, "cdn.test")}"></iframe>`));
    await page.frameLocator("iframe").locator("#go").click(options);
  });
const makeBlob = (page) => page.evaluate(() => URL.createObjectURL(new Blob(["<p>blob</p>"], { type: "text/html" })));

await runCases({
  "data html": goto("data:text/html,hi"),
  "data in capitals": goto("DATA:text/html;base64,PHA+aGk8L3A+#part"),
  "data empty": goto("data:,"),
  "data text": goto("data:text/plain;charset=utf-8,h%C3%A9"),
  "data json": goto('data:application/json,{"a":1}'),
  "data svg": goto('data:image/svg+xml,<svg xmlns="http://www.w3.org/2000/svg"><text>hi</text></svg>'),
  "data picture": goto("data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="),
  "data broken": fails("data:text/html;base64,%"),
  async "data large"(page) {
    await page.goto(`data:text/html,<p>${"a".repeat(1 << 20)}`);
    return (await page.textContent("p")).length;
  },
  async "data that loads, types and follows a link"(page) {
    await page.goto(`data:text/html,<iframe src="${encodeURI(target)}"></iframe><form action="https://app.test/"><input name=html><button>Search</button></form>`);
    const framed = await page.frameLocator("iframe").locator("p").textContent();
    await page.fill("input", "<p>typed");
    await page.click("button");
    return [framed, await page.textContent("p")];
  },
  async "data in a frame"(page) {
    await page.goto(showing("<iframe></iframe>"));
    await page.frames()[1].goto("data:text/html,hi");
    return shown(page.frames()[1]);
  },
  "data in a new tab": opens(async (page) => {
    const session = await page.context().newCDPSession(page);
    const { targetInfo } = await session.send("Target.getTargetInfo");
    const root = await page.context().browser().newBrowserCDPSession();
    await root.send("Target.createTarget", { url: "data:text/html,<p>hi", browserContextId: targetInfo.browserContextId });
  }),
  async blob(page) {
    return goto(await makeBlob(page))(await page.context().newPage());
  },
  "blank with a fragment": goto("about:blank#x"),
  "blank with a query": goto("about:blank?x"),
  srcdoc: fails("about:srcdoc"),
  async "srcdoc frame"(page) {
    await page.setContent('<iframe srcdoc="<p>hi"></iframe>');
    return shown(page.frames()[1]);
  },
  async history(page) {
    const addresses = ["data:text/html,one", "about:blank#two", target, "data:text/html,four"];
    for (const address of addresses) await page.goto(address);
    const seen = [];
    for (const move of ["reload", "goBack", "goBack", "goBack", "goForward", "goForward", "goForward"]) {
      await page[move]();
      seen.push(await shown(page));
    }
    return seen;
  },
  "Shift-click": byClick(link(), { modifiers: ["Shift"] }),
  "Ctrl-click": byClick(link(), { modifiers: ["Control"] }),
  "Ctrl-Shift-click": byClick(link(), { modifiers: ["Control", "Shift"] }),
  "middle click": byClick(link(), { button: "middle" }),
  "Shift-click on a link for a new tab": byClick(link("target=_blank"), { modifiers: ["Shift"] }),
  "Shift-click on a form's button": byClick('<form><input name=html value="<p>there"><button id=go>Search</button></form>', { modifiers: ["Shift"] }),
  "Shift-click, redirected": byClick(link("", via("cdn.test", showing("<p>back"))), { modifiers: ["Shift"] }),
  "Shift-click in a frame": inFrame(link(), { modifiers: ["Shift"] }),
  "Shift-Enter": opens(async (page) => {
    await page.goto(showing(link()));
    await page.press("#go", "Shift+Enter");
  }),
  "new tab": byClick(link("target=_blank")),
  "new tab with an opener": byClick(link("target=_blank rel=opener")),
  "window.open": byClick(button(`window.open('${target}')`)),
  "window.open, noopener": byClick(button(`window.open('${target}', '', 'noopener')`)),
  "window.open, features": byClick(button(`window.open('${target}', 'name', 'width=400,height=300')`)),
  "window.open, written to": byClick(button("const d = window.open().document; d.write('<p>written'); d.close()")),
  "window.open, then an address": byClick(button(`const w = window.open('about:blank'); setTimeout(() => w.location = '${target}')`)),
  "window.open of a blob": byClick(button("window.open(window.URL.createObjectURL(new Blob(['<p>blob'], {type: 'text/html'})))")),
  "window.open in a frame": inFrame(button(`window.open('${target}')`)),
  "new tab in a frame": inFrame(link("target=_blank")),
  "window.open on a data page": opens(async (page) => {
    await page.goto(`data:text/html,${encodeURIComponent(button(`window.open('${target}')`))}`);
    await page.click("#go");
  }),
});
