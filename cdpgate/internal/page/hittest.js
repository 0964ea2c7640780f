/* exported elementAt, focusedElement, possibleHosts, intoFrame, isFrame */
/* global shadowOf, flatParent */

/**
 * The innermost element at a point of the viewport.
 * @param {number} x
 * @param {number} y
 */
function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  for (let root; element && (root = shadowOf(element)); ) {
    const within = root;
    const top = root.elementFromPoint(x, y);
    // Slotted text counts as its host's, so look for what the root draws beneath it.
    const inner = top !== element ? top : root.elementsFromPoint(x, y).find((e) => e.getRootNode() === within);
    if (!inner) break;
    element = inner;
  }
  return element;
}

function focusedElement() {
  let element = document.activeElement;
  for (let inner; element && (inner = shadowOf(element)?.activeElement); ) element = inner;
  return element;
}

/**
 * Those of an element and its ancestors that could have a closed shadow root unknown to us.
 * @param {Element} start
 */
function possibleHosts(start) {
  const mayHost = /-|^(article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span)$/;
  const hosts = [];
  for (let e = /** @type {Element | null} */ (start); e; e = flatParent(e)) {
    if (mayHost.test(e.localName) && !shadowOf(e)) hosts.push(e);
  }
  return hosts;
}

/** @param {Element} element */
function isFrame(element) {
  return /^(i?frame|fencedframe|object|embed)$/.test(element.localName);
}

/**
 * Turns a point of this viewport into one of a frame's, undoing zoom and 2D transforms.
 * @param {Element} frame
 * @param {number} x
 * @param {number} y
 */
function intoFrame(frame, x, y) {
  let matrix = new DOMMatrix();
  for (let e = /** @type {Element | null} */ (frame); e; e = flatParent(e)) {
    const { transform, rotate, scale } = getComputedStyle(e);
    const own = new DOMMatrix().rotate(Number.parseFloat(rotate) || 0);
    if (scale !== "none") own.scaleSelf(...scale.split(" ", 2).map(Number));
    matrix = own.multiply(new DOMMatrix(transform)).multiply(matrix);
  }
  const { a, b, c, d } = matrix.scale(frame.currentCSSZoom);
  // Whatever the transform, the centre of the box stays the centre of its bounds.
  const bounds = frame.getBoundingClientRect();
  const fromCentre = new DOMMatrix([a, b, c, d, 0, 0])
    .inverse()
    .transformPoint({ x: x - bounds.x - bounds.width / 2, y: y - bounds.y - bounds.height / 2 });
  const { offsetWidth, offsetHeight, clientLeft, clientTop } = /** @type {HTMLElement} */ (frame);
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  return {
    x: fromCentre.x + offsetWidth / 2 - clientLeft - Number.parseFloat(paddingLeft),
    y: fromCentre.y + offsetHeight / 2 - clientTop - Number.parseFloat(paddingTop),
  };
}
