// What the list of runs and the timeline have in common.
import { counted } from "./words.js";
/** @import { Counts } from "./types.js" */

/** @param {Counts} counts */
export const totalsOf = ({ actions, questions, writes, blocked }) =>
  [counted(actions, "action"), counted(questions, "question"), counted(writes, "write"), `${blocked.toLocaleString("en")} blocked`];

/** @param {string} text for comparing: the page's layout decides where there is space */
export const withoutSpaces = (text) => text.toLowerCase().replace(/\s+/g, "");

/**
 * Keeps controls in the address, so that Back, a reload and a copied link find them as they were.
 * @param {Record<string, HTMLInputElement | HTMLSelectElement>} controls by their parameter's name
 * @param {() => unknown} changed
 */
export function inAddress(controls, changed) {
  for (const [key, control] of Object.entries(controls)) {
    const usual = control.value;
    control.value = new URLSearchParams(location.search).get(key) ?? usual;
    control.value ||= usual; // A menu has no such choice.
    control.addEventListener("input", () => {
      changed();
      const address = new URL(location.href);
      if (control.value === usual) address.searchParams.delete(key);
      else address.searchParams.set(key, control.value);
      history.replaceState(null, "", address);
    });
  }
}
