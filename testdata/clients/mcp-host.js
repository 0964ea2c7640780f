// A small MCP host: mcp-host.js TOUR COMMAND...
// It starts COMMAND as a stdio server and calls its tools as a model would.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createInterface } from "node:readline";

const [tour, command, ...args] = process.argv.slice(2);

// Hosts built on the MCP SDKs pass on only these, plus what their settings name.
const inherited = ["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];
const env = {
  ...Object.fromEntries(inherited.map((name) => [name, process.env[name]])),
  CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS: "1",
  CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: "1",
};

const server = spawn(command, args, { env, stdio: ["pipe", "pipe", "inherit"] });
const exited = once(server, "exit");
const lines = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
const send = (message) => server.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
let lastId = 0;

async function request(method, params) {
  const id = ++lastId;
  send({ id, method, params });
  for (;;) {
    const { value, done } = await lines.next();
    if (done) throw new Error(`the server left during ${method}`);
    const message = JSON.parse(value);
    if (message.method || message.id !== id) continue;
    if (message.error || message.result.isError) throw new Error(`${JSON.stringify(params)}: ${value}`);
    return message.result;
  }
}

async function call(name, toolArguments = {}) {
  const { content } = await request("tools/call", { name, arguments: toolArguments });
  const image = content.find((part) => part.type === "image");
  if (image) await writeFile("shot.png", image.data, "base64");
  return content.map((part) => part.text ?? "").join("\n");
}

function find(pattern, text) {
  const match = text.match(pattern);
  if (!match) throw new Error(`no ${pattern} in: ${text}`);
  return match[1];
}

// Prints what the model would be told of a call, which may fail.
async function report(label, name, toolArguments) {
  const text = await call(name, toolArguments).catch((error) => error.message);
  console.log(`${label}: ${text.replaceAll("\n", " ")}`);
}

const tours = {
  // An order is tried by its button, through a confirm(), and by its button on a fresh page.
  async "playwright-order"() {
    await call("browser_navigate", { url: "https://shop.test/" });
    await report("first", "browser_click", { target: "#pay" });
    await call("browser_click", { target: "#more" });
    await report("confirm", "browser_handle_dialog", { accept: true });
    await call("browser_navigate", { url: "https://shop.test/" });
    await report("second", "browser_click", { target: "#pay" });
    return call("browser_wait_for", { text: "Thank you" });
  },
  // This server dismisses a confirm() by itself.
  async "devtools-order"() {
    const pages = await call("new_page", { url: "https://shop.test/" });
    const pageId = Number(find(/^(\d+): .*shop\.test/m, pages));
    const pay = async (label) => {
      const outline = await call("take_snapshot", { pageId });
      await report(label, "click", { pageId, uid: find(/uid=(\S+) button "Pay/, outline) });
    };
    await pay("first");
    await call("handle_dialog", { pageId, action: "accept" });
    await call("navigate_page", { pageId, url: "https://shop.test/" });
    await pay("second");
    return call("wait_for", { pageId, text: ["Thank you"] });
  },
  async playwright() {
    await call("browser_navigate", { url: "https://docs.test/" });
    await call("browser_wait_for", { text: "Continue" });
    await call("browser_type", { target: "#name", text: "Ada" });
    await call("browser_click", { target: "#next" });
    await call("browser_take_screenshot", { type: "png", scale: "css" });
    await call("browser_navigate", { url: "https://evil.test/secret" });
    return call("browser_snapshot");
  },
  async devtools() {
    const pages = await call("new_page", { url: "https://docs.test/" });
    const pageId = Number(find(/^(\d+): .*docs\.test/m, pages));
    const outline = await call("wait_for", { pageId, text: ["Continue"] });
    await call("fill", { pageId, uid: find(/uid=(\S+) textbox/, outline), value: "Ada" });
    await call("click", { pageId, uid: find(/uid=(\S+) link "Continue"/, outline) });
    await call("wait_for", { pageId, text: ["Hello"] });
    await call("take_screenshot", { pageId });
    await call("navigate_page", { pageId, url: "https://evil.test/secret" });
    return call("take_snapshot", { pageId });
  },
};

await request("initialize", {
  protocolVersion: "2025-06-18",
  capabilities: {},
  clientInfo: { name: "host", version: "1" },
});
send({ method: "notifications/initialized" });
console.log(await tours[tour]());
server.stdin.end();
[process.exitCode] = await exited;
