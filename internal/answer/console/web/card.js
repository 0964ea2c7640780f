// An open question. Its heading and its buttons stay in view while the rest scrolls.
import { answerForm } from "./answer.js";
import { runPath } from "./api.js";
import { element, fill } from "./dom.js";
import { cautions, comparison, consequence, factTable, fieldTable, fileTable, locationList } from "./evidence.js";
import { serverNow } from "./feed.js";
import { repeat } from "./lifetime.js";
import { picture } from "./picture.js";
import { name, sentence } from "./theirs.js";
import { timeLeft } from "./words.js";
/** @import { Asking, Card, Child, Receipt, Visit } from "./types.js" */

const urgent = 30_000; // milliseconds left

/**
 * @param {Asking} asking
 * @param {AbortSignal} signal
 */
export function clock(asking, signal) {
  const shown = element("span", { role: "timer" });
  repeat(500, signal, () => {
    const left = Date.parse(asking.card?.expires ?? "") - serverNow();
    shown.textContent = timeLeft(left);
    shown.className = `badge clock ${left < urgent ? "bad" : ""}`;
  });
  return shown;
}

/**
 * The frame of a question, open or closed.
 * @param {string} id
 * @param {Child} header
 * @param {Child} body
 * @param {Child} footer
 */
export const frame = (id, header, body, footer) => element("article", { class: "card", tabindex: "-1", "aria-label": id },
  element("header", "", header), element("div", { class: "body", tabindex: "0", role: "group", "aria-label": "Details" }, body), footer);

/**
 * @param {Asking} asking
 * @param {Child} state
 */
export const headline = ({ id, run, card, ending }, state) => [
  element("p", "meta", element("span", "", element("code", "", name(id)), card && [" · ", name(card.policy)],
    card?.started_by && element("span", "starter", " · started by ", name(card.started_by)),
    run && [" · ", element("a", { href: runPath(run) }, "Open the run")]), state),
  element("h2", "", sentence(card?.summary ?? ending?.summary ?? "This question is not open")),
];

/**
 * @param {Visit} visit
 * @param {Asking} asking
 * @param {() => string} runState
 * @param {(receipt: Receipt) => void} answered
 */
export function openCard(visit, asking, runState, answered) {
  const now = () => /** @type {Card} */ (asking.card);
  const card = now();
  const warnings = element("div", "cautions");
  const form = answerForm(visit, card, answered);
  let drawn = "";
  return {
    element: frame(`Question ${card.id}`, headline(asking, clock(asking, visit.signal)), [
      warnings, consequence(card), comparison(card),
      element("div", "evidence",
        element("div", "", factTable(card.facts), fieldTable(card.fields), fileTable(card),
          !card.fields?.length && element("p", "quiet", "No fields were found.")),
        element("div", "",
          card.has_picture && picture(`/questions/${encodeURIComponent(card.id)}/picture`, "The page when the question was asked", visit.signal),
          locationList(card))),
    ], form.element),
    update() {
      const state = `${now().version} ${now().draining}`;
      if (state !== drawn) fill(warnings, cautions(now()));
      drawn = state;
      form.update(now(), runState());
    },
  };
}
