// A stored picture: fetched when it nears the screen, and enlarged on a press. One that was altered sends "altered" up the page.
import { explain, Refusal, request } from "./api.js";
import { button, element, fill, modal } from "./dom.js";

/**
 * @param {string} path in the API
 * @param {string} description
 * @param {AbortSignal} signal
 */
export function picture(path, description, signal) {
  const image = element("img", { alt: description });
  // The frame has its size from the start, so a picture's arrival moves nothing.
  const frame = button("", "picture", () => (image.src ? enlarge(image.src, description) : load()));
  frame.ariaLabel = description;

  async function load() {
    if (frame.ariaBusy) return;
    frame.ariaBusy = "true";
    fill(frame);
    try {
      image.src = URL.createObjectURL(await (await request(path, { signal })).blob());
      frame.ariaLabel = `Enlarge: ${description}`;
      fill(frame, image);
    } catch (error) {
      frame.ariaLabel = null;
      frame.disabled = error instanceof Refusal && error.reason === "picture_altered";
      if (frame.disabled) {
        fill(frame, element("strong", "altered", "This picture was altered."), "It is not the one that the record names.");
        frame.dispatchEvent(new Event("altered", { bubbles: true }));
      } else {
        fill(frame, error instanceof Refusal ? explain(error) : "The picture could not be loaded.", element("span", "again", "Try again"));
      }
    }
    frame.ariaBusy = null;
  }

  const nearness = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    nearness.disconnect();
    load();
  }, { rootMargin: "300px" });
  nearness.observe(frame);
  signal.addEventListener("abort", () => {
    nearness.disconnect();
    URL.revokeObjectURL(image.src);
  });
  return frame;
}

/**
 * @param {string} src
 * @param {string} alt
 */
function enlarge(src, alt) {
  modal(alt, "enlarged", (close) => [
    button("Close", "", close),
    element("div", { tabindex: "0", role: "group", "aria-label": "Picture" }, element("img", { src, alt })),
  ]);
}
