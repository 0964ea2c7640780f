// One step of a timeline.
import { runPath } from "./api.js";
import { element, row } from "./dom.js";
import { callout, factTable, fieldTable, findingList } from "./evidence.js";
import { picture } from "./picture.js";
import { name, sentence, theirs } from "./theirs.js";
import { badge, counted, ending, timeOfDay } from "./words.js";
/** @import { Asked, Step } from "./types.js" */

/** @type {Record<string, string>} */
const tones = { commit: "accent", write: "good", blocked: "bad", finding: "warn", person: "accent", operator: "accent" };

/** @type {Record<string, string>} */
const actors = { agent: "Agent", page: "Page", person: "Person", sallyport: "Sallyport" };

/** @type {Record<string, string>} */
const rechecks = { unchanged: "The page was unchanged.", changed: "The page had changed." };

const withoutPage = ["navigate", "type", "script"]; // kinds whose page is plain from the steps around them

/** @param {Step} step */
const title = (step) => [sentence(step.title), (step.count ?? 0) > 1 && [" ", badge(`${step.count} times`)]];

/** @param {Step} step */
const headline = (step) => [title(step), step.reason && [" ", badge(step.reason, tones[step.kind])]];

/** @param {Step} step in a line, and what would admit it */
export const briefStep = (step) => element("li", "", timeOfDay(step.time),
  element("div", "", step.fix?.line ? [title(step), element("div", "fix", theirs(step.fix.line))] : headline(step)));

/** @param {Asked} question */
function answerRows(question) {
  const { label, tone, meaning } = ending(question.outcome ?? "");
  return [
    row("Answer", !question.outcome ? badge("None yet", "warn") : [
      badge(label, tone), question.by && [" by ", name(question.by)], question.answered && [" at ", timeOfDay(question.answered)],
      question.endpoint && ", for its operation until the run’s end",
      question.standing && [", with the standing answer to question ", name(question.standing)],
      question.outcome !== "approved" && element("div", "aside", meaning),
    ]),
    row("Note", question.note && theirs(question.note)),
    row("Recheck", rechecks[question.recheck ?? ""]),
  ];
}

/** @param {Step} step */
const requests = (step) => step.requests?.map((sent) => [
  element("dl", "values where", row("Request", [
    theirs(`${sent.method} ${sent.url}`), !!sent.status && [" ", badge(String(sent.status), sent.status < 400 ? "good" : "bad")],
    sent.rule && [" ", element("span", "aside", "by rule ", name(sent.rule))],
    sent.refused && [" ", badge(`did not leave: ${sent.refused}`, "bad")], sent.error && [" failed: ", theirs(sent.error)],
  ])),
  fieldTable(sent.fields),
]);

/** @param {Step} step all of it but its pictures */
function words(step) {
  const { question, fix } = step;
  return [
    element("div", "when", timeOfDay(step.time), element("span", "aside", actors[step.actor] ?? name(step.actor))),
    element("div", "what",
      element("p", "", headline(step)),
      element("dl", "values where",
        question && [answerRows(question), row("Blocked", !!step.counts?.blocked && counted(step.counts.blocked, "time"))]),
      requests(step),
      element("dl", "values where",
        row("And", !!step.unlisted && counted(step.unlisted, "more request")),
        row("Address", step.url && !step.requests?.some((sent) => sent.url === step.url) && theirs(step.url)),
        row("Page", !withoutPage.includes(step.kind) && step.page && theirs(step.page)),
        row("Rule", !step.requests?.some((sent) => sent.rule === step.rule) && name(step.rule)),
        row("Detail", step.message && theirs(step.message)),
        row("Fix", fix?.advice && theirs(fix.advice)),
        row("To allow", fix?.line && [element("span", "fix", theirs(fix.line)), " in the policy"]),
        row(fix?.line ? "Or" : "To allow", fix?.flag && [element("span", "fix", theirs(fix.flag)), " as a flag"]),
        row("Loaded", !!step.reads && counted(step.reads, "allowed read"))),
      question && [findingList(question.findings), callout("warn", "Warnings", question.warnings?.map(theirs)), factTable(question.facts)],
      fieldTable(question?.fields ?? step.fields)),
  ];
}

/**
 * @param {unknown} value
 * @returns {string[]} its texts that are long enough to have an end behind "Show all"
 */
const longTexts = (value) => (typeof value === "object" ? Object.values(value ?? {}).flatMap(longTexts) : String(value).length > 300 ? [String(value)] : []);

/** @param {Step} step as it is drawn, so that a search finds just what a reader can see */
export const textOf = (step) => element("div", "", words(step), longTexts(step)).textContent ?? "";

/**
 * @param {Step} step
 * @param {string} run
 * @param {AbortSignal} signal
 */
export function fullStep(step, run, signal) {
  /** @type {(file: string | undefined, caption: string) => HTMLElement | false} */
  const figure = (file, caption) => !!file && element("figure", "",
    picture(`${runPath(run)}/pictures/${encodeURIComponent(file)}`, caption, signal), element("figcaption", "aside", caption));
  return element("li", `step ${tones[step.kind] ?? ""}`, words(step),
    element("div", "pictures", figure(step.question?.picture, "What the approver saw"), figure(step.picture, "The page afterwards")));
}
