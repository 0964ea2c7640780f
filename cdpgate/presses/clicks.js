/* exported reportClicks */
/* global controlAt, namesAnOrder, linkGivesOrder */

/**
 * Reports each click of a pointer that the guard, which listens first, has let through.
 * @param {Watcher} watcher
 * @returns {{prepare: () => void}} which builds the tables that the first press would wait for
 */
function reportClicks({ report, listen }) {
  /** @param {MouseEvent} event */
  const onClick = (event) => event.isTrusted && event.detail > 0 && report("clicked", {});
  listen(() => addEventListener("click", onClick, true));
  return {
    prepare() {
      // A pattern is compiled at its second use.
      for (const name of ["Details", "More"]) {
        namesAnOrder(name, false);
        linkGivesOrder(name);
        const button = document.querySelector("button:not(form *)") ?? document.querySelector("button");
        if (button) controlAt(button);
      }
    },
  };
}
