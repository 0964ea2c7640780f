// A run's timeline. Steps are drawn a batch at a time, as the reader nears the end.
import { explain, get, request, runPath } from "./api.js";
import { arrange, button, element, fill } from "./dom.js";
import { byVisibility, repeat } from "./lifetime.js";
import { inAddress, withoutSpaces, totalsOf } from "./listing.js";
import { briefStep, fullStep, textOf } from "./step.js";
import { name } from "./theirs.js";
import { counted } from "./words.js";
/** @import { Counts, Step, Timeline } from "./types.js" */

const batchSize = 50;
const latestBlocks = 4;

/**
 * A filter that names a total shows the steps that the server counted into it.
 * @type {Record<string, keyof Counts | ((step: Step) => boolean)>}
 */
const filters = {
  "All steps": () => true,
  "Actions": "actions",
  "Questions": "questions",
  "Writes that left": "writes",
  "Blocked": "blocked",
  "Findings": (step) => step.kind === "finding",
  "By people": (step) => step.actor === "person" || !!step.question?.by,
};

/** @type {Record<string, string>} */
const tones = { whole: "good", live: "accent", unfinished: "warn" };

/** @type {(steps: Step[], total: keyof Counts) => number} */
const sum = (steps, total) => steps.reduce((n, step) => n + (step.counts?.[total] ?? 0), 0);

/**
 * Makes a thing of each step only once. A step that changes comes as a new object.
 * @template Thing
 * @param {(step: Step) => Thing} make
 * @returns {(step: Step) => Thing}
 */
function once(make) {
  const made = new WeakMap();
  return (step) => made.get(step) ?? made.set(step, make(step)).get(step);
}

/** @param {string} run a plain link cannot carry the session's token */
async function download(run) {
  const href = URL.createObjectURL(await (await request(`${runPath(run)}/report`)).blob());
  element("a", { href, download: `sallyport-${run}.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * @param {AbortSignal} signal
 * @param {string} run
 * @param {boolean} live
 */
export function timeline(signal, run, live) {
  /** @type {Map<number, Step>} */
  const steps = new Map();
  const [drawn, briefly, searched] = [once((step) => fullStep(step, run, signal)), once(briefStep), once((step) => withoutSpaces(textOf(step)))];
  /** @type {Counts} */
  let counts = { actions: 0, questions: 0, writes: 0, reads: 0, blocked: 0 };
  const finished = new AbortController();
  let lastSeq = 0;
  let limit = batchSize;
  let verified = "";

  const [doing, blocked, list] = [element("ol", "brief"), element("ol", "brief"), element("ol", "steps")];
  const totals = element("p", "quiet", "Reading the record…");
  const verification = element("div", "verdicts");
  const problem = element("p", { class: "callout bad", role: "alert" });
  const matches = element("p", { class: "quiet", role: "status" });
  const search = element("input", { type: "search", placeholder: "Search the steps", "aria-label": "Search the steps" });
  const kind = element("select", { "aria-label": "Show" }, Object.keys(filters).map((label) => element("option", { value: label }, label)));
  const order = element("select", { "aria-label": "Order" }, ["Oldest first", "Newest first"].map((label) => element("option", "", label)));
  order.selectedIndex = live ? 1 : 0;
  const more = button("Show more steps", "", () => draw(limit + batchSize));
  more.hidden = true;
  inAddress({ q: search, show: kind, order }, () => draw(batchSize));
  const allBlocks = button("", "more", () => {
    [search.value, kind.value] = ["", "Blocked"];
    kind.dispatchEvent(new Event("input"));
    kind.focus();
    kind.scrollIntoView({ block: "center" });
  });
  allBlocks.hidden = true;
  const nearEnd = new IntersectionObserver(([entry]) => entry.isIntersecting && draw(limit + batchSize), { rootMargin: "600px" });
  nearEnd.observe(more);
  signal.addEventListener("abort", () => nearEnd.disconnect());

  const inOrder = () => [...steps.values()].sort((a, b) => a.seq - b.seq);

  /** @param {number} count */
  function draw(count) {
    limit = count;
    const [sought, filter] = [withoutSpaces(search.value), filters[kind.value]];
    const found = inOrder().filter((step) => (typeof filter === "string" ? step.counts?.[filter] : filter(step)) && (!sought || searched(step).includes(sought)));
    if (order.selectedIndex === 1) found.reverse();
    arrange(list, found.slice(0, limit).map(drawn));
    more.hidden = found.length <= limit;
    const share = typeof filter === "string" && sum(found, filter);
    const leftOut = typeof filter === "string" && counts[filter] - sum(inOrder(), filter);
    const tally = !sought && kind.selectedIndex === 0 ? "" : [
      !!share && `${kind.value}: ${share.toLocaleString("en")}, in `, `${found.length.toLocaleString("en")} of ${counted(steps.size, "step")}.`,
      !!leftOut && ` ${leftOut.toLocaleString("en")} more are in steps that were left out for lack of room.`,
    ].filter(Boolean).join("");
    if (matches.textContent !== tally) matches.textContent = tally; // Each change is read aloud.
  }

  function drawLatest() {
    const newest = inOrder().reverse();
    const blocks = newest.filter((step) => step.counts?.blocked).slice(0, latestBlocks);
    /** @type {(some: Step[], none: string) => HTMLElement[]} */
    const brief = (some, none) => (some.length ? some.map(briefly) : [element("li", "quiet", none)]);
    arrange(doing, brief(newest.filter((step) => step.kind !== "blocked").slice(0, 6), "Nothing yet."));
    arrange(blocked, brief(blocks, "Nothing has been blocked."));
    allBlocks.textContent = `Show all ${counts.blocked.toLocaleString("en")}`;
    allBlocks.hidden = counts.blocked === 0;
  }

  /** @param {Timeline} news */
  function take({ steps: changed = [], last_seq, left_out, counts: now, verdict, verification: { state, label, message } }) {
    if (state === "whole" || (!live && state !== "live")) finished.abort();
    if (verified !== (verified = state + message + verdict?.status)) {
      fill(verification,
        verdict && element("p", `callout ${verdict.status === "ok" ? "good" : "warn"}`, element("strong", "", `${verdict.label}.`), verdict.why.map((text) => [" ", name(text)])),
        element("p", `callout ${tones[state] ?? "bad"}`, element("strong", "", `${label}.`), " ", name(message)));
    }
    totals.textContent = [...totalsOf(now), counted(now.reads, "read"), left_out && `${counted(left_out, "step")} left out for lack of room`].filter(Boolean).join(" · ");
    if (lastSeq === last_seq) return;
    [lastSeq, counts] = [last_seq, now];
    for (const step of changed) steps.set(step.seq, step);
    draw(limit);
    if (live) drawLatest();
  }

  /** @param {AbortSignal} spell */
  async function poll(spell) {
    try {
      take(await get(`${runPath(run)}/timeline?after=${lastSeq}`, spell));
      problem.textContent = "";
    } catch (error) {
      if (!spell.aborted && problem.textContent !== explain(error)) problem.textContent = explain(error);
    }
  }

  byVisibility(AbortSignal.any([signal, finished.signal]), (spell, visible) => visible && repeat(1000, spell, () => poll(spell)));
  list.addEventListener("altered", () => poll(signal)); // "Verified" must not stand above such a picture.

  const save = button("Export as HTML", "", () => download(run).catch((error) => (problem.textContent = explain(error))));
  return {
    latest: element("div", "latest",
      element("section", { tabindex: "0", "aria-label": "What the agent is doing" }, element("h2", "", "What the agent is doing"), doing),
      element("section", { tabindex: "0", "aria-label": "What was blocked" }, element("div", "heading", element("h2", "", "What was blocked"), allBlocks), blocked)),
    element: element("section", { class: "timeline", "aria-label": "Timeline" },
      element("div", "heading", element("div", "", element("h2", "", "Timeline"), totals), save),
      verification, problem, element("div", "choices", search, kind, order), matches, list, more),
  };
}
