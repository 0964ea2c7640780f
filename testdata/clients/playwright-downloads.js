// Each way in which Chromium downloads. See cases.js for the arguments.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { click, runCases, showing, via } from "./cases.js";

const file = "https://app.test/file";
const toCDN = via("app.test", "https://cdn.test/file");
const toAssets = via("app.test", "https://assets.test/file");
const link = (href, more = "") => `<a id=go href="${href}" ${more}>File</a>`;
const button = (script) => `<button id=go onclick="${script}">File</button>`;
const save = (href) => `Object.assign(document.createElement('a'), {href: ${href}, download: 'made.txt'}).click()`;
const blob = "window.URL.createObjectURL(new Blob(['made']))";
const form = (action, more = "") => `<form method=post action="${action}" ${more}><input name=a value=b><button id=go>File</button></form>`;
const open = (page, address) => page.goto(address).catch((error) => error.message.includes("Download is starting") || Promise.reject(error));

async function describe(download) {
  const failure = await download.failure();
  if (failure) return failure;
  const content = await readFile(await download.path());
  return [download.suggestedFilename().replace(/^[-0-9a-f]{36}/, "ID"), content.length > 99 ? createHash("sha256").update(content).digest("hex") : String(content)];
}

async function begun(page, start) {
  const inPopup = page.waitForEvent("popup").then((popup) => popup.waitForEvent("download"));
  const [download] = await Promise.all([Promise.any([page.waitForEvent("download"), inPopup]), start(page)]);
  return download;
}
const by = (start) => async (page) => describe(await begun(page, start));
const byClick = (html, options) => by((page) => click(page, html, options));
const inFrame = (frame) =>
  by(async (page) => {
    await page.goto(showing(frame));
    await page.frameLocator("iframe").locator("#go").click();
  });

// Playwright tells of no download in a tab that has no opener, so the browser's own events are asked.
const byBrowser = (html, options) => async (first) => {
  const browser = first.context().browser();
  const page = await browser.newPage();
  const { targetInfo } = await (await page.context().newCDPSession(page)).send("Target.getTargetInfo");
  const session = await browser.newBrowserCDPSession();
  const wish = { behavior: "allow", downloadPath: resolve("tabs"), eventsEnabled: true, browserContextId: targetInfo.browserContextId };
  await session.send("Browser.setDownloadBehavior", wish);
  const ended = new Promise((done) => session.on("Browser.downloadProgress", (event) => event.state !== "inProgress" && done(event)));
  await click(page, html, options);
  const { state, filePath } = await ended;
  const result = state === "completed" ? await readFile(filePath, "utf8") : state;
  await page.close();
  return result;
};

await runCases({
  link: byClick(link(file)),
  "unknown type": byClick(link("/typed/a.bin?type=application/x-unknown")),
  "download attribute": byClick(link("/typed/a.txt?type=text/plain", "download=named.txt")),
  "download attribute, other origin": byClick(link("https://listed.test/file", "download=named.txt")),
  "download attribute, redirected": byClick(link(toCDN, "download")),
  "download attribute, redirected to assets": byClick(link(toAssets, "download")),
  "redirect to a read host": byClick(link(toCDN)),
  "redirect to an assets host": byClick(link(toAssets)),
  "redirect to an unknown type": byClick(link(via("app.test", "https://assets.test/typed/a.zip?type=application/zip"))),
  "redirect to an inline name": byClick(link(via("app.test", "https://assets.test/typed/a?type=application/zip&disposition=inline%3Bfilename=b.zip"))),
  "redirect to an odd address": byClick(link(via("app.test", `https://ASSETS.test:443/x/../file/é 1|^?name="a b"&c='ü'%zz#part`))),
  "three redirects": byClick(link(via("cdn.test", "app.test", "assets.test", "https://cdn.test/file?3"))),
  "listed assets host": byClick(link("https://listed.test/file")),
  goto: by((page) => open(page, file)),
  "goto, redirected": by((page) => open(page, toAssets)),
  "goto data": by((page) => open(page, "data:application/octet-stream,made")),
  form: byClick(form(file)),
  "form, redirected": byClick(form(toAssets)),
  "form in a new tab": byClick(form(toCDN, "target=_blank")),
  "new tab": byClick(link(file, "target=_blank")),
  "new tab, redirected": byClick(link(toAssets, "target=_blank")),
  "new tab, text that is not shown": byClick(link("/typed/a.csv?type=text/csv", "target=_blank")),
  "new tab, picture that is not shown": byClick(link("/typed/a.tiff?type=image/tiff", "target=_blank")),
  "new tab, slow answer": byClick(link("/file?wait=1500ms", "target=_blank")),
  "new tab, pdf": byClick(link("/typed/a.pdf?type=application/pdf", "target=_blank")),
  "window.open": byClick(button(`window.open('${toCDN}')`)),
  "window.open, noopener": byClick(button(`window.open('${toCDN}', '', 'noopener')`)),
  "window.open, then an address": byClick(button(`window.open().location = '${file}'`)),
  "window.open of a blob": byClick(button("window.open(window.URL.createObjectURL(new Blob(['made'], {type: 'application/zip'})))")),
  frame: by((page) => page.goto(showing(`<iframe src="${toAssets}"></iframe>`), { waitUntil: "commit" })),
  "link in a frame of another site": inFrame(`<iframe src="${showing(link(file), "cdn.test")}"></iframe>`),
  "new tab from a frame of another site": inFrame(`<iframe src="${showing(link(file, "target=_blank"), "cdn.test")}"></iframe>`),
  blob: byClick(button(save(blob))),
  data: byClick(link("data:text/plain,made", "download=made.txt")),
  "data in a srcdoc frame": inFrame(`<iframe srcdoc="<a id=go download=made.txt href=data:,made>File</a>"></iframe>`),
  "blob in a sandboxed frame": inFrame(`<iframe sandbox="allow-scripts allow-downloads" src="${showing(button(save(blob)))}"></iframe>`),
  "blob of a data page": by(async (page) => {
    await page.goto(`data:text/html,${button(save(blob))}`);
    await page.click("#go");
  }),
  "data of a blank page": by(async (page) => {
    await page.goto("about:blank");
    await page.setContent(link("data:,made", "download=made.txt"));
    await page.click("#go");
  }),
  "Alt-click": byClick(link("/typed/a.txt?type=text/plain"), { modifiers: ["Alt"] }),
  "Alt-click, redirected": byClick(link(toAssets), { modifiers: ["Alt"] }),
  "Ctrl-click": byBrowser(link(toAssets), { modifiers: ["Control"] }),
  "Shift-click": byBrowser(link(file), { modifiers: ["Shift"] }),
  "middle click": byBrowser(link(file), { button: "middle" }),
  "meta refresh": by((page) => page.goto(showing(`<meta http-equiv=refresh content="0;url=${toAssets}">`))),
  pdf: byClick(link("/typed/a.pdf?type=application/pdf")),
  large: byClick(link(via("app.test", "https://assets.test/large"))),
  async "saveAs and a stream"(page) {
    const download = await begun(page, () => click(page, link(toAssets)));
    await download.saveAs("saved/copy.txt");
    const result = [download.url(), await readFile("saved/copy.txt", "utf8"), String(await buffer(await download.createReadStream()))];
    await download.delete();
    return result;
  },
  async "several at once"(page) {
    const all = [];
    const frames = [1, 2, 3, 4].map((n) => `<iframe src="${via("app.test", `https://assets.test/file?${n}`)}"></iframe>`);
    await Promise.all([page.waitForEvent("download", (one) => all.push(one) === frames.length), page.goto(showing(frames.join("")))]);
    return Promise.all(all.map(describe));
  },
  async "slow, and its page closes"(page) {
    const other = await page.context().newPage();
    const download = await begun(other, () => click(other, link("/slow", "target=_blank")));
    await other.close();
    await page.evaluate(() => fetch("/finish").then(() => {}));
    return download.createReadStream().then(buffer).then((content) => content.length);
  },
  async cancel(page) {
    const download = await begun(page, () => click(page, link("/slow")));
    await download.cancel();
    return download.failure();
  },
});
