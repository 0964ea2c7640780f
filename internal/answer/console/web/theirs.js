// Shows text that a page or an agent chose: set apart from ours, isolated, and with nothing invisible in it.
import { button, element, fill } from "./dom.js";
/** @import { Child } from "./types.js" */

const shownCharacters = 300;
const shownLines = 6;
const invisible = /([\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])\1*/gu;
const quotedOrAddress = new RegExp([
  /"(?:[^"\\]|\\.)*"/,
  /“.*”/, // not escaped, so it ends at the last mark
  /(?<=^(?:Asked: )?(?:Open|Opened|The page went to|(?:Send|Sent|Tried to send|Blocked|Allowed:) [A-Z]\S*) ).+?(?=(?: in a new tab)?$)/,
  /(?<=^Blocked )\S+$/,
  /\bhttps?:\/\/\S+/,
].map((pattern) => pattern.source).join("|"), "gs");

/**
 * Replaces each match, and passes the text between through `between`.
 * @param {string} text
 * @param {RegExp} pattern
 * @param {(match: RegExpExecArray) => Child} matched
 * @param {(text: string) => Child} between
 */
function split(text, pattern, matched, between) {
  const parts = [];
  let from = 0;
  for (const match of text.matchAll(pattern)) {
    parts.push(between(text.slice(from, match.index)), matched(match));
    from = match.index + match[0].length;
  }
  return [parts, between(text.slice(from))];
}

/** @param {RegExpExecArray} match a run of one invisible character */
function mark([run, character]) {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  const name = { "\n": "↵", "\t": "⇥" }[character] ?? `U+${code}`;
  const times = run.length / character.length;
  return [element("bdi", { class: "mark", dir: "ltr" }, times > 1 ? `${name}×${times}` : name), character === "\n" && "\n"];
}

/** @param {string} text */
const visible = (text) => split(text, invisible, mark, (plain) => plain);

/**
 * A name of a person, policy or rule: isolated, but not marked as the page's.
 * @param {string | undefined} text
 */
export const name = (text) => text && element("bdi", "name", visible(text));

/** @param {string} text */
export function theirs(text) {
  if (text === "") return element("span", "quiet", "empty");
  const start = text.slice(0, shownCharacters).split("\n", shownLines).join("\n");
  const shown = element("bdi", { class: "theirs", translate: "no" }, visible(start));
  if (start === text) return shown;
  const more = button(`Show all ${text.length.toLocaleString("en")} characters`, "more", () => {
    fill(shown, visible(text));
    shown.classList.add("whole");
    shown.tabIndex = 0;
    shown.focus();
    more.remove();
  });
  return element("span", "", shown, " ", more);
}

/**
 * One of the server's sentences, in which quotations and addresses are the page's.
 * @param {string} text
 */
export const sentence = (text) => split(text, quotedOrAddress, ([found]) => theirs(unquote(found)), visible);

/** @param {string} text */
const unquote = (text) => (/^".*"$/s.test(text) ? text.slice(1, -1).replace(/\\(["\\])/g, "$1") : text.replace(/^“(.*)”$/s, "$1"));
