/* exported tidyText, foldName, coreName, shownText, textAround, roleOf, withLabels, namesOf, labelOf, markupOf, fieldSelector, controlSelector */
/* global attr, tagOf, fits, lazy, rootOf, ancestry, referents, flatChildren */

const maxName = 300; // characters
const fieldSelector =
  "input:not([type=hidden],[type=submit],[type=button],[type=image],[type=reset]),select,textarea," +
  "[contenteditable]:not([contenteditable=false]),[role=checkbox],[role=switch],[role=radio],[role=combobox],[role=slider],[role=spinbutton]";
const controlSelector = "a,button,input,select,textarea,summary,[role=button],[role=link],[role^=menuitem],[role=tab],[role=switch],[onclick]";

/** @param {string} text */
function tidyText(text) {
  return text.replace(/\s+/g, (space) => (space === "\ufeff" ? "" : " ")).trim();
}

/**
 * A text as rules compare it. It erases all that plaintext.Fold does.
 * @param {string} text
 */
function foldName(text) {
  const plainSigns = (/** @type {string} */ part) =>
    part.replace(/[\p{Cf}\p{Default_Ignorable_Code_Point}]/gu, "").replace(/[`´ʹʻʼ‘’‚‛′]/g, "'").replace(/[“”„‟″]/g, '"').replace(/[\p{Pd}−]/gu, "-");
  const folded = plainSigns(text).normalize("NFKC").toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ").normalize("NFKC");
  return tidyText(plainSigns(folded).replaceAll("\x85", " "));
}

/**
 * A name without the signs around it, as the policy's coreOf has it. It only picks the presses to decide: the policy decides.
 * @param {string} name
 */
function coreName(name) {
  const folded = foldName(name);
  const rough = folded.replaceAll("i\u0307", "i").replace(/« | »|["«»‹›]/g, "'");
  return /[\p{L}\p{M}\p{N}](.*[\p{L}\p{M}\p{N}])?/u.exec(rough)?.[0] ?? folded;
}

/**
 * The text that a person sees in an element, without what its fields hold.
 * @param {Element} element
 * @param {number} [limit] in characters; the walk is bounded with it
 * @param {string} [skip] selects descendants to leave out
 * @param {boolean} [spoken] take a descendant's aria-label or alt as its text
 */
function shownText(element, limit = maxName, skip = "", spoken = false) {
  let text = "";
  let budget = 4 * limit;
  /** @param {Node} parent */
  function visit(parent) {
    for (const node of flatChildren(parent)) {
      if (text.length > limit || budget-- < 0) return;
      // Padding with invisible characters must not push a name past the limit.
      if (node instanceof Text) text += node.data.replace(/\p{Cf}{2,}/gu, "").replace(/\s{2,}/g, " ");
      if (!(node instanceof Element) || /^(script|style|noscript|select|textarea|desc)$/.test(tagOf(node))) continue;
      if ((skip && fits(node, skip)) || (spoken && attr(node, "aria-hidden") === "true")) continue;
      const { display, visibility } = getComputedStyle(node);
      if (display === "none" || visibility === "hidden") continue;
      const label = spoken && (attr(node, "aria-label") || attr(node, "alt"));
      const gap = label || tagOf(node) === "br" || !/^(inline|contents)$/.test(display) ? " " : "";
      if (!text.endsWith(" ")) text += gap;
      if (label) text += label;
      else visit(node);
      if (!text.endsWith(" ")) text += gap;
    }
  }
  visit(element);
  return tidyText(text).slice(0, limit).replace(/\p{Cs}/gu, "");
}

/**
 * The text just before a field, or after a box to tick: its label, where the markup names none.
 * @param {Element} field
 */
function textAround(field) {
  const directions = fits(field, "[type=checkbox],[type=radio],[role=switch],[role=checkbox]") ? ["nextSibling", "previousSibling"] : ["previousSibling"];
  for (const start of ancestry(field, 4)) {
    if (fits(start, "form,body")) break;
    let alone = true;
    for (const direction of directions) {
      let node = /** @type {Node | null} */ (start);
      for (let steps = 0; steps < 8 && node && (node = Reflect.get(Node.prototype, direction, node)); steps++) {
        if (node instanceof Element && (fits(node, fieldSelector) || Element.prototype.querySelector.call(node, fieldSelector))) {
          alone = false;
          break;
        }
        const text = node instanceof Text ? tidyText(node.data) : node instanceof Element && !fits(node, "script,style,button,[hidden]") ? shownText(node) : "";
        if (/\p{L}/u.test(text)) return text.slice(0, maxName);
      }
    }
    if (!alone) break;
  }
  return "";
}

/**
 * An element's ARIA role, for the kinds that are controls; otherwise what it declares, or "".
 * @param {Element} element
 */
function roleOf(element) {
  const declared = attr(element, "role").trim().toLowerCase().split(/\s/)[0];
  if (declared && declared !== "none" && declared !== "presentation") return declared;
  if (element instanceof HTMLInputElement) {
    const { type } = element;
    if (/^(submit|button|image|reset|file)$/.test(type)) return "button";
    if (type === "checkbox" && element.hasAttribute("switch")) return "switch";
    return { checkbox: type, radio: type, range: "slider", number: "spinbutton", search: "searchbox" }[type] ?? "textbox";
  }
  if (element instanceof HTMLSelectElement) return element.multiple || element.size > 1 ? "listbox" : "combobox";
  const tag = tagOf(element);
  if (tag === "a" || tag === "area") return fits(element, "[*|href]") ? "link" : "";
  return tag === "button" || tag === "summary" ? "button" : tag === "textarea" ? "textbox" : "";
}

/** @type {(element: Element) => string[]} */
function ariaNames(element) {
  const labelledBy = referents(element, "aria-labelledby").map((e) => attr(e, "aria-label") || shownText(e));
  return [labelledBy.join(" "), attr(element, "aria-label")];
}

/** @type {(() => Map<Element | null, HTMLLabelElement[]>) | undefined} */
let labelIndex;

/**
 * Finds the document's labels once for all that read names, since each element's own list searches the whole of it.
 * No script of the page may run during read.
 * @type {<T>(read: () => T) => T}
 */
function withLabels(read) {
  const outer = labelIndex;
  labelIndex ??= lazy(() => Map.groupBy(document.querySelectorAll("label"), (label) => label.control));
  try {
    return read();
  } finally {
    labelIndex = outer;
  }
}

/** @param {Element} element */
function labelText(element) {
  const { labels } = /** @type {{labels?: unknown}} */ (element);
  if (!(labels instanceof NodeList)) return "";
  const found = labelIndex && rootOf(element) === document ? (labelIndex().get(element) ?? []) : [...labels];
  return found.map((label) => shownText(/** @type {Element} */ (label), maxName, "button,[role=alert]")).join(" ");
}

/**
 * Everything that a button or link is called, its accessible name first.
 * @param {Element} element
 * @param {string} [skip] selects descendants whose text is not its own
 */
function namesOf(element, skip) {
  const names = [...ariaNames(element), labelText(element), attr(element, "alt")];
  if (element instanceof HTMLInputElement) names.push(element.value || (element.type === "submit" ? "Submit" : ""));
  else names.push(shownText(element, maxName, skip, true), shownText(element, maxName, skip));
  names.push(attr(element, "title"));
  if (!names.some(Boolean)) {
    names.push(Element.prototype.querySelector.call(element, "svg title")?.textContent ?? "");
    for (const side of ["::before", "::after"]) names.push(/^"(.*)"$/.exec(getComputedStyle(element, side).content)?.[1] ?? "");
  }
  return [...new Set(names.map((name) => tidyText(name).slice(0, maxName)))].filter(Boolean);
}

/**
 * A field's label as a person reads it.
 * @param {Element} field
 */
function labelOf(field) {
  const [labelledBy, spoken] = ariaNames(field);
  const own = fits(field, ":is([role=switch],[role=checkbox],[role=radio]):not(input)") ? shownText(field) : "";
  const label = labelledBy || labelText(field).trim() || spoken || own || textAround(field) || attr(field, "placeholder") || attr(field, "title");
  return tidyText(label).replace(/[\s:：*]+$/, "").slice(0, maxName);
}

/**
 * What the page's author calls an element, for want of words that a person sees.
 * @param {Element} element
 */
function markupOf(element, names = ["name", "id", "class"]) {
  return names.map((name) => attr(element, name).slice(0, maxName)).join(" ").replace(/([a-z])([A-Z])/g, "$1 $2");
}
