/* exported reportClicks */

/**
 * Reports each click of a pointer that the guard, which listens first, has let through.
 * @param {Watcher} watcher
 */
function reportClicks({ report, listen }) {
  /** @param {MouseEvent} event */
  const onClick = (event) => event.isTrusted && event.detail > 0 && report("clicked", {});
  listen(() => addEventListener("click", onClick, true));
}
