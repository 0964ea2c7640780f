// The answers that hold for the rest of a run.
import { explain, get, request, runPath } from "./api.js";
import { frame } from "./card.js";
import { button, element, fill } from "./dom.js";
import { operationText } from "./evidence.js";
import { onFeed } from "./feed.js";
import { name, theirs } from "./theirs.js";
import { badge, timeOfDay } from "./words.js";
/** @import { Child, Standing, Visit } from "./types.js" */

/**
 * Keeps the standing answers of live runs current, by run.
 * @param {AbortSignal} signal
 * @param {(about: {run: string}) => boolean} wanted
 * @param {() => void} changed
 */
export function followStanding(signal, wanted, changed) {
  /** @type {Map<string, Standing[]>} */
  const byRun = new Map();
  let revisions = new Map();
  onFeed(signal, ({ standing = [] }) => {
    const before = revisions;
    revisions = new Map(standing.filter(wanted).map(({ run, revision }) => [run, revision]));
    for (const run of byRun.keys()) if (!revisions.has(run)) byRun.delete(run);
    for (const [run, revision] of revisions) {
      if (before.get(run) === revision) continue;
      get(`${runPath(run)}/standing`, signal).then((answers) => {
        if (revisions.get(run) !== revision) return;
        byRun.set(run, answers);
        changed();
      }, () => revisions.set(run, 0)); // The next change asks again.
    }
  });
  return byRun;
}

/**
 * @param {Visit} visit
 * @param {string} run
 * @param {() => Standing[]} answers
 */
export function standingList({ session }, run, answers) {
  const list = element("ul", "standing");
  const status = element("p", { class: "status", role: "status" });
  const say = (/** @type {Child} */ text) => fill(status, text);
  /** @type {Standing[] | undefined} */
  let drawn;

  /** @param {Standing} answer */
  function item(answer) {
    const rule = element("pre", { hidden: "hidden" }, answer.rule);
    // Plain HTTP off loopback has no clipboard.
    const copy = async () => {
      rule.hidden = false;
      const copied = await navigator.clipboard?.writeText(answer.rule ?? "").then(() => true, () => false);
      if (!copied) getSelection()?.selectAllChildren(rule);
      say(`${copied ? "Copied" : "Copy the selected text"}. If the policy has that section already, add the rule to it.`);
    };
    /** @param {MouseEvent} click the second of a double click would fall on the next answer */
    const takeBack = (click) => click.detail > 1 || request(`${runPath(run)}/standing/${encodeURIComponent(answer.id)}`, { method: "DELETE" }).then(() => {
      say("Taken back. What it covered asks again.");
      article.focus();
    }, (error) => say(explain(error)));
    return element("li", "",
      element("p", "", answer.approve ? badge("Approved", "good") : badge("Refused", "bad"), " ", operationText(answer)),
      element("p", "aside", "By ", name(answer.by), " at ", timeOfDay(answer.given), ", in question ", element("code", "", name(answer.question)), ". ",
        answer.note && ["Note: ", theirs(answer.note), " "],
        !answer.rule && (answer.asked_by ? ["The rule ", name(answer.asked_by), " asks about this, and outranks any that allows it."] : "No policy rule can say the same.")),
      element("div", "choices", session.role === "approver" && button("Take back", "", takeBack), answer.rule && button("Copy as a policy rule", "", copy)),
      rule);
  }

  const article = frame("Standing answers", [element("p", "meta", element("span", "", "Of the run ", element("a", { href: runPath(run) }, name(run)))), element("h2", "", "Standing answers")],
    [element("p", "quiet", "These hold until the run ends. Where an approval and a refusal both fit, the refusal counts, and taking it back ends both."), list], element("footer", "answer", status));
  article.className = "card listing";
  return {
    element: article,
    update() {
      if (drawn === answers()) return;
      drawn = answers();
      fill(list, drawn.length ? drawn.map(item) : element("li", "quiet", "No answer stands."));
    },
  };
}
