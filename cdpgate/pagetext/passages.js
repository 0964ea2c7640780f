/* exported followText */
/* global banner, shadowOf */

/**
 * Collects the text that a document offers: all of it at first, and then what changes.
 * @param {Watcher} watcher
 * @returns {{readText: (hurried: boolean) => void}} which reports what is new; unless hurried, it lets a load finish first
 */
function followText({ report }) {
  const maxCharacters = 2 << 20;
  const maxNodes = 300000;
  const maxChanges = 2000; // past that, the whole document is read again
  const loadPatience = 5000; // ms
  const labels = ["aria-label", "aria-description", "alt", "title", "placeholder"];
  const inline = /^(a|abbr|b|bdi|code|em|font|i|mark|s|small|span|strong|sub|sup|u|wbr)$/;
  const watched = { childList: true, subtree: true, characterData: true, attributeFilter: labels };

  /** @type {Set<Node>} */
  const changed = new Set();
  /** @type {WeakSet<EventTarget>} */
  const typedInto = new WeakSet();
  const observer = new MutationObserver(note);

  // A form's inputs can shadow its properties.
  /** @type {(node: Node, name: string) => any} */
  const of = (node, name) => Reflect.get(Element.prototype, name, node);

  /** @param {Node} node */
  function mark(node) {
    if (changed.size === 0) report("text_due", {});
    if (!changed.has(document)) changed.add(changed.size < maxChanges ? node : document);
  }

  /** @param {MutationRecord[]} records */
  function note(records) {
    for (const { type, target, addedNodes } of records) {
      if (typedInto.has(target) || target === banner) continue;
      if (type === "childList") addedNodes.forEach(mark);
      else mark(target);
    }
  }

  /** @param {Element} element */
  function placeOf(element) {
    if (!Element.prototype.checkVisibility.call(element, { opacityProperty: true, visibilityProperty: true })) return "hidden";
    const box = Element.prototype.getBoundingClientRect.call(element);
    const away = box.right + window.scrollX <= 0 || box.bottom + window.scrollY <= 0 || box.left > 3 * innerWidth;
    return away || box.width <= 1 || box.height <= 1 ? "off_screen" : "visible";
  }

  /** @param {Node[]} roots */
  function collect(roots) {
    // Each place has one passage, so a label or a hidden word cannot break a sentence up.
    /** @type {Record<string, string>} */
    const texts = {};
    let [characters, nodes, block, place] = [0, 0, 0, "visible"];
    /** @type {Record<string, number>} */
    const lastBlock = {};
    /** @type {(where: string, text: string | null, at: number) => void} */
    function add(where, text, at) {
      if (!text) return;
      texts[where] = (texts[where] ?? "") + (lastBlock[where] === at ? "" : "\u2029") + text.slice(0, maxCharacters - characters);
      lastBlock[where] = at;
      characters += text.length;
    }
    /** @type {(Node | null)[]} null ends a block */
    const stack = roots.reverse().flatMap((root) => [root, null]);
    while (stack.length > 0 && characters < maxCharacters && nodes++ < maxNodes) {
      const node = stack.pop();
      if (!node) block++;
      else if (node instanceof Comment) add("comment", node.data, -nodes);
      else if (node instanceof Text) {
        const parent = node.parentNode instanceof ShadowRoot ? node.parentNode.host : node.parentElement;
        if (!parent || /^(script|style)$/.test(of(parent, "localName"))) continue;
        const blank = !/\S/.test(node.data);
        if (!blank) place = placeOf(parent);
        add(place, blank ? " " : node.data, block);
      } else if (node !== banner && !typedInto.has(node)) {
        if (node instanceof Element) {
          const name = of(node, "localName");
          if (name === "br") add(place, "\n", block);
          else if (!inline.test(name)) block += stack.push(null);
          if (Element.prototype.hasAttributes.call(node)) {
            for (const label of labels) add("label", Element.prototype.getAttribute.call(node, label), -nodes);
            if (node instanceof HTMLMetaElement && /description$/.test(node.name)) add("hidden", node.content, -nodes);
          }
          const shadow = shadowOf(node);
          if (shadow) {
            observer.observe(shadow, watched);
            stack.push(shadow);
          }
        }
        for (let child = Reflect.get(Node.prototype, "lastChild", node); child; child = Reflect.get(Node.prototype, "previousSibling", child)) stack.push(child);
      }
    }
    return { passages: Object.entries(texts).map(([where, text]) => ({ place: where, text: text.replace(/\p{Cs}/gu, "") })), cut: stack.length > 0 };
  }

  /** @param {Node} node */
  function covered(node) {
    for (let above = node; (above = /** @type {Node} */ (Reflect.get(Node.prototype, "parentNode", above))); ) {
      if (changed.has(above) || typedInto.has(above)) return true;
    }
    return false;
  }

  /** @param {boolean} hurried */
  function read(hurried) {
    note(observer.takeRecords());
    if (!hurried && document.readyState !== "complete" && performance.now() < loadPatience) return report("text_due", {});
    const roots = [...changed].filter((node) => !covered(node));
    changed.clear();
    observer.observe(document, watched); // Not sooner: it would slow the parser down.
    report("text", collect(roots));
  }

  const leave = () => changed.size > 0 && read(true);
  addEventListener("pagehide", leave, true);
  /** @type {any} */ (globalThis).navigation?.addEventListener("navigate", (/** @type {any} */ e) => e.destination.sameDocument || leave());
  addEventListener("beforeinput", (event) => event.isTrusted && typedInto.add(event.composedPath()[0]), true);
  if (location.href === "about:blank" && !document.body?.firstChild) observer.observe(document, watched);
  else mark(document);
  return { readText: read };
}
