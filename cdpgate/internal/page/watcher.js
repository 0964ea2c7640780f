/* exported watch */
/* global listed */

/**
 * Runs in the gate's isolated world, before any script of the page.
 * @param {string[]} popupHosts
 * @param {string} binding
 * @param {string} eventName
 */
function watch(popupHosts, binding, eventName) {
  /** @type {(kind: string, url: string) => void} */
  const report = (kind, url) =>
    /** @type {Record<string, any>} */ (globalThis)[binding](
      JSON.stringify({ kind, url: url.slice(0, 4096), page: location.href }),
    );

  addEventListener(eventName, (event) => report("websocket", String(/** @type {CustomEvent} */ (event).detail)));

  // Chromium does not pause a tab that a modified click opens, so it is stopped here.
  /** @param {MouseEvent} event */
  const stopNewTab = (event) => {
    const newTab = event.type === "auxclick" ? event.button === 1 : event.ctrlKey || event.shiftKey;
    const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
    if (!newTab || event.defaultPrevented || !link?.href.startsWith("http")) return;
    if (listed(popupHosts, new URL(link.href))) return;
    event.preventDefault();
    report("popup", link.href);
  };
  addEventListener("click", stopNewTab);
  addEventListener("auxclick", stopNewTab);
}
