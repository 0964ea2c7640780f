/* exported offerFocus */
/* global focusedElement, harmlessControl, labelOf, isSecretField */

/** @param {Watcher} watcher */
function offerFocus({ hitTest, recall }) {
  return {
    // Whatever has the focus gets typed text, so it always has an id.
    field: () => hitTest(focusedElement(), (element) => ({ ...harmlessControl(element, "textbox", ""), commit: true }), () => ({})),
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
  };
}
