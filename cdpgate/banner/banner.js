/* exported offerBanner, banner */

/** @type {HTMLElement | undefined} */
let banner;

/**
 * Shows a line over the page. It is in the page's text, so an agent reads it; it takes no input and moves nothing.
 * @param {string} text
 */
function showBanner(text) {
  banner ??= document.createElement("div");
  banner.id = "sallyport-banner";
  banner.setAttribute("role", "status");
  // With a background colour, browser-use would hide from its model the controls that lie beneath.
  banner.style.cssText = `all: initial; position: fixed; inset: 0 0 auto; z-index: 2147483647; padding: 8px 16px;
    background: linear-gradient(#7a1f1f, #7a1f1f); color: #fff; font: 14px/1.4 sans-serif; pointer-events: none`.replace(/;|$/g, " !important;");
  banner.textContent = text;
  (document.body ?? document.documentElement).append(banner);
}

function offerBanner() {
  return { banner: showBanner };
}
