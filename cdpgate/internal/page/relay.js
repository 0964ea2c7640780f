/* exported relaySockets */

/**
 * Passes on the socket guard's reports, with the page's address as this world reads it.
 * @param {string} binding
 * @param {string} eventName
 */
function relaySockets(binding, eventName) {
  addEventListener(eventName, (event) => {
    const url = String(/** @type {CustomEvent} */ (event).detail).slice(0, 4096);
    const report = /** @type {Record<string, any>} */ (globalThis)[binding];
    report(JSON.stringify({ kind: "websocket", url, page: location.href }));
  });
}
