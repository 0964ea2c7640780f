/* exported relaySockets */

/**
 * Passes on, from the gate's world, what guardSockets reports in the page's.
 * @param {Watcher} watcher
 * @param {string} eventName
 */
function relaySockets({ report, listen }, eventName) {
  /** @param {Event} event */
  const onSocket = (event) => report("websocket", { url: String(/** @type {CustomEvent} */ (event).detail).slice(0, 4096) });
  listen(() => addEventListener(eventName, onSocket));
}
