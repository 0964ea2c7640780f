// Our words for times, sizes, states and outcomes.
import { element } from "./dom.js";
import { name } from "./theirs.js";

/** @type {Record<string, [label: string, tone: string]>} */
const states = {
  running: ["Running", "good"],
  paused: ["Paused", "warn"],
  taken_over: ["Taken over", "accent"],
  stopping: ["Stopping", "bad"],
  ended: ["Ended", ""],
  unfinished: ["Unfinished", "warn"],
  unknown: ["Not known", "warn"],
};

/** @type {Record<string, [label: string, tone: string, meaning: string]>} */
const outcomes = {
  approved: ["Approved", "good", ""],
  stopped: ["Approved, not sent", "warn", "It was stopped after the approval."],
  unsent: ["Approved, never sent", "warn", "Its page or client had given up. The approval covers an identical retry."],
  declined: ["Declined", "bad", "Nothing was let through."],
  voided: ["Voided", "warn", "It was approved, but the page changed after the question was asked, so nothing was let through."],
  unanswered: ["Expired", "warn", "Nobody answered in time, so nothing was let through."],
  withdrawn: ["Withdrawn", "", "Its page, request or run has ended, or a person took the page over, so nothing was let through."],
  abandoned: ["Not answered", "", "Its run broke off while it was open, so nothing was let through."],
  unwritten: ["Not recorded", "bad", "The answer could not be recorded, so nothing was let through. Free space in the state folder."],
};

/**
 * @param {string} label
 * @param {string} [tone]
 */
export const badge = (label, tone = "") => element("span", `badge ${tone}`, name(label));

/** @param {string} state */
export const stateBadge = (state) => badge(...(states[state] ?? [state]));

/** @param {string} state */
export const isLive = (state) => state !== "ended" && state !== "unfinished";

/** @param {string} outcome */
export function ending(outcome) {
  const [label, tone, meaning] = outcomes[outcome] ?? ["Closed", "", ""];
  return { label, tone, meaning };
}

/**
 * @param {number} n
 * @param {string} noun
 */
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

/** @param {string} time */
export const timeOfDay = (time) => element("time", { datetime: time, title: time }, clock.format(new Date(time)));

/** @param {string} time */
export const dateAndTime = (time) => element("time", { datetime: time, title: time }, calendar.format(new Date(time)));

/** @param {number} milliseconds */
export function timeLeft(milliseconds) {
  const seconds = Math.max(0, Math.ceil(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min left`;
  return `${minutes}:${String(seconds % 60).padStart(2, "0")} left`;
}
