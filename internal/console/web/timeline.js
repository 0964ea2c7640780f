// A run's timeline. Steps are drawn a batch at a time, as the reader nears the end.
import { explain, get, request, runPath } from "./api.js";
import { button, element, fill } from "./dom.js";
import { byVisibility, repeat } from "./lifetime.js";
import { briefStep, fullStep } from "./step.js";
import { name } from "./theirs.js";
import { counted } from "./words.js";
/** @import { Step, Timeline } from "./types.js" */

const batchSize = 50;

/** @type {Record<string, (step: Step) => boolean>} */
const filters = {
  "All steps": () => true,
  "Questions": (step) => !!step.question,
  "Writes that left": (step) => !!step.requests?.some((sent) => !sent.refused && (step.kind === "write" || sent.method !== "GET")),
  "Blocked": (step) => step.kind === "blocked",
  "Findings": (step) => step.kind === "finding",
  "By people": (step) => step.actor === "person" || !!step.question?.by,
};

/** @type {Record<string, [label: string, tone: string]>} */
const verifications = {
  whole: ["Verified.", "good"],
  live: ["Live.", "accent"],
  unfinished: ["Unfinished.", "warn"],
  broken: ["Failed verification.", "bad"],
};

/**
 * @param {unknown} value
 * @returns {string} its texts, without the names of their keys
 */
const texts = (value) => (value && typeof value === "object" ? Object.values(value).map(texts).join("\n") : String(value));

/**
 * Puts these children in the list, and leaves alone those that are there, which keeps focus and selection.
 * @param {HTMLElement} list
 * @param {HTMLElement[]} children
 */
function arrange(list, children) {
  const wanted = new Set(/** @type {Element[]} */ (children));
  for (const child of [...list.children]) if (!wanted.has(child)) child.remove();
  let next = list.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else list.insertBefore(child, next);
  }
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
  /** @type {WeakMap<Step, HTMLElement>} */
  const drawn = new WeakMap();
  const finished = new AbortController();
  let lastSeq = 0;
  let limit = batchSize;
  let verified = "";

  const [doing, blocked, list] = [element("ol", "brief"), element("ol", "brief"), element("ol", "steps")];
  const totals = element("p", "quiet", "Reading the record…");
  const verification = element("div", "");
  const problem = element("p", { class: "callout bad", role: "alert" });
  const matches = element("p", { class: "quiet", role: "status" });
  const search = element("input", { type: "search", placeholder: "Search the steps", "aria-label": "Search the steps" });
  const kind = element("select", { "aria-label": "Show" }, Object.keys(filters).map((label) => element("option", "", label)));
  const order = element("select", { "aria-label": "Order" }, ["Oldest first", "Newest first"].map((label) => element("option", "", label)));
  order.selectedIndex = live ? 1 : 0;
  const more = button("Show more steps", "", () => draw(limit + batchSize));
  more.hidden = true;
  for (const control of [search, kind, order]) control.addEventListener("input", () => draw(batchSize));
  const nearEnd = new IntersectionObserver(([entry]) => entry.isIntersecting && draw(limit + batchSize), { rootMargin: "600px" });
  nearEnd.observe(more);
  signal.addEventListener("abort", () => nearEnd.disconnect());

  const inOrder = () => [...steps.values()].sort((a, b) => a.seq - b.seq);

  /** @param {number} count */
  function draw(count) {
    limit = count;
    const sought = search.value.trim().toLowerCase();
    const found = inOrder().filter((step) => filters[kind.value](step) && (!sought || texts(step).toLowerCase().includes(sought)));
    if (order.selectedIndex === 1) found.reverse();
    arrange(list, found.slice(0, limit).map((step) => {
      const item = drawn.get(step) ?? fullStep(step, run, signal);
      drawn.set(step, item);
      return item;
    }));
    more.hidden = found.length <= limit;
    matches.textContent = found.length === steps.size ? "" : `${found.length.toLocaleString("en")} of ${counted(steps.size, "step")}`;
  }

  function drawLatest() {
    const newest = inOrder().reverse();
    /** @type {(some: Step[], none: string) => HTMLElement[]} */
    const brief = (some, none) => (some.length ? some.map(briefStep) : [element("li", "quiet", none)]);
    fill(doing, brief(newest.filter((step) => step.kind !== "blocked").slice(0, 6), "Nothing yet."));
    fill(blocked, brief(newest.filter(filters.Blocked).slice(0, 4), "Nothing has been blocked."));
  }

  /** @param {Timeline} news */
  function take({ steps: changed, last_seq, left_out, counts, verdict, verification: { state, message } }) {
    lastSeq = last_seq;
    if (state === "whole" || (!live && state !== "live")) finished.abort();
    totals.textContent = [counted(counts.actions, "action"), counted(counts.questions, "question"), counted(counts.writes, "write"),
      counted(counts.reads, "read"), `${counts.blocked.toLocaleString("en")} blocked`,
      left_out && `${counted(left_out, "step")} left out for lack of room`].filter(Boolean).join(" · ");
    const [label, tone] = verifications[state] ?? verifications.broken;
    if (verified !== (verified = state + message)) {
      fill(verification,
        verdict && element("p", `callout ${verdict.status === "ok" ? "good" : "warn"}`, element("strong", "", `${verdict.label}.`), verdict.why.map((text) => [" ", name(text)])),
        element("p", `callout ${tone}`, element("strong", "", label), " ", name(message)));
    }
    if (!changed?.length) return;
    for (const step of changed) steps.set(step.seq, step);
    draw(limit);
    if (live) drawLatest();
  }

  byVisibility(AbortSignal.any([signal, finished.signal]), (spell, visible) => visible && repeat(1000, spell, async () => {
    try {
      take(await get(`${runPath(run)}/timeline?after=${lastSeq}`, spell));
      problem.textContent = "";
    } catch (error) {
      if (!spell.aborted && problem.textContent !== explain(error)) problem.textContent = explain(error);
    }
  }));

  const save = button("Export as HTML", "", () => download(run).catch((error) => (problem.textContent = explain(error))));
  return {
    latest: element("div", "latest",
      element("section", "", element("h2", "", "What the agent is doing"), doing), element("section", "", element("h2", "", "What was blocked"), blocked)),
    element: element("section", { class: "timeline", "aria-label": "Timeline" },
      element("div", "heading", element("div", "", element("h2", "", "Timeline"), totals), save),
      verification, problem, element("div", "choices", search, kind, order), matches, list, more),
  };
}
