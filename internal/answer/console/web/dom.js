// Builds elements. A string only ever becomes a text node.
/** @import { Child } from "./types.js" */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes a string is the class
 * @param {Child[]} children
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value) made.setAttribute(name, value);
  }
  fill(made, children);
  return made;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const content = document.createDocumentFragment();
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child && child !== true) content.append(child);
  };
  add(children);
  parent.replaceChildren(content);
}

/**
 * @param {string} label
 * @param {string} classes
 * @param {(event: MouseEvent) => unknown} act
 */
export function button(label, classes, act) {
  const made = element("button", { type: "button", class: classes }, label);
  made.addEventListener("click", act);
  return made;
}

/** @param {string} id an element of index.html */
export const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * A term and its description, or nothing if there is no description.
 * @param {Child} term
 * @param {Child} description
 */
export const row = (term, description) => description && element("div", "", element("dt", "", term), element("dd", "", description));

/**
 * What a page shows when it has nothing else.
 * @param {string} heading
 * @param {Child[]} children
 */
export const blank = (heading, ...children) => element("div", "blank", element("h2", "", heading), children);

/** @param {string} text for screen readers, in our own words */
export function announce(text) {
  fill(part("announcer"), element("p", "", text));
}

/**
 * Opens a modal dialog, which Escape closes.
 * @param {string} label
 * @param {string} classes
 * @param {(close: () => void) => Child} content
 */
export function modal(label, classes, content) {
  const dialog = element("dialog", { class: classes, "aria-label": label });
  fill(dialog, content(() => dialog.close()));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * Puts these children in the list, and leaves alone those that are there, which keeps focus and selection.
 * @param {HTMLElement} list
 * @param {HTMLElement[]} children
 */
export function arrange(list, children) {
  const wanted = new Set(/** @type {Element[]} */ (children));
  for (const child of [...list.children]) if (!wanted.has(child)) child.remove();
  let next = list.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else list.insertBefore(child, next);
  }
}
