/* exported offerWarmUp */
/* global controlAt, namesAnOrder, linkGivesOrder */

/** @returns {{warmUp: () => void}} which builds the tables that the first press would wait for */
function offerWarmUp() {
  return {
    warmUp() {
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
