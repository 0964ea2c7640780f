// Pause, Resume, Take over, Hand back and Stop.
import { viewerNotice } from "./answer.js";
import { explain, post, runPath } from "./api.js";
import { button, element, modal } from "./dom.js";
import { isLive } from "./words.js";
/** @import { Frame, Status, Visit } from "./types.js" */

const settling = 700; // milliseconds: longer than a double click

/** @param {() => void} stop */
function confirmStop(stop) {
  modal("Stop this run?", "confirm", (close) => [
    element("h2", "", "Stop this run?"),
    element("p", "", "Its browser closes and its open questions are withdrawn. A stopped run cannot be resumed."),
    element("div", "choices", button("Keep running", "", close), button("Stop the run", "danger", () => {
      close();
      stop();
    })),
  ]);
}

/**
 * @param {Visit} visit
 * @param {string} run
 * @param {(status: Status) => void} changed
 * @param {() => void} takingOver
 */
export function runControls({ session }, run, changed, takingOver) {
  const problem = element("p", { class: "callout bad", role: "alert" });
  const clock = element("p", { class: "aside", id: "clock-runs" });
  const pause = operationButton(() => (state === "paused" ? "resume" : "pause"));
  const takeOver = operationButton(() => (state === "taken_over" ? "handback" : "takeover"));
  const moveHere = operationButton(() => "takeover", "Take over here");
  const stop = button("Stop", "decline", (click) => click.detail < 2 && confirmStop(() => operate("stop")));
  const isApprover = session.role === "approver";
  const bar = element("div", "choices", isApprover ? [pause, moveHere, takeOver, stop] : element("p", "quiet", viewerNotice));
  let state = "";
  let busy = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let unsettled;
  moveHere.hidden = true;

  /**
   * A button that takes no press which was meant for what stood in its place a moment ago.
   * @param {() => string} operation
   */
  function operationButton(operation, label = "") {
    const made = button(label, "", (click) => click.detail < 2 && made.ariaDisabled !== "true" && operate(operation()));
    made.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
    made.setAttribute("aria-describedby", clock.id);
    return made;
  }

  function showReadiness() {
    for (const each of [pause, moveHere, takeOver]) each.ariaDisabled = String(busy || unsettled !== undefined);
  }

  function unsettle() {
    clearTimeout(unsettled);
    unsettled = setTimeout(() => {
      unsettled = undefined;
      showReadiness();
    }, settling);
    showReadiness();
  }

  /** @param {string} operation */
  async function operate(operation) {
    busy = true;
    showReadiness();
    problem.textContent = "";
    if (operation === "takeover") takingOver();
    try {
      changed(await post(`${runPath(run)}/${operation}`));
    } catch (error) {
      problem.textContent = explain(error);
    }
    busy = false;
    unsettle();
  }

  return {
    element: bar,
    notices: [problem, clock],
    /** @param {Status} now */
    update(now) {
      if (state && state !== now.state) unsettle(); // Someone else may have changed it.
      state = now.state;
      const taken = state === "taken_over";
      bar.hidden = clock.hidden = !isLive(state) || state === "stopping" || state === "unknown";
      pause.textContent = state === "paused" ? "Resume" : "Pause";
      pause.hidden = taken;
      takeOver.textContent = taken ? "Hand back" : "Take over";
      takeOver.className = taken ? "primary" : "";
    },
    /** @param {Frame} frame */
    see(frame) {
      moveHere.hidden = frame.driver !== "you_elsewhere";
      // It stays once shown, so that the picture does not move under the pointer.
      if (frame.clock_runs && isApprover && !clock.textContent) {
        clock.textContent = "This agent’s clock keeps running while you pause or take over. If it gives up waiting, often after 30 s, the run ends.";
      }
    },
  };
}
