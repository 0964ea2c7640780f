// Turns the mouse and fingers on the live picture into input for the page.
import { modifiers } from "./input.js";
/** @import { Input } from "./types.js" */

const tapSlop = 8; // pixels that a finger may move and still tap
const lineHeight = 16;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {{width: number, height: number}} viewport of the page, in its CSS pixels
 * @param {() => boolean} isDriving
 * @param {(input: Input) => void} send
 * @param {() => void} takeKeys
 */
export function forwardPointer(canvas, viewport, isDriving, send, takeKeys) {
  const active = () => isDriving() && viewport.width > 0;
  /** @param {MouseEvent} event */
  function at(event) {
    const box = canvas.getBoundingClientRect();
    /** @type {(share: number, size: number) => number} */
    const scaled = (share, size) => Math.min(Math.max(share * size, 0), size - 1);
    return {
      x: scaled((event.clientX - box.left) / box.width, viewport.width),
      y: scaled((event.clientY - box.top) / box.height, viewport.height),
      modifiers: modifiers(event),
    };
  }

  // A tap comes as these mouse events too. Only they have the count of clicks.
  canvas.addEventListener("mousedown", (down) => {
    if (!active() || down.button !== 0) return;
    down.preventDefault();
    if (!finger) takeKeys();
    const clicks = Math.min(down.detail || 1, 3);
    send({ type: "down", clicks, ...at(down) });
    addEventListener("mouseup", (up) => send({ type: "up", clicks, ...at(up) }), { once: true });
  });
  canvas.addEventListener("wheel", (event) => {
    if (!active() || event.ctrlKey) return;
    event.preventDefault();
    const unit = [1, lineHeight, viewport.height][event.deltaMode];
    send({ type: "wheel", delta_x: event.deltaX * unit, delta_y: event.deltaY * unit, ...at(event) });
  }, { passive: false });

  /** @type {PointerEvent | undefined} where a finger last scrolled from */
  let finger;
  canvas.addEventListener("pointerdown", (event) => (finger = event.pointerType === "touch" ? event : undefined));
  canvas.addEventListener("pointermove", (event) => {
    if (!active() || !event.isPrimary) return;
    if (event.pointerType !== "touch") return send({ type: "move", ...at(event) });
    if (!finger || Math.hypot(event.clientX - finger.clientX, event.clientY - finger.clientY) < tapSlop) return;
    const [from, to] = [at(finger), at(event)];
    send({ type: "wheel", delta_x: from.x - to.x, delta_y: from.y - to.y, ...to });
    finger = event;
  });
}
