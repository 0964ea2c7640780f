// playwright-traffic-bench.js LAUNCH_OPTIONS is as playwright-bench.js, with steps for WebSockets and for context.request.
import { chromium } from "playwright";
import { serve } from "./bench-steps.js";

const browser = await chromium.launch(JSON.parse(process.argv[2]));
const context = await browser.newContext();
const page = await context.newPage();

// A chat's message, of about so many bytes.
const message = (bytes) => ({ type: "note", room: "lobby", id: 1, text: "a night at the hotel, ".repeat(bytes / 22) });

// This runs in the page. It keeps so many messages unanswered, until all have come back.
function exchange([text, count, atOnce]) {
  return new Promise((resolve, reject) => {
    const start = performance.now();
    let [sent, echoed] = [0, 0];
    const send = () => {
      for (; sent < count && sent - echoed < atOnce; sent++) globalThis.socket.send(text);
    };
    globalThis.socket.onclose = (event) => reject(new Error(event.reason));
    globalThis.socket.onmessage = ({ data }) => {
      if (data !== text) reject(new Error("another message came back"));
      if (++echoed === count) resolve({ ms: performance.now() - start, proof: String(echoed) });
      send();
    };
    send();
  });
}

async function repeat(count, request) {
  const start = performance.now();
  let bytes = 0;
  for (let i = 0; i < count; i++) {
    const response = await request();
    bytes += (await response.body()).length;
    await response.dispose();
  }
  return { ms: performance.now() - start, proof: String(bytes) };
}

const steps = {
  async connect(url, socket) {
    await page.goto(url);
    await page.evaluate((url) => new Promise((resolve) => ((globalThis.socket = new WebSocket(url)).onopen = () => resolve())), socket);
    return {};
  },
  messages: (bytes, count, atOnce) => page.evaluate(exchange, [JSON.stringify(message(bytes)), count, atOnce]),
  get: (url, count) => repeat(count, () => context.request.get(url)),
  post: (url, count, bytes) => repeat(count, () => context.request.post(url, { data: message(bytes) })),
};

await serve(steps);
await browser.close();
