// The questions of some runs: a list, and beside it the one that is open. The first page has those of all runs.
import { openCard } from "./card.js";
import { closedCard, followEnding } from "./closed.js";
import { blank, button, element, fill } from "./dom.js";
import { onFeed } from "./feed.js";
import { queue } from "./queue.js";
import { followStanding, standingList } from "./standing.js";
import { counted } from "./words.js";
/** @import { Asking, Session, Snapshot, Visit } from "./types.js" */

const keptClosed = 20;

/** @type {WeakMap<Session, Map<string, Asking>>} what this tab has seen, so that a closed question outlasts a look at another page */
const seen = new WeakMap();

/**
 * @param {Visit} visit
 * @param {(about: {run: string}) => boolean} wanted
 * @param {(id: string, chosen: boolean) => void} moved hears which question is open, if any
 */
function inbox(visit, wanted, moved) {
  const all = seen.get(visit.session) ?? new Map();
  seen.set(visit.session, all);
  const standing = followStanding(visit.signal, wanted, draw);
  const list = queue(visit.signal, choose);
  const pane = element("div", "pane");
  const back = button("‹ All questions", "plain back", () => choose(""));
  const whole = element("div", "inbox", list.element, pane);
  /** @type {Snapshot["runs"]} */
  let runs = [];
  /** @type {{key: string, as?: string, leaving?: AbortController, view?: {element: HTMLElement, update: () => void}}} key is a question's id, or a run's for its standing answers */
  let shown = { key: "" };

  /** @returns {Asking[]} */
  const mine = () => [...all.values()].filter(wanted);
  const waiting = () => mine().filter(({ open }) => open).sort((x, y) => Number(!!x.card?.background) - Number(!!y.card?.background));

  /** @param {Asking} asking */
  const follow = (asking) => followEnding(visit.signal, asking, draw);

  /** @param {string} key */
  function show(key) {
    shown = { leaving: shown.leaving, key };
    const asking = all.get(key);
    if (asking && !asking.open) follow(asking);
    draw();
  }

  /** @param {string} key */
  function choose(key) {
    const before = shown.key;
    whole.classList.toggle("reading", !!key);
    show(key);
    moved(all.has(key) ? key : "", true);
    list.row(key)?.scrollIntoView({ block: "nearest" });
    if (key) shown.view?.element.focus({ preventScroll: true });
    else list.row(before)?.focus();
  }

  /**
   * @param {Visit} stay
   * @param {Asking} [asking]
   */
  function view(stay, asking) {
    if (!asking) return standingList(stay, shown.key, () => standing.get(shown.key) ?? []);
    if (!asking.open) return closedCard(asking, choose, () => waiting()[0]?.id, () => !!standing.get(asking.run)?.length);
    return openCard(stay, asking, () => runs.find(({ id }) => id === asking.run)?.state ?? "", (receipt) => {
      Object.assign(asking, { receipt, open: false });
      follow(asking);
      draw();
    });
  }

  function draw() {
    const asking = all.get(shown.key);
    const as = shown.key && `${asking?.open}`;
    if (as !== shown.as) {
      const focused = pane.contains(document.activeElement);
      shown.leaving?.abort();
      const leaving = new AbortController();
      shown = { key: shown.key, as, leaving, view: as ? view({ ...visit, signal: AbortSignal.any([visit.signal, leaving.signal]) }, asking) : undefined };
      fill(pane, shown.view ? [back, shown.view.element] : element("p", "quiet choose", "Choose a question from the list."));
      if (focused) shown.view?.element.focus({ preventScroll: true });
    }
    shown.view?.update();
    whole.hidden = !list.update(mine(), runs, standing, shown.key) && !shown.key;
  }

  /** @param {Snapshot} snapshot */
  function take({ questions, runs: live }) {
    runs = live;
    const open = new Set(questions.map(({ id }) => id));
    const waited = waiting().length;
    for (const card of questions) {
      const asking = all.get(card.id) ?? { id: card.id, run: card.run };
      all.set(card.id, Object.assign(asking, { card, open: !asking.receipt }));
    }
    for (const asking of mine().filter(({ id, open: was }) => was && !open.has(id))) {
      asking.open = false;
      follow(asking);
    }
    const closed = [...all.values()].filter(({ id }) => !open.has(id) && id !== shown.key);
    for (const { id } of closed.slice(0, -keptClosed)) all.delete(id);
    return waited;
  }

  /** @param {string} [linked] the question that a link names */
  function start(linked) {
    let first = true;
    for (const asking of mine()) if (!asking.open) follow(asking);
    onFeed(visit.signal, (snapshot) => {
      const waited = take(snapshot);
      const [next] = waiting();
      if (first && linked) {
        if (!all.has(linked)) all.set(linked, { id: linked, run: "", open: false });
        whole.classList.add("reading");
        show(linked);
      } else if (next && (first || (waited === 0 && all.get(shown.key)?.open !== true && !standing.has(shown.key)))) {
        // Only the first opens by itself: an answer never puts the next question under the pointer.
        whole.classList.remove("reading");
        show(next.id);
        moved("", false);
      } else draw();
      first = false;
    });
  }

  return { element: whole, start, choose, waiting };
}

/**
 * The questions on a run's page. A press in the picture may raise one, so a button says when it is out of sight.
 * @param {Visit} visit
 * @param {(about: {run: string}) => boolean} wanted
 */
export function runQuestions(visit, wanted) {
  const questions = inbox(visit, wanted, () => {});
  let inSight = false;
  const call = button("", "primary call", () => {
    questions.element.scrollIntoView({ block: "center" });
    questions.choose(questions.waiting()[0].id);
  });
  function drawCall() {
    const { length } = questions.waiting();
    call.hidden = inSight || length === 0;
    call.textContent = `Show ${counted(length, "question")}`;
  }
  const sight = new IntersectionObserver((changes) => {
    inSight = changes[changes.length - 1].isIntersecting;
    drawCall();
  }, { rootMargin: "-10% 0px -40% 0px" });
  sight.observe(questions.element);
  visit.signal.addEventListener("abort", () => sight.disconnect());
  questions.start();
  onFeed(visit.signal, drawCall);
  return [call, questions.element];
}

/**
 * @param {Visit} visit
 * @param {string} [linked] the id of the question that a link leads to
 */
export function questionsPage(visit, linked) {
  const questions = inbox(visit, () => true, (id, chosen) => {
    const path = id ? `/questions/${encodeURIComponent(id)}` : "/";
    if (path !== location.pathname) history[chosen ? "pushState" : "replaceState"](null, "", path);
  });
  const toRuns = element("a", { href: "/runs" });
  const none = blank("Nothing is waiting for you", element("p", "", "When an agent needs approval, its question appears here at once."), element("p", "", toRuns));
  const legend = element("p", "quiet legend");
  none.hidden = true;
  questions.start(linked);
  onFeed(visit.signal, ({ runs, questions: open }) => {
    none.hidden = false;
    toRuns.textContent = runs.length ? `See ${counted(runs.length, "live run")}` : "See earlier runs";
    fill(legend, open.length ? ["Text ", element("span", "theirs", "like this"), " comes from a page or the agent."] : "No question is open.");
  });
  return element("div", "questions", element("div", "heading", element("h1", "", "Questions"), legend), questions.element, none);
}
