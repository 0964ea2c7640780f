// The list of open questions, and the first page.
import { questionCard } from "./card.js";
import { blank, element, fill, part } from "./dom.js";
import { onFeed } from "./feed.js";
import { counted } from "./words.js";
/** @import { Card, Visit } from "./types.js" */

const keptClosed = 3;
const maxClosed = 100; // while nothing may move

/**
 * Nothing moves under the pointer. New cards go at the end and closed ones keep their room, until the pointer has left.
 * A finger gives no such sign, so there they stay until they are dismissed.
 * @param {Visit} visit
 * @param {(card: Card) => boolean} wanted
 */
export function deck(visit, wanted) {
  const list = element("div", "deck");
  /** @type {Map<string, ReturnType<typeof questionCard>>} */
  const cards = new Map();

  /** @param {string} id */
  function remove(id) {
    const card = cards.get(id)?.element;
    if (card?.contains(document.activeElement)) part("main").focus({ preventScroll: true });
    card?.remove();
  }

  /** @param {number} kept */
  function dropClosed(kept) {
    for (const [id] of [...cards].filter(([, card]) => card.isClosed()).slice(0, -kept)) {
      remove(id);
      cards.delete(id);
    }
  }

  function tidy() {
    dropClosed(keptClosed);
    for (const card of cards.values()) card.settle();
  }
  list.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && tidy());

  onFeed(visit.signal, ({ questions, runs }) => {
    const first = cards.size === 0;
    const open = new Map(questions.filter(wanted).map((question) => [question.id, question]));
    for (const [id, question] of open) {
      let card = cards.get(id);
      if (!card) {
        cards.set(id, (card = questionCard(visit, question, () => remove(id))));
        list.append(card.element);
      }
      if (!card.isClosed()) card.update(question, runs.find((run) => run.id === question.run)?.state ?? "");
    }
    for (const [id, card] of cards) if (!open.has(id) && !card.isClosed()) card.close();
    if (first || !(list.matches(":hover") || matchMedia("(pointer: coarse)").matches)) tidy();
    else dropClosed(maxClosed);
  });
  return list;
}

/**
 * @param {Visit} visit
 * @param {string} [only] the id of the question that a link leads to
 */
export function questionsPage(visit, only) {
  const list = deck(visit, ({ id }) => !only || id === only);
  const rest = element("div", "");
  const legend = element("p", "quiet", "Text ", element("span", "theirs", "like this"), " comes from a page or the agent.");
  let shown = "";
  onFeed(visit.signal, ({ questions, runs }) => {
    const others = questions.filter(({ id }) => id !== only).length;
    const state = `${questions.length} ${others} ${runs.length}`;
    if (state === shown) return;
    shown = state;
    legend.classList.toggle("unseen", questions.length === 0);
    const all = element("p", "", element("a", { href: "/" }, others ? `See ${counted(others, "other open question")}` : "See all questions"));
    const toRuns = element("a", { href: "/runs" }, runs.length ? `See ${counted(runs.length, "live run")}` : "See earlier runs");
    if (only) {
      fill(rest, list.firstChild ? all : blank("This question has closed",
        element("p", "", "It was answered, expired or was withdrawn. Its run’s timeline says which."), all, element("p", "", toRuns)));
    } else {
      fill(rest, others === 0 && blank("Nothing is waiting for you",
        element("p", "", "When an agent needs approval, its question appears here at once."), element("p", "", toRuns)));
    }
  });
  return [element("div", "heading", element("h1", "", only ? "Question" : "Questions"), legend), list, rest];
}
