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

/** @param {Step} step in one line */
export const briefStep = (step) => element("li", "", timeOfDay(step.time),
  element("div", "", title(step), step.reason && [" ", badge(step.reason, tones[step.kind])]));

/** @param {Asked} question */
function answerRows(question) {
  const { label, tone, meaning } = ending(question.outcome ?? "");
  return [
    row("Answer", !question.outcome ? badge("None yet", "warn") : [
      badge(label, tone), question.by && [" by ", name(question.by)], question.answered && [" at ", timeOfDay(question.answered)],
      question.endpoint && ", for its operation until the run’s end",
      question.outcome !== "approved" && element("div", "aside", meaning),
    ]),
    row("Note", question.note && theirs(question.note)),
    row("Recheck", rechecks[question.recheck ?? ""]),
  ];
}

/**
 * @param {Step} step
 * @param {string} run
 * @param {AbortSignal} signal
 */
export function fullStep(step, run, signal) {
  const { question } = step;
  /** @type {(file: string | undefined, caption: string) => HTMLElement | false} */
  const figure = (file, caption) => !!file && element("figure", "",
    picture(`${runPath(run)}/pictures/${encodeURIComponent(file)}`, caption, signal), element("figcaption", "aside", caption));
  return element("li", `step ${tones[step.kind] ?? ""}`,
    element("div", "when", timeOfDay(step.time), element("span", "aside", actors[step.actor] ?? name(step.actor))),
    element("div", "what",
      element("p", "", title(step), step.reason && [" ", badge(step.reason, tones[step.kind])]),
      element("dl", "values where",
        question && answerRows(question),
        step.requests?.map((sent) => row("Request", [
          theirs(`${sent.method} ${sent.url}`), !!sent.status && [" ", badge(String(sent.status), sent.status < 400 ? "good" : "bad")],
          sent.rule && [" ", element("span", "aside", "by rule ", name(sent.rule))],
          sent.refused && [" ", badge(`did not leave: ${sent.refused}`, "bad")], sent.error && [" failed: ", theirs(sent.error)],
        ])),
        row("Address", step.url && !step.requests?.some((sent) => sent.url === step.url) && theirs(step.url)),
        row("Page", !withoutPage.includes(step.kind) && step.page && theirs(step.page)),
        row("Rule", !step.requests?.some((sent) => sent.rule === step.rule) && name(step.rule)),
        row("Detail", step.message && theirs(step.message)),
        row("Loaded", !!step.reads && counted(step.reads, "allowed read"))),
      question && [
        findingList(question.findings), callout("warn", "Warnings", question.warnings?.map(theirs)), factTable(question.facts), fieldTable(question.fields),
      ]),
    element("div", "pictures", figure(question?.picture, "What the approver saw"), figure(step.picture, "The page afterwards")));
}
