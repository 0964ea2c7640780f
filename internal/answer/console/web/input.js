// Sends what a person does on the live picture, in order.
import { explain, request, runPath } from "./api.js";
/** @import { Input } from "./types.js" */

const batchSize = 32;
const mostWaiting = 1000;

/**
 * @param {string} run
 * @param {(problem: string) => void} report
 */
export function inputQueue(run, report) {
  /** @type {Input[]} */
  const waiting = [];
  let sending = false;

  async function drain() {
    sending = true;
    try {
      while (waiting.length > 0) await request(`${runPath(run)}/input`, { method: "POST", body: { events: waiting.splice(0, batchSize) } });
    } catch (error) {
      // What follows a lost click could type a password into the wrong field.
      waiting.length = 0;
      report(`Some of your input was not delivered. ${explain(error)}`);
    }
    sending = false;
  }

  /** @param {Input} input */
  return (input) => {
    const last = waiting.at(-1);
    if (input.type === "down") report("");
    if (input.type === "move" && last?.type === "move") {
      Object.assign(last, input);
    } else if (input.type === "wheel" && last?.type === "wheel") {
      last.delta_x = (last.delta_x ?? 0) + (input.delta_x ?? 0);
      last.delta_y = (last.delta_y ?? 0) + (input.delta_y ?? 0);
    } else if (waiting.length < mostWaiting) {
      waiting.push(input);
    } else {
      waiting.length = 0;
      report("The page is not keeping up, so some of your input was dropped.");
    }
    if (!sending) drain();
  };
}

/** @param {KeyboardEvent | MouseEvent} event its modifiers as CDP's bits. The browser runs on Linux, so Command is Control. */
export const modifiers = (event) => (event.altKey ? 1 : 0) | (event.ctrlKey || event.metaKey ? 2 : 0) | (event.shiftKey ? 8 : 0);
