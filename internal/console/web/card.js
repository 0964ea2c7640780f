// One question, from its arrival to what came of it.
import { answerForm } from "./answer.js";
import { runPath } from "./api.js";
import { announce, button, element, fill } from "./dom.js";
import { cautions, consequence, factTable, fieldTable, fileTable, whereabouts } from "./evidence.js";
import { serverNow } from "./feed.js";
import { repeat } from "./lifetime.js";
import { picture } from "./picture.js";
import { name, sentence } from "./theirs.js";
import { badge, ending, timeLeft } from "./words.js";
/** @import { Card, Receipt, Visit } from "./types.js" */

const urgent = 30_000; // milliseconds left

/**
 * @param {Visit} visit
 * @param {Card} card
 * @param {() => void} dismiss
 */
export function questionCard(visit, card, dismiss) {
  const open = new AbortController();
  const signal = AbortSignal.any([visit.signal, open.signal]);
  const headingID = `question-${card.id}`;
  const heading = element("h2", { id: headingID }, sentence(card.summary));
  const clock = element("span", { role: "timer" });
  const warnings = element("div", "cautions");
  const runLink = element("a", { href: runPath(card.run) }, "Open the run");
  const form = answerForm({ ...visit, signal }, card, (receipt) => (receipt || gone) && conclude(receipt));
  let gone = false;
  let shownVersion = "";

  const article = element("article", { class: "card", tabindex: "-1", "aria-labelledby": headingID },
    element("header", "",
      element("p", "meta", element("span", "", name(card.policy), card.started_by && [" · started by ", name(card.started_by)], " · ", runLink), clock),
      heading, consequence(card)),
    warnings,
    element("div", "evidence",
      element("div", "", factTable(card.facts), fieldTable(card.fields), fileTable(card),
        !card.fields?.length && element("p", "quiet", "No fields were found.")),
      element("div", "",
        card.has_picture && picture(`/questions/${encodeURIComponent(card.id)}/picture`, "The page when the question was asked", signal),
        whereabouts(card))),
    form.element);

  repeat(500, signal, () => {
    const left = Date.parse(card.expires) - serverNow();
    clock.textContent = timeLeft(left);
    clock.className = `badge clock ${left < urgent ? "bad" : ""}`;
  });

  /** @param {Receipt} [receipt] */
  function conclude(receipt) {
    const { label, tone, meaning } = ending(receipt?.unsent ? "unsent" : (receipt?.outcome ?? ""));
    const focused = article.contains(document.activeElement);
    open.abort();
    article.style.minHeight = `${article.getBoundingClientRect().height}px`;
    article.className = `card closed ${tone}`;
    fill(article, badge(label, tone),
      element("div", "", heading, element("p", "quiet",
        receipt && !receipt.taken && ["Your answer came too late. ", receipt.by && [name(receipt.by), " answered first. "]], meaning, " ", runLink)),
      button("Dismiss", "plain", dismiss));
    if (focused) article.focus();
    if (receipt) announce(`${label}. ${meaning}`);
  }

  return {
    element: article,
    isClosed: () => open.signal.aborted,
    /** Takes its proper room and place: the page's own questions go below the agents'. */
    settle() {
      article.removeAttribute("style");
      article.dataset.lane = card.background ? "page" : "agent";
    },
    /**
     * @param {Card} now only the reviewer's notes can differ
     * @param {string} runState
     */
    update(now, runState) {
      if (now.version !== shownVersion) fill(warnings, cautions(now));
      shownVersion = now.version;
      form.update(now, runState);
    },
    /** The question is no longer open. If our answer closed it, the receipt is on its way. */
    close() {
      gone = true;
      if (!form.isSending()) conclude();
    },
  };
}
