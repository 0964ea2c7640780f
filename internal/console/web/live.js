// The live picture. It is streamed only while its page is visible.
import { runPath, stream } from "./api.js";
import { button, element, fill } from "./dom.js";
import { inputQueue } from "./input.js";
import { keyboard } from "./keyboard.js";
import { byVisibility, repeat } from "./lifetime.js";
import { forwardPointer } from "./pointer.js";
import { theirs } from "./theirs.js";
/** @import { Frame, Input } from "./types.js" */

/**
 * @param {AbortSignal} signal
 * @param {string} run
 */
export function livePicture(signal, run) {
  const viewport = { width: 0, height: 0 };
  const canvas = element("canvas", { role: "img", "aria-label": "Live picture of the agent’s page", width: "1280", height: "720" });
  const waiting = element("p", "waiting", "Waiting for a picture…");
  const address = element("div", "address");
  const dialogText = element("div", "");
  const problem = element("p", { class: "callout bad", role: "alert" });
  const queue = inputQueue(run, (text) => {
    problem.textContent = text;
    if (text) keys.blur(); // The person may not be looking, and would type on.
  });
  let driving = false;
  /** @param {Input} input */
  const send = (input) => driving && queue(input);
  /**
   * @param {string} label
   * @param {Input} input
   */
  const sender = (label, input) => button(label, "", () => send(input));

  const typeButton = button("Keyboard", "", () => keys.focus());
  const keys = keyboard(send, () => typeButton.focus());
  forwardPointer(canvas, viewport, () => driving, send, () => keys.focus({ preventScroll: true }));
  const dialog = element("div", "callout warn", element("strong", "", "The page shows a dialog"), dialogText,
    element("div", "choices driver", sender("Cancel", { type: "dismiss" }), sender("OK", { type: "accept" })));
  dialog.hidden = true;
  const panel = element("section", { class: "screen", "aria-label": "Live picture" },
    address, element("div", "glass", canvas, waiting, keys, dialog),
    element("div", "driver tools",
      element("p", { id: "driving-help" }, element("strong", "", "You have the page. "),
        "The agent is held. Your first key loads a page that it had afresh, so that nothing of the agent’s sees what you type. ",
        element("kbd", "", "Esc"), " leaves the picture."),
      element("div", "choices", typeButton, sender("Back", { type: "back" }), sender("Reload", { type: "reload" }), sender("Send Esc", { type: "key", key: "Escape" }))),
    problem);

  /** @type {Frame | undefined} */
  let last;
  /** @param {Frame} frame */
  async function draw(frame) {
    if (frame.url !== last?.url) fill(address, theirs(frame.url));
    if (frame.dialog !== last?.dialog) fill(dialogText, theirs(frame.dialog ?? ""));
    dialog.hidden = !frame.dialog;
    last = frame;
    if (!frame.jpeg) return;
    const image = await createImageBitmap(new Blob([Uint8Array.from(atob(frame.jpeg), (byte) => byte.charCodeAt(0))]));
    [canvas.width, canvas.height, viewport.width, viewport.height] = [image.width, image.height, frame.width, frame.height];
    canvas.getContext("2d")?.drawImage(image, 0, 0);
    image.close();
    waiting.hidden = true;
  }

  byVisibility(signal, (spell, visible) => visible && repeat(1000, spell, async () => {
    await stream(`${runPath(run)}/live`, spell, draw).catch(() => {}); // However it ends, the picture is stale.
    if (!spell.aborted) waiting.hidden = false;
  }));

  return {
    element: panel,
    focus: () => matchMedia("(pointer: fine)").matches && keys.focus({ preventScroll: true }),
    /** @param {boolean} on whether this person has taken the run over */
    drive: (on) => panel.classList.toggle("driving", (driving = on)),
  };
}
