// At a hub, names above the page each server whose runs and questions may be missing.
import { element, fill, part } from "./dom.js";
import { onFeed } from "./feed.js";
import { name } from "./theirs.js";

/** @typedef {{name: string, up: boolean, problem?: {reason: string, message: string, fix: string}}} Server */

/** @param {Server} server */
function line(server) {
  const effect = server.up ? " is slow." : " is down. Its runs and questions are missing or out of date, and cannot be answered.";
  return element("details", `callout ${server.up ? "warn" : "bad"}`,
    element("summary", "", "Server ", name(server.name), effect),
    element("div", "", name(`${server.problem?.message} ${server.problem?.fix}`)));
}

/** @param {AbortSignal} signal */
export function showServers(signal) {
  const lines = element("section", { class: "servers", "aria-label": "Servers", "aria-live": "polite" });
  signal.addEventListener("abort", () => lines.remove());
  let shown = "[]";
  onFeed(signal, (snapshot) => {
    const { servers } = /** @type {{servers?: Server[]}} */ (snapshot);
    if (servers && !lines.isConnected) part("main").before(lines);
    const troubled = servers?.filter(({ problem }) => problem) ?? [];
    // Drawn again, it would be read out again, and its details would close.
    if (shown === JSON.stringify(troubled)) return;
    shown = JSON.stringify(troubled);
    fill(lines, troubled.map(line));
  });
}
