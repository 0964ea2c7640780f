/* exported closedRoots, shadowOf, flatParent, flatChildren */

/**
 * Closed shadow roots that the gate has handed to this world, by host. No script can find them by itself.
 * @type {WeakMap<Element, ShadowRoot>}
 */
const closedRoots = new WeakMap();

/** @param {Element} element */
function shadowOf(element) {
  // A form's inputs can shadow its properties.
  const open = element.shadowRoot;
  return open instanceof ShadowRoot ? open : (closedRoots.get(element) ?? null);
}

/**
 * The element that a node is rendered in, through slots and shadow roots.
 * @param {Node} node
 * @returns {Element | null}
 */
function flatParent(node) {
  const parent = /** @type {Node | null} */ (Reflect.get(Node.prototype, "parentNode", node));
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  for (const slot of shadowOf(parent)?.querySelectorAll("slot") ?? []) {
    if (slot.assignedNodes().includes(node)) return slot;
  }
  return parent;
}

/**
 * The nodes that are rendered in a node.
 * @param {Node} node
 * @returns {Iterable<Node>}
 */
function flatChildren(node) {
  const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
  if (assigned.length > 0) return assigned;
  return Reflect.get(Node.prototype, "childNodes", (node instanceof Element && shadowOf(node)) || node);
}
