/* exported watch */
/* global listed, closedRoots, elementAt, focusedElement, possibleHosts, intoFrame, isFrame, makeGuard, showBanner, followText,
   controlAt, controlForKey, namedByRule, readControl, readForms, confirmationText, harmlessControl, labelOf, isSecretField, elementsIn,
   fillFields, unfillFields, fits, within */

/**
 * Runs in the gate's isolated world, before any script of the page. It leaves the functions
 * that the gate calls in globalThis[settings.api].
 * @param {{popups: string[], downloads: string[], rules: Rule[], commits: boolean, dryRun: boolean, binding: string, event: string, api: string}} settings
 */
function watch(settings) {
  const scope = /** @type {Record<string, any>} */ (globalThis);
  if (scope[settings.api]) return;
  const formsSettle = 250; // ms after the last input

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
  const weighs = (control) => control.commit || namedByRule(control, settings.rules);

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

  const guard = makeGuard(weighs, (control, derive) => report("activation", { element: remember(control, derive) }));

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
  function aim(element, classify, descend) {
    if (!element) return ["{}"];
    // submit and change events do not leave a shadow root.
    const root = element.getRootNode();
    if (root instanceof ShadowRoot) guard.listen(root);
    const control = classify(element);
    const weigh = control !== null && weighs(control);
    const summary = {
      element: weigh ? remember(control, () => classify(element)) : 0,
      role: control?.role,
      name: weigh ? undefined : nameForRecord(control),
      frame: isFrame(element) ? descend(element) : undefined,
    };
    return [JSON.stringify(summary), ...(summary.frame ? [element] : []), ...possibleHosts(element)];
  }

  let formsTimer = 0;
  function reportForms() {
    if (!formsTimer) return;
    clearTimeout(formsTimer);
    formsTimer = 0;
    report("forms", { forms: readForms() });
  }
  /** @param {Iterable<unknown>} fields */
  function reportSecrets(fields) {
    const secrets = [...fields].flatMap((e) => (e instanceof HTMLInputElement && e.type === "password" ? [e.value.slice(0, 4096)] : []));
    if (secrets.length > 0) report("secrets", { secrets });
  }
  const onFormData = () => reportSecrets(document.querySelectorAll("input[type=password]"));

  /** @type {EventTarget | undefined} */
  let lastField;
  /** @param {EventTarget | undefined} field */
  function reportField(field) {
    if (field === lastField || !(field instanceof Element) || !fits(field, ":read-write,select")) return;
    lastField = field;
    report("field", { text: labelOf(field) });
  }

  /** @param {Event} event */
  function onInput(event) {
    const [field] = event.composedPath();
    if (event.type === "input") reportField(field);
    if (field instanceof HTMLInputElement && field.type === "password") {
      reportSecrets(new Set([field, ...document.querySelectorAll("input[type=password]")]));
    }
    clearTimeout(formsTimer);
    formsTimer = window.setTimeout(reportForms, formsSettle);
  }

  /** @param {Event} event */
  const onSocket = (event) => report("websocket", { url: String(/** @type {CustomEvent} */ (event).detail).slice(0, 4096) });

  /**
   * Chromium does not pause a tab that a modified click opens, so it is stopped here.
   * @param {MouseEvent} event
   */
  function stopNewTab(event) {
    const newTab = event.type === "auxclick" ? event.button === 1 : event.ctrlKey || event.shiftKey;
    const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
    if (!newTab || event.defaultPrevented || !link?.href.startsWith("http")) return;
    if (listed(settings.popups, new URL(link.href))) return;
    if (link.hasAttribute("download") && link.origin === origin) return; // It opens no tab.
    event.preventDefault();
    // It may be for a file. A tab that a script opens is paused, so the gate sees its answer.
    if (listed(settings.downloads, new URL(link.href))) open(link.href, "_blank", link.relList.contains("noreferrer") ? "noreferrer" : "noopener");
    else report("popup", { url: link.href.slice(0, 4096) });
  }

  function listen() {
    addEventListener(settings.event, onSocket);
    addEventListener("click", stopNewTab);
    addEventListener("auxclick", stopNewTab);
    if (!settings.commits) return;
    guard.listen(window);
    addEventListener("input", onInput, true);
    addEventListener("change", onInput, true);
    addEventListener("formdata", onFormData, true);
    for (const type of ["click", "submit", "pagehide"]) addEventListener(type, reportForms, true);
  }
  listen();
  // document.open() removes every listener, but no observer.
  new MutationObserver(listen).observe(document, { childList: true });

  if (settings.dryRun) {
    let last = "";
    const look = () => {
      const text = document.readyState === "loading" ? last : confirmationText();
      if (text && text !== last) report("confirmation", { text });
      last = text;
    };
    new MutationObserver(look).observe(document, { childList: true, subtree: true, characterData: true, attributeFilter: ["hidden", "class", "style", "open"] });
    addEventListener("DOMContentLoaded", look, true);
  }

  scope[settings.api] = {
    /** @type {(x: number, y: number) => unknown[]} */
    at(x, y) {
      const left = x + (visualViewport?.offsetLeft ?? 0);
      const top = y + (visualViewport?.offsetTop ?? 0);
      return aim(elementAt(left, top), controlAt, (frame) => intoFrame(frame, left, top));
    },
    /** @param {"Enter" | " "} key */
    focused: (key) => aim(focusedElement(), (element) => controlForKey(element, key), () => ({})),
    // Whatever has the focus gets typed text, so it always has an id.
    field: () => aim(focusedElement(), (element) => ({ ...harmlessControl(element, "textbox", ""), commit: true }), () => ({})),
    /** @param {number} id */
    describeField(id) {
      const { element } = recall(id);
      const label = element === document.body ? "the page" : labelOf(element);
      // A frame knows its element only if the page around it has its origin.
      let outermost = /** @type {Window} */ (window);
      while (outermost.frameElement) outermost = outermost.parent;
      const top = outermost === window.top ? outermost.location.href : "";
      return { url: location.href, origin: window.origin, top, label, secret: isSecretField(element) };
    },
    // Any script can make a blank frame, so its links are not the site's.
    links: () =>
      /^https?:$/.test(location.protocol)
        ? elementsIn(document, "a[href],area[href]").flatMap((e) => ("href" in e && typeof e.href === "string" ? e.href : [])).slice(0, 50000)
        : [],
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
    /** @type {(id: number, order: Parameters<typeof fillFields>[1]) => number} */
    fill: (id, order) => fillFields(recall(id), order),
    unfill: unfillFields,
    disarm: () => guard.arm(null),
    swallow: guard.swallow,
    /** @type {(id: number, how: "replay" | "undo" | "drop") => void} */
    release(id, how) {
      const entry = known.get(id);
      if (how === "replay") guard.arm(recall(id));
      if (entry) guard.release(entry.element, how);
    },
    width: () => innerWidth,
    viewport: () => [innerWidth, innerHeight].map((side) => side / Math.max(visualViewport?.scale ?? 1, 1)),
    forms: readForms,
    banner: showBanner,
    readText: settings.commits ? followText(report) : null,
  };
}
