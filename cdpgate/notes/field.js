/* exported followFields */
/* global fits, labelOf */

/**
 * Reports each field that begins to be changed.
 * @param {Watcher} watcher
 */
function followFields({ report, listen }) {
  /** @type {EventTarget | undefined} */
  let last;
  /** @param {Event} event */
  function onInput(event) {
    const [field] = event.composedPath();
    if (field === last || !(field instanceof Element) || !fits(field, ":read-write,select")) return;
    last = field;
    report("field", { text: labelOf(field) });
  }
  listen(() => addEventListener("input", onInput, true));
}
