// The list of runs: those that are live, from the feed, and below them the others, newest first.
import { explain, get, Refusal, runPath } from "./api.js";
import { arrange, blank, button, element, fill } from "./dom.js";
import { onFeed } from "./feed.js";
import { byVisibility, repeat } from "./lifetime.js";
import { inAddress, withoutSpaces } from "./listing.js";
import { runRow } from "./runrow.js";
import { isLive } from "./words.js";
/** @import { Listed, Visit } from "./types.js" */

const pageSize = 50;
const justEnded = 5;
const typingPause = 200;

/** @param {Visit} visit */
export function runsPage({ signal }) {
  /** @type {Map<string, Listed>} what the feed has, and the last few that it had: an old run must not vanish as it ends */
  const watched = new Map();
  let fed = new Set();
  /** @type {string[]} in the order in which they left the feed */
  let left = [];
  /** @type {Map<string, Listed>} what the server has found for the search */
  let found = new Map();
  /** @type {Map<string, {run: Listed, link: HTMLElement, item: HTMLElement}>} what is shown */
  let rows = new Map();
  /** @type {{next: string, run: string, top: number} | undefined} where the reader was, until they are there again */
  let place = history.state?.place;
  let asking = new AbortController();
  let next = ""; // where older runs begin, if there are any
  let [busy, stale, typing] = [false, false, 0];

  const search = element("input", { type: "search", maxlength: "200", placeholder: "Name, id, person or verdict", "aria-label": "Search the runs" });
  const lists = Object.entries({ "Live": element("ul", "rows"), "Just ended": element("ul", "rows"), "Past": element("ul", "rows") });
  const status = element("p", { class: "quiet", role: "status" });
  const problem = element("p", { class: "callout bad", role: "alert" });
  const older = button("Show older runs", "", () => busy || load(next));
  const none = blank("No runs yet",
    element("p", "", "A run appears here when an agent connects, or is started with ", element("code", "", "sallyport run"), "."));

  /** @param {Listed} run its link stays the same element, and so keeps the focus */
  function rowOf(run) {
    const old = rows.get(run.id);
    const link = old?.link ?? element("a", { href: runPath(run.id) });
    if (old?.run !== run || isLive(run.state)) fill(link, runRow(run));
    return { run, link, item: old?.item ?? element("li", "", link) };
  }

  function draw() {
    const words = search.value.split(/\s+/).map(withoutSpaces).filter(Boolean);
    const shown = [...new Map([...found, ...watched]).values()].sort((a, b) => (a.id < b.id ? 1 : -1)).map(rowOf)
      .filter(({ run, link }) => !watched.has(run.id) || words.every((word) => withoutSpaces(link.textContent ?? "").includes(word)));
    rows = new Map(shown.map((row) => [row.run.id, row]));
    /** @param {Listed} run */
    const headingOf = (run) => (isLive(run.state) ? "Live" : watched.has(run.id) ? "Just ended" : "Past");
    for (const [heading, list] of lists) arrange(list, shown.filter(({ run }) => headingOf(run) === heading).map(({ item }) => item));
    const empty = !busy && !problem.textContent && shown.length === 0;
    const says = words.length === 0 ? "" : busy ? "Searching…" : empty ? "No run matches." : "";
    if (status.textContent !== says) status.textContent = says;
    [older.hidden, none.hidden] = [!next, !empty || words.length > 0];
  }

  /**
   * One page, up to where a search ran out of time.
   * @param {string} before
   * @param {AbortSignal} wanted
   */
  async function fetchPage(before, wanted) {
    /** @type {Listed[]} */
    const page = await get(`/runs?${new URLSearchParams({ limit: String(pageSize), before, q: search.value })}`, wanted);
    const cut = page.findIndex((run) => run.resume);
    return { runs: cut < 0 ? page : page.slice(0, cut), rest: page[cut]?.resume ?? page[pageSize - 1]?.id ?? "" };
  }

  /** @param {string} before "" starts afresh */
  async function load(before) {
    asking.abort();
    asking = new AbortController();
    const wanted = AbortSignal.any([signal, asking.signal]);
    const into = before ? found : new Map();
    const enough = into.size + pageSize;
    [busy, stale, problem.textContent] = [true, false, ""];
    draw();
    try {
      do {
        const { runs, rest } = await fetchPage(before, wanted);
        for (const run of runs) into.set(run.id, run);
        for (const [id, run] of watched) run.summary ??= into.get(id)?.summary;
        [found, next, before] = [into, rest, rest];
        draw();
      } while (next && (into.size < enough || (place && next > place.next)));
    } catch (error) {
      if (wanted.aborted) return;
      [stale, problem.textContent] = [!before, explain(error)];
    }
    busy = false;
    draw();
    const link = place && rows.get(place.run)?.link;
    if (place && link) scrollBy(0, link.getBoundingClientRect().top - place.top);
    link?.focus({ preventScroll: true });
    place = undefined;
  }

  /**
   * Asks for what the feed does not tell: a live run's counts, how a run ended, and a record that was still being read.
   * @param {AbortSignal} spell
   */
  async function refresh(spell) {
    for (const [id, run] of new Map([...found, ...watched])) {
      if (spell.aborted || (run.summary?.label && !isLive(run.state))) continue;
      /** @type {Listed | undefined} */
      const now = await get(`${runPath(id)}?summary`, spell).catch((error) => {
        if (!(error instanceof Refusal)) throw error; // The feed says that the connection is lost.
        return error.reason === "no_run" ? undefined : { ...run, state: isLive(run.state) ? "unknown" : run.state };
      });
      const live = fed.has(id) && watched.get(id);
      if (live) live.summary = now?.summary ?? live.summary;
      for (const runs of live ? [] : [watched, found]) {
        if (!now) runs.delete(id);
        else if (runs.has(id)) runs.set(id, { server: run.server, ...now });
      }
      if (!live) draw();
    }
    draw();
    if (!stale || busy) return;
    stale = false; // A run may have begun and ended between two snapshots.
    const into = found;
    const { runs, rest } = await fetchPage("", AbortSignal.any([spell, asking.signal]));
    const gap = runs.length === pageSize && !into.has(rest);
    if (gap || problem.textContent) await load("");
    else for (const run of runs) into.set(run.id, { ...into.get(run.id), ...run });
  }

  /** @param {Event} event the place is that of a pressed row, or else of the first in view */
  function keepPlace({ target }) {
    if (place) return;
    const inView = [...rows].map(([run, { link }]) => ({ next, run, top: link.getBoundingClientRect().top })).filter(({ top }) => top > -100);
    const pressed = inView.find(({ run }) => rows.get(run)?.link === target);
    history.replaceState({ place: pressed ?? (scrollY > 0 ? inView.sort((a, b) => a.top - b.top)[0] : undefined) }, "");
  }
  for (const type of ["click", "scrollend"]) document.addEventListener(type, keepPlace, { capture: true, signal });

  inAddress({ q: search }, () => {
    asking.abort();
    [busy, place] = [true, undefined];
    clearTimeout(typing);
    typing = window.setTimeout(() => load(""), typingPause);
    draw();
  });
  onFeed(signal, ({ runs }) => {
    const before = fed;
    fed = new Set(runs.map(({ id }) => id));
    left = [...left, ...before].filter((id) => !fed.has(id));
    for (const run of runs) watched.set(run.id, { ...run, summary: watched.get(run.id)?.summary });
    for (const id of left.splice(0, left.length - justEnded)) {
      watched.delete(id);
      stale = true;
    }
    stale ||= !search.value; // A search costs more.
    draw();
  });
  load("");
  byVisibility(signal, (spell, visible) => visible && repeat(1000, spell, () => refresh(spell).catch(() => (stale = true))));

  return element("div", "runs", element("div", "heading", element("h1", "", "Runs"), search), problem,
    lists.map(([heading, list]) => element("section", "", element("h2", "", heading), list)), status, none, older);
}
