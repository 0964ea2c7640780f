// A run's page: live while it lasts, then its replay.
import { explain, get, runPath } from "./api.js";
import { runControls } from "./controls.js";
import { blank, element, fill } from "./dom.js";
import { onFeed } from "./feed.js";
import { repeat } from "./lifetime.js";
import { livePicture } from "./live.js";
import { runQuestions } from "./questions.js";
import { name } from "./theirs.js";
import { timeline } from "./timeline.js";
import { dateAndTime, isLive, stateBadge } from "./words.js";
/** @import { Status, Visit } from "./types.js" */

const closingTime = 10_000; // milliseconds

/** @type {Map<string | undefined, string>} */
const lostTo = new Map([
  ["paused", "The agent did not outlast the pause, so the run has ended. Its last step says why."],
  ["taken_over", "The agent did not outlast the take-over, so the run has ended. Its last step says why."],
]);

/**
 * @param {Visit} visit
 * @param {string} id
 */
export function runPage(visit, id) {
  const page = element("div", "run");
  get(runPath(id), visit.signal).then(
    (status) => visit.signal.aborted || fill(page, contents(visit, status)),
    (error) => fill(page, blank("This run cannot be shown", element("p", "", explain(error)), element("a", { href: "/runs" }, "See all runs"))),
  );
  return page;
}

/**
 * @param {Visit} visit
 * @param {Status} run
 */
function contents(visit, run) {
  const ended = new AbortController();
  const whileLive = AbortSignal.any([visit.signal, ended.signal]);
  const wasLive = isLive(run.state);
  const state = element("span", { class: "state", role: "status" });
  const steps = timeline(visit.signal, run.id, wasLive);
  const controls = runControls(visit, run.id, show, () => screen && screen.expectDriving());
  /** @type {ReturnType<typeof livePicture> | false} */
  const screen = wasLive && livePicture(whileLive, run.id, controls.see);
  const whyEnded = element("p", "callout warn");
  const watching = screen && element("div", "watching", screen.element, steps.latest);

  /** @param {Status} now */
  function show(now) {
    if (ended.signal.aborted) return;
    fill(state, stateBadge(now.state), element("span", "quiet", now.reason && [" ", name(now.reason)], now.by && [" by ", name(now.by)]));
    controls.update(now);
    if (isLive(now.state)) return;
    whyEnded.textContent = lostTo.get(now.reason) ?? "";
    ended.abort();
    if (watching) watching.remove();
  }

  // A run leaves the live list before its record has the last line, and reads as unfinished until then.
  let closing = false;
  function readEnd() {
    const giveUpAt = Date.now() + closingTime;
    closing = true;
    repeat(500, whileLive, () => get(runPath(run.id), whileLive).then((now) => {
      if (now.state !== "unfinished" || Date.now() > giveUpAt) show(now);
    }, () => {}));
  }

  show(run);
  if (wasLive) {
    onFeed(whileLive, ({ runs }) => {
      const now = runs.find(({ id }) => id === run.id);
      if (now) show(now);
      else if (!closing) readEnd();
    });
  }
  return [
    element("div", "heading",
      element("div", "",
        element("div", "title", element("h1", "", name(run.policy) || "Run"), state),
        element("p", "quiet", element("code", "", run.id), " · ", dateAndTime(run.started), run.started_by && [" · started by ", name(run.started_by)])),
      controls.element),
    controls.notices, whyEnded, watching, runQuestions(visit, (card) => card.run === run.id), steps.element,
  ];
}
