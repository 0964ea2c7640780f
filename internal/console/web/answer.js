// The foot of a card: Approve and Decline, or why they are not there.
import { explain, post, Refusal } from "./api.js";
import { button, element } from "./dom.js";
import { operationList } from "./evidence.js";
import { isLost } from "./feed.js";
import { steadied } from "./steady.js";
/** @import { Card, Receipt, Visit } from "./types.js" */

export const viewerNotice = "You are signed in as a viewer. Only an approver can answer questions and operate runs.";
const noReply = "No reply came, so your answer may or may not have been taken. If the question stays open, answer again; else its run says what left.";

/**
 * @param {Card} card
 * @param {string} runState
 */
function obstacle(card, runState) {
  if (isLost()) return "Nothing can be answered until the connection is back.";
  if (card.barred) return `You can only decline. ${card.barred}`;
  if (card.reviewing) return "The reviewer is still reading this. You can approve when it has finished, or decline now.";
  if (runState === "paused") return "The run is paused. Resume it to approve, or decline now.";
  return "";
}

/**
 * @param {Visit} visit
 * @param {Card} card
 * @param {(receipt?: Receipt) => void} answered gets nothing if the answer was not taken
 */
export function answerForm({ session, signal }, card, answered) {
  let sending = false;
  let hindrance = "";
  let message = "";
  const status = element("p", { class: "status", role: "status" });
  const note = element("input", { type: "text", maxlength: "2000", placeholder: "Note for the record (optional)", "aria-label": "Note for the record" });
  const endpoint = element("input", { type: "checkbox" });
  const [decline, declineSteadiness] = steadyButton("Decline", () => send(false));
  const [approve, approveSteadiness] = steadyButton("Approve", () => hindrance || send(true));

  /** @type {(label: string, answer: () => unknown) => [HTMLButtonElement, ReturnType<typeof steadied>]} */
  function steadyButton(label, answer) {
    const control = button(label, label.toLowerCase(), (click) => {
      if (steadiness.accepts(click)) return answer();
      say("This question has just appeared, moved or changed. Check it, then press again.");
    });
    const steadiness = steadied(control, signal);
    control.addEventListener("steadiness", draw);
    return [control, steadiness];
  }

  // aria-disabled, since a disabled button would lose the keyboard's focus.
  function draw() {
    approve.hidden = !!card.barred;
    approve.ariaDisabled = String(sending || !!hindrance || approve.classList.contains("settling"));
    decline.ariaDisabled = String(sending || isLost() || decline.classList.contains("settling"));
    const text = message === noReply ? `${message} ${hindrance}` : hindrance || message;
    if (status.textContent !== text) status.textContent = text;
  }

  /** @param {string} text */
  function say(text) {
    message = text;
    draw();
  }

  /** @param {boolean} approved */
  async function send(approved) {
    if (sending || isLost()) return;
    sending = true;
    say(approved ? "Checking the page again…" : "Declining…");
    const answer = { approve: approved, version: card.version, note: note.value, endpoint: endpoint.checked };
    const receipt = await post(`/questions/${encodeURIComponent(card.id)}/answer`, answer).catch((error) => {
      message = error instanceof Refusal && error.reason ? explain(error) : noReply; // A proxy's own error has no reason.
    });
    sending = false;
    draw();
    answered(receipt);
  }

  return {
    element: session.role !== "approver" ? element("footer", "answer", element("p", "quiet", viewerNotice)) : element("footer", "answer",
      !!card.operations?.length && [element("label", "endpoint", endpoint, "Give the same answer for the rest of the run to:"), operationList(card)],
      element("div", "choices", note, decline, approve), status),
    isSending: () => sending,
    /**
     * @param {Card} shown what is on the screen now
     * @param {string} runState
     */
    update(shown, runState) {
      const before = hindrance;
      hindrance = obstacle(shown, runState);
      if (shown.version !== card.version) message = "This question has changed. Read it again.";
      if (shown.version !== card.version) declineSteadiness.unsettle();
      if (shown.version !== card.version || hindrance !== before) approveSteadiness.unsettle();
      card = shown;
      draw();
    },
  };
}
