/* exported stopNewTabs */
/* global listed */

/**
 * Chromium does not pause a tab that a modified click opens, so it is stopped here.
 * @param {Watcher} watcher
 * @param {string[]} popups the hosts that may be opened
 * @param {string[]} downloads the hosts whose files may be saved
 */
function stopNewTabs({ report, listen }, popups, downloads) {
  /** @param {MouseEvent} event */
  function stopNewTab(event) {
    const newTab = event.type === "auxclick" ? event.button === 1 : event.ctrlKey || event.shiftKey;
    const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
    if (!newTab || event.defaultPrevented || !link?.href.startsWith("http")) return;
    if (listed(popups, new URL(link.href))) return;
    if (link.hasAttribute("download") && link.origin === origin) return; // It opens no tab.
    event.preventDefault();
    // It may be for a file. A tab that a script opens is paused, so the gate sees its answer.
    if (listed(downloads, new URL(link.href))) open(link.href, "_blank", link.relList.contains("noreferrer") ? "noreferrer" : "noopener");
    else report("popup", { url: link.href.slice(0, 4096) });
  }

  listen(() => {
    addEventListener("click", stopNewTab);
    addEventListener("auxclick", stopNewTab);
  });
}
