// A closed question: what happened, who answered, and what became of its writes.
import { explain, get, Refusal, runPath } from "./api.js";
import { frame, headline } from "./card.js";
import { announce, button, element, fill } from "./dom.js";
import { callout, factTable, fieldTable } from "./evidence.js";
import { name, theirs } from "./theirs.js";
import { badge, counted, ending as outcomeWords, timeOfDay } from "./words.js";
/** @import { Asking, Ending, Sent } from "./types.js" */

const maxPollDelay = 10_000; // milliseconds between looks

/** @type {WeakMap<Asking, object>} the latest look of each */
const looking = new WeakMap();

/** @param {Sent} sent */
const isPending = (sent) => !sent.status && !sent.error && !sent.refused && sent.method !== "MESSAGE";

/** @param {Asking} asking */
const isFinal = ({ card, ending }) => ending && (!ending.live || (!!ending.outcome &&
  (ending.outcome !== "approved" || (ending.requests.length >= (card?.held?.length ?? 1) && !ending.requests.some(isPending)))));

/**
 * Reads what the record says of a question, until there is no more to come.
 * @param {AbortSignal} signal
 * @param {Asking} asking
 * @param {() => void} changed
 */
export async function followEnding(signal, asking, changed) {
  const look = {};
  looking.set(asking, look);
  const wanted = () => !signal.aborted && !asking.open && looking.get(asking) === look;
  for (let rest = 100; wanted(); rest = Math.min(rest * 1.5, maxPollDelay)) {
    const reply = await get(`${asking.run && runPath(asking.run)}/questions/${encodeURIComponent(asking.id)}/ending`, signal).catch((error) => error);
    if (!wanted()) return;
    if (reply instanceof Error) asking.problem = explain(reply);
    else Object.assign(asking, { ending: reply, run: reply.run, problem: "" });
    changed();
    if (isFinal(asking) || (reply instanceof Refusal && reply.status === 404 && !asking.card)) return;
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}

/** @param {Asking} asking */
export function verdict({ ending, receipt, problem }) {
  const requests = ending?.requests ?? [];
  const outcome = ending?.outcome || receipt?.outcome || (ending && !ending.live ? "abandoned" : "");
  const left = requests.filter(({ refused }) => !refused);
  if (!outcome) return { label: problem ? "Not known" : "Closing", tone: "", meaning: problem ?? "" };
  if (outcome !== "approved") return outcomeWords(outcome);
  if (left.length === 0 && (receipt?.unsent || requests.length > 0)) return outcomeWords(receipt?.unsent || requests[0].refused === "unanswered" ? "unsent" : "stopped");
  const worst = Math.max(0, ...left.map(({ status }) => status ?? 0));
  const failed = left.some(({ status, error }) => error && !status);
  return {
    label: `Approved${failed ? ", failed" : worst ? `, ${worst}` : ""}`, tone: failed || worst >= 400 ? "warn" : "good",
    meaning: left.length > 0 || !ending ? "" : `The agent was let go ahead, and no write ${ending.live ? "has left on this answer so far" : "left on this answer"}.`,
  };
}

/**
 * @param {Sent} sent
 * @param {boolean} live
 */
function writeOutcome(sent, live) {
  if (sent.refused) return ["It did not leave (", name(sent.refused), ")."];
  if (sent.status) return ["It left, and the site answered ", badge(String(sent.status), sent.status < 400 ? "good" : "warn"), "."];
  if (sent.error) return ["It was let out, and no answer came: ", name(sent.error)];
  return isPending(sent) ? `It was let out, and ${live ? "the site has not answered yet" : "the record has no answer"}.` : "It left.";
}

/**
 * @param {Asking} asking
 * @param {(key: string) => void} choose
 * @param {() => string | undefined} next the question that has waited longest
 * @param {() => boolean} hasStanding
 */
export function closedCard(asking, choose, next, hasStanding) {
  const account = element("div", "account");
  const toNext = button("Next question", "primary", () => choose(next() ?? ""));
  const toStanding = button("Standing answers", "", () => choose(asking.run));
  const article = frame(`Question ${asking.id}`, [], [account, factTable(asking.card?.facts), fieldTable(asking.card?.fields)],
    element("footer", "answer choices onward", toStanding, toNext));
  article.classList.add("closed");
  let drawn = "";
  let said = "";
  return {
    element: article,
    update() {
      [toNext.hidden, toStanding.hidden] = [!next(), !hasStanding()];
      const { receipt, problem } = asking;
      const state = JSON.stringify([asking.ending, receipt, problem]);
      if (state === drawn) return;
      drawn = state;
      const { label, tone, meaning } = verdict(asking);
      /** @type {Partial<Ending>} */
      const { by = receipt?.by, answered, note, endpoint, standing, requests = [], more, live = false, broken, outcome } = asking.ending ?? {};
      fill(/** @type {Element} */ (article.firstChild), headline(asking, badge(label, tone)));
      fill(account,
        broken && callout("bad", "The record does not verify", ["What is shown here may be wrong."]),
        receipt && !receipt.taken && element("p", "status", "Your answer came too late."),
        by && element("p", "", standing ? ["Settled by the standing answer to question ", element("code", "", name(standing)), ", given by "] : "Answered by ",
          name(by), !standing && answered && [" at ", timeOfDay(answered)],
          endpoint && ["approved", "declined"].includes(outcome ?? "") && ", for the rest of the run", "."),
        note && element("p", "", "Note: ", theirs(note)),
        meaning && element("p", "", meaning),
        outcome === "approved" && requests.map((sent) => element("p", "", theirs(`${sent.method} ${sent.url}`), " ", writeOutcome(sent, live))),
        !!more && element("p", "quiet", `The run’s timeline has ${counted(more, "more request")}.`));
      if (label !== said && label !== "Closing") announce(`${(said = label)}. ${meaning}`);
    },
  };
}
