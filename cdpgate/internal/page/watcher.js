/* exported watch */
/* global closedRoots, elementAt, focusedElement, possibleHosts, intoFrame, isFrame, makeGuard,
   controlAt, controlForKey, namedByRule, readControl, labelOf, fits, within */

/**
 * Runs in the gate's isolated world, before any script of the page. It leaves the functions
 * that the gate calls in globalThis[settings.api].
 * @param {{rules: Rule[], binding: string, api: string}} settings
 * @param {(watcher: Watcher) => object[]} startFeatures returns the functions that each adds
 */
function watch(settings, startFeatures) {
  const scope = /** @type {Record<string, any>} */ (globalThis);
  if (scope[settings.api]) return;

  /** @type {(kind: string, more: object) => void} */
  const report = (kind, more) => scope[settings.binding](JSON.stringify({ kind, page: location.href, ...more }));

  /** @type {WeakMap<Element, number>} */
  const ids = new WeakMap();
  /**
   * The controls that the gate has been told of, each with the way to judge it afresh.
   * @type {Map<number, {element: Element, derive: () => Control | null}>}
   */
  const known = new Map();
  let lastID = 0;

  /** @param {Control} control */
  const mustDecide = (control) => control.commit || namedByRule(control, settings.rules);

  /** @type {(control: Control, derive: () => Control | null) => number} */
  function remember({ element }, derive) {
    const id = ids.get(element) ?? ++lastID;
    ids.set(element, id);
    known.delete(id);
    known.set(id, { element, derive });
    for (const oldest of known.keys()) {
      if (known.size <= 1024) break;
      known.delete(oldest);
    }
    return id;
  }

  /** @param {number} id */
  function recall(id) {
    const entry = known.get(id);
    const control = entry?.element.isConnected ? entry.derive() : null;
    if (!control || control.element !== entry?.element) throw new Error("the control is gone");
    return control;
  }

  const guard = makeGuard(mustDecide, (control, derive) => report("activation", { element: remember(control, derive) }), () => report("changed", {}));
  const onFocusLost = () => report("focus", {});

  /**
   * The text of an editor is what was typed into it, so nothing that holds or lies in one gives its text as a name.
   * @param {Control | null} control
   */
  function nameForRecord(control) {
    if (!control) return "";
    const { element, name } = control;
    if (within(element, "[contenteditable]") || Element.prototype.querySelector.call(element, "[contenteditable]")) return "";
    return fits(element, ":read-write,[readonly],select") ? labelOf(element) : name;
  }

  /**
   * Answers with a summary and the elements that the gate must look at: a frame, then possible hosts of closed roots.
   * @param {Element | null} element
   * @param {(element: Element) => Control | null} classify
   * @param {(frame: Element) => object} descend
   */
  function hitTest(element, classify, descend) {
    if (!element) return ["{}"];
    // submit and change events do not leave a shadow root.
    const root = element.getRootNode();
    if (root instanceof ShadowRoot) guard.listen(root);
    const control = classify(element);
    const decide = control !== null && mustDecide(control);
    const summary = {
      element: decide ? remember(control, () => classify(element)) : 0,
      role: control?.role,
      name: decide ? undefined : nameForRecord(control),
      frame: isFrame(element) ? descend(element) : undefined,
    };
    return [JSON.stringify(summary), ...(summary.frame ? [element] : []), ...possibleHosts(element)];
  }

  /** @type {(() => void)[]} */
  const listening = [];
  /** @param {() => void} addListeners */
  function listen(addListeners) {
    listening.push(addListeners);
    addListeners();
  }
  listen(() => guard.listen(window));
  // document.open() removes every listener, but no observer.
  new MutationObserver(() => listening.forEach((again) => again())).observe(document, { childList: true });

  scope[settings.api] = {
    ...Object.assign({}, ...startFeatures({ report, listen, hitTest, recall })),
    /** @type {(x: number, y: number) => unknown[]} */
    at(x, y) {
      const left = x + (visualViewport?.offsetLeft ?? 0);
      const top = y + (visualViewport?.offsetTop ?? 0);
      return hitTest(elementAt(left, top), controlAt, (frame) => intoFrame(frame, left, top));
    },
    /** @param {"Enter" | " "} key */
    focused(key) {
      // The gate counts on hearing when the focus moves, which is sure only from a focused field outside any shadow root.
      if (!document.activeElement || !fits(document.activeElement, ":focus:read-write")) onFocusLost();
      for (const type of ["focusout", "focusin"]) addEventListener(type, onFocusLost, { capture: true, once: true });
      return hitTest(focusedElement(), (element) => controlForKey(element, key), () => ({}));
    },
    /** @param {Node} node a closed shadow root, or anything in one */
    adopt(node) {
      for (let root = node.getRootNode(); root instanceof ShadowRoot; root = root.host.getRootNode()) {
        if (root.mode === "closed") closedRoots.set(root.host, root);
        guard.listen(root);
      }
    },
    /** @param {number} id */
    read: (id) => readControl(recall(id), settings.rules),
    /** @param {number} id */
    element: (id) => recall(id).element,
    /** @param {number} id */
    arm: (id) => guard.arm(recall(id)),
    disarm: () => guard.arm(null),
    swallow: guard.swallow,
    /** @type {(id: number, how: "replay" | "undo" | "drop") => void} */
    release(id, how) {
      const entry = known.get(id);
      if (how === "replay") guard.arm(recall(id));
      if (entry) guard.release(entry.element, how);
    },
  };
}
