// A JSON body as a tree. Quotation marks, indexes and types are ours, outside the page's text, so no value can pose as another type.
import { element } from "./dom.js";
import { name, theirs } from "./theirs.js";
/** @import { Child, Field } from "./types.js" */

const maxIndented = 8;

/** @param {string | number} key */
const label = (key) => element("span", "key", typeof key === "number" ? element("code", "quiet", `[${key}]`) : theirs(key));

/** @param {Field} field */
const typed = ({ value, json }) => (json?.type === "string"
  ? element("span", "string", value && theirs(value))
  : element("span", "", element("span", "literal", theirs(value)), " ", json?.type !== "null" && element("span", "aside", name(json?.type))));

/**
 * @param {Field[]} fields each has its place in the JSON
 * @param {(field: Field) => Child} marks
 */
export function tree(fields, marks) {
  /** @type {{key?: string | number, list: HTMLElement}[]} the containers of the last value, outermost first */
  const within = [{ list: element("ul", "tree") }];
  for (const field of fields.toSorted((x, y) => (x.json?.order ?? 0) - (y.json?.order ?? 0))) {
    const path = field.json?.path ?? [];
    path.slice(0, -1).forEach((key, depth) => {
      if (within[depth + 1]?.key === key) return;
      const list = element("ul", depth < maxIndented ? "" : "deep");
      within[depth].list.append(element("li", "", label(key), list));
      within.splice(depth + 1, Infinity, { key, list });
    });
    within.length = path.length;
    within[path.length - 1].list.append(element("li", "leaf", label(path[path.length - 1]), element("span", "", typed(field),
      field.label !== field.name && [" ", element("span", "aside", "shown as ", theirs(field.label))], marks(field))));
  }
  return within[0].list;
}
