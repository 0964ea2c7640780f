/* exported offerLinks */
/* global elementsIn */

function offerLinks() {
  return {
    // Any script can make a blank frame, so its links are not the site's.
    links: () =>
      /^https?:$/.test(location.protocol)
        ? elementsIn(document, "a[href],area[href]").flatMap((e) => ("href" in e && typeof e.href === "string" ? e.href : [])).slice(0, 50000)
        : [],
  };
}
