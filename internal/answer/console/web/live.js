// The live picture. It is streamed only while its page is visible.
import { runPath, stream } from "./api.js";
import { button, element, fill } from "./dom.js";
import { inputQueue } from "./input.js";
import { keyboard } from "./keyboard.js";
import { byVisibility, repeat } from "./lifetime.js";
import { forwardPointer } from "./pointer.js";
import { theirs } from "./theirs.js";
/** @import { Frame, Input } from "./types.js" */

const noPicture = {
  waiting: "Waiting for a picture…",
  another: "A person has taken over and may be typing a password, so only they see the page until the hand-back.",
  you_elsewhere: "You have taken over in another session, so the page is shown only there.",
};

/**
 * @param {AbortSignal} signal
 * @param {string} run
 * @param {(frame: Frame) => void} seen
 */
export function livePicture(signal, run, seen) {
  const viewport = { width: 0, height: 0 };
  const canvas = element("canvas", { role: "img", "aria-label": "Live picture of the agent’s page", width: "1280", height: "720" });
  const waiting = element("p", "waiting", noPicture.waiting);
  const address = element("div", "address");
  const dialogText = element("div", "");
  const problem = element("p", { class: "callout bad", role: "alert" });
  const queue = inputQueue(run, (text) => {
    problem.textContent = text;
    if (text) keys.blur(); // The person may not be looking, and would type on.
  });
  let driving = false;
  let wantsKeys = false;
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

  /** @param {keyof typeof noPicture} why what was drawn is of an earlier page, or no longer this person's to see */
  function blank(why) {
    canvas.getContext("2d")?.reset();
    waiting.textContent = noPicture[why];
    waiting.hidden = false;
  }

  /** @param {boolean} on */
  function drive(on) {
    if (on === driving) return;
    panel.classList.toggle("driving", (driving = on));
    problem.textContent = "";
    if (on && wantsKeys) keys.focus({ preventScroll: true });
    wantsKeys = false;
  }

  /** @type {Frame | undefined} */
  let last;
  /** @param {Frame} frame */
  async function draw(frame) {
    if (frame.url !== last?.url) fill(address, frame.url && theirs(frame.url));
    if (frame.dialog !== last?.dialog) fill(dialogText, theirs(frame.dialog ?? ""));
    dialog.hidden = !frame.dialog;
    last = frame;
    drive(frame.driver === "you");
    seen(frame);
    if (!frame.jpeg) return blank(frame.driver && frame.driver !== "you" ? frame.driver : "waiting");
    const image = await createImageBitmap(new Blob([Uint8Array.from(atob(frame.jpeg), (byte) => byte.charCodeAt(0))]));
    [canvas.width, canvas.height, viewport.width, viewport.height] = [image.width, image.height, frame.width, frame.height];
    canvas.getContext("2d")?.drawImage(image, 0, 0);
    image.close();
    waiting.hidden = true;
  }

  byVisibility(signal, (spell, visible) => visible && repeat(1000, spell, async () => {
    await stream(`${runPath(run)}/live`, spell, draw).catch(() => {}); // However it ends, the picture is stale.
    if (!spell.aborted) blank("waiting");
  }));

  return {
    element: panel,
    /** Gives the page the keys once this session drives. A phone's keyboard would cover the picture. */
    expectDriving: () => (wantsKeys = matchMedia("(pointer: fine)").matches),
  };
}
