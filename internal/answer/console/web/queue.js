// The compact list of questions, grouped by run.
import { runPath } from "./api.js";
import { clock } from "./card.js";
import { verdict } from "./closed.js";
import { arrange, button, element, fill } from "./dom.js";
import { isChanged } from "./evidence.js";
import { name, sentence, theirs } from "./theirs.js";
import { badge, counted, stateBadge } from "./words.js";
/** @import { Asking, Card, Child, Standing, Status } from "./types.js" */

/** @param {Card} card the values that best tell it from its neighbours */
function firstValues({ fields = [], facts = [] }) {
  const values = [...facts, ...fields].filter(({ value, heads, folded }) => value && !heads && !folded);
  const telling = new Set([...values.filter(({ typed }) => typed), ...values.filter(isChanged), ...values]);
  return [...telling].slice(0, 3).map(({ value }) => [theirs(value.slice(0, 60).replace(/\s+/g, " ")), " "]);
}

/** @param {Asking} asking open ones first, and of those the agent's */
const rank = ({ open, card }) => (open ? Number(!!card?.background) : 2);

/**
 * @param {AbortSignal} signal
 * @param {(key: string) => void} choose
 */
export function queue(signal, choose) {
  const list = element("nav", { class: "queue", "aria-label": "Questions by run" });
  /** @type {Map<string, {element: HTMLElement, state?: string, drawn?: AbortController}>} */
  let parts = new Map();

  /**
   * @param {Asking[]} questions
   * @param {Status[]} runs
   * @param {Map<string, Standing[]>} standing by run
   * @param {string} current
   */
  function update(questions, runs, standing, current) {
    const before = parts;
    parts = new Map();
    /** @type {(key: string, make: () => HTMLElement, state?: string, content?: (drawn: AbortSignal) => Child) => HTMLElement} */
    const part = (key, make, state, content) => {
      const one = before.get(key) ?? { element: make() };
      if (content && one.state !== state) {
        one.drawn?.abort();
        Object.assign(one, { state, drawn: new AbortController() });
        fill(one.element, content(AbortSignal.any([signal, one.drawn?.signal ?? signal])));
      }
      before.delete(key);
      parts.set(key, one);
      return one.element;
    };
    /** @type {(key: string, classes: string, state: string, content: (drawn: AbortSignal) => Child) => HTMLElement} */
    const row = (key, classes, state, content) =>
      Object.assign(part(key, () => button("", "", () => choose(key)), state, content), { className: classes, ariaCurrent: key === current ? "true" : null });

    const byRun = Map.groupBy(questions.filter(({ run }) => run), ({ run }) => run);
    for (const [run, answers] of standing) if (answers.length && !byRun.has(run)) byRun.set(run, []);
    const groups = [...byRun].map(([id, own]) => ({ id, own: own.sort((x, y) => rank(x) - rank(y)), run: runs.find((run) => run.id === id) }));
    groups.sort((x, y) => Number(!x.run) - Number(!y.run) || x.id.localeCompare(y.id));
    arrange(list, groups.map(({ id, own, run }) => {
      const group = part(`group ${id}`, () => element("section", ""));
      const about = run ?? own[0]?.card;
      const stands = standing.get(id)?.length;
      arrange(group, [
        part(`heading ${id}`, () => element("h2", ""), `${run?.state}`, () => [
          element("a", { href: runPath(id) }, name(about?.policy) || "Run"), " ", run?.state !== "running" && stateBadge(run?.state ?? "ended"),
          element("span", "aside", name(id), about?.server && [" on ", name(about.server)]),
        ]),
        ...own.map((asking) => {
          const { card, open, ending } = asking;
          const { label, tone } = verdict(asking);
          return row(asking.id, open ? "row" : "row done", open ? `${card?.version}` : label, (drawn) => [
            element("span", "line", element("code", "", name(asking.id)),
              open && card?.background && badge("by the page"), open && (card?.agent_supplied || !!card?.findings?.length) && badge("take care", "bad"),
              open ? clock(asking, drawn) : badge(label, tone)),
            element("span", "summary", sentence((card?.summary ?? ending?.summary ?? "").slice(0, 300))),
            card && element("span", "gist", firstValues(card)),
          ]);
        }),
        ...(stands ? [row(id, "row stands", `${stands}`, () => counted(stands, "standing answer"))] : []),
      ]);
      return group;
    }));
    for (const gone of before.values()) gone.drawn?.abort();
    return groups.length > 0;
  }

  return { element: list, update, row: (/** @type {string} */ key) => parts.get(key)?.element };
}
