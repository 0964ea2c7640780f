/* exported lazy, attr, tagOf, fits, formProperty, ancestry, elementsIn, isShown, ownerOf, rootOf, referents, within */
/* global shadowOf, flatParent, flatChildren */
// A form's inputs shadow its properties (<input name="action">), so these go through the prototypes.

/**
 * Builds a table at its first use: most frames never need one.
 * @template T
 * @param {() => T} build
 * @returns {() => T}
 */
function lazy(build) {
  /** @type {T} */
  let value;
  return () => (value ??= build());
}

/** @type {(element: Element, name: string) => string} */
function attr(element, name) {
  return Element.prototype.getAttribute.call(element, name) ?? "";
}

/** @type {(element: Element) => string} */
function tagOf(element) {
  return Reflect.get(Element.prototype, "localName", element);
}

/** @type {(element: Element, selector: string) => boolean} */
function fits(element, selector) {
  return Element.prototype.matches.call(element, selector);
}

/**
 * @template {"action" | "method" | "elements"} K
 * @param {HTMLFormElement} form
 * @param {K} name
 * @returns {HTMLFormElement[K]}
 */
function formProperty(form, name) {
  return Reflect.get(HTMLFormElement.prototype, name, form);
}

/** @param {Element} element */
function rootOf(element) {
  return /** @type {Document | ShadowRoot} */ (Node.prototype.getRootNode.call(element));
}

/**
 * An element and those that it is rendered in, innermost first.
 * @param {Element} element
 */
function ancestry(element, most = Infinity) {
  const all = [];
  for (let e = /** @type {Element | null} */ (element); e && all.length < most; e = flatParent(e)) all.push(e);
  return all;
}

/** @type {(element: Element, selector: string) => Element | undefined} */
function within(element, selector) {
  return ancestry(element).find((e) => fits(e, selector));
}

/**
 * The elements beneath a node that match, through shadow roots, in the order shown.
 * @param {Node} scope
 * @param {string} selector
 */
function elementsIn(scope, selector) {
  const maxElements = 500000; //limit:page-elements
  const { querySelectorAll } = /** @type {ParentNode} */ (Object.getPrototypeOf(scope));
  // With no shadow root or slot in the way, the browser's own search gives the same. The tags left out can be neither.
  const others = [scope, ...querySelectorAll.call(scope, ":not(a,b,i,br,td,tr,li,img,path,label,input,option,button)")];
  const flat = !others.some((e) => e instanceof HTMLSlotElement || (e instanceof Element && shadowOf(e)));
  if (flat && querySelectorAll.call(scope, "*").length <= maxElements) return [...querySelectorAll.call(scope, selector)];
  const found = [];
  const pending = [scope];
  const walker = document.createTreeWalker(document, NodeFilter.SHOW_ELEMENT); // It is four times as quick as a list of children.
  for (let seen = 0, node; (node = pending.pop()); seen++) {
    if (seen > maxElements) throw new Error(`the page has more than ${maxElements} elements`);
    if (node !== scope && fits(/** @type {Element} */ (node), selector)) found.push(/** @type {Element} */ (node));
    if (node instanceof HTMLSlotElement) {
      for (const child of [...flatChildren(node)].reverse()) if (child instanceof Element) pending.push(child);
      continue;
    }
    walker.currentNode = (node instanceof Element && shadowOf(node)) || node;
    for (let child = walker.lastChild(); child; child = walker.previousSibling()) pending.push(child);
  }
  return found;
}

/** @param {Element} element */
function isShown(element) {
  if (Element.prototype.checkVisibility.call(element, { visibilityProperty: true })) return true;
  const parent = getComputedStyle(element).display === "contents" && flatParent(element);
  return Boolean(parent && Element.prototype.checkVisibility.call(parent, { visibilityProperty: true }));
}

/**
 * The form that an element belongs to or sits in.
 * @param {Element} element
 */
function ownerOf(element) {
  const { form } = /** @type {{form?: unknown}} */ (element);
  if (form instanceof HTMLFormElement) return form;
  return ancestry(element).find((e) => e instanceof HTMLFormElement) ?? null;
}

/**
 * The elements that an attribute such as aria-labelledby points to.
 * @type {(element: Element, name: string) => Element[]}
 */
function referents(element, name) {
  const ids = attr(element, name).match(/\S+/g) ?? [];
  return ids.slice(0, 16).flatMap((id) => rootOf(element).getElementById?.(id) ?? []);
}
