// The foot of a card: Approve and Decline, or why they are not there.
import { explain, post, Refusal } from "./api.js";
import { button, element, modal } from "./dom.js";
import { operationText } from "./evidence.js";
import { isLost } from "./feed.js";
import { ignoreStrayPresses } from "./steady.js";
import { name } from "./theirs.js";
/** @import { Card, Receipt, Visit } from "./types.js" */

export const viewerNotice = "You are signed in as a viewer. Only an approver can answer questions and operate runs.";
const noReply = "No reply came, so your answer may or may not have been taken. If the question stays open, answer again; else its run says what left.";

/**
 * @param {Card} card
 * @param {string} runState
 */
function whyNoButtons(card, runState) {
  if (isLost()) return "Nothing can be answered until the connection is back.";
  if (card.unreachable) return card.unreachable;
  if (card.barred) return `You can only decline. ${card.barred}`;
  if (card.reviewing) return "The reviewer is still reading this. You can approve when it has finished, or decline now.";
  if (runState === "paused") return "The run is paused. Resume it to approve, or decline now.";
  return "";
}

/**
 * @param {Card} card
 * @param {boolean} approved
 * @param {AbortSignal} signal
 * @param {() => void} confirmed
 */
function confirmStanding({ operations = [] }, approved, signal, confirmed) {
  const title = `${approved ? "Approve" : "Decline"} for the rest of the run`;
  modal(title, "confirm wide", (close) => {
    signal.addEventListener("abort", close);
    const confirm = button(title, approved ? "approve" : "danger", (click) => {
      if (!steadiness.accepts(click)) return;
      close();
      confirmed();
    });
    const steadiness = ignoreStrayPresses(confirm, signal);
    confirm.addEventListener("steadiness", () => (confirm.ariaDisabled = String(confirm.classList.contains("settling"))));
    confirm.ariaDisabled = "true";
    return [
      element("h2", "", `${title}?`),
      element("p", "", `These will ${approved ? "leave" : "be refused"} with no question, until the run ends or the answer is taken back. Open questions that they cover get the same answer.`),
      element("ul", "standing", operations.map((operation) => {
        const overlap = approved ? operation.leaves : operation.ends;
        return element("li", "", element("p", "", operationText(operation)), overlap && element("p", "callout warn", name(overlap)));
      })),
      element("div", "choices", Object.assign(button("Cancel", "", close), { autofocus: true }), confirm),
    ];
  });
}

/**
 * @param {Visit} visit
 * @param {Card} card
 * @param {(receipt: Receipt) => void} answered
 */
export function answerForm({ session, signal }, card, answered) {
  let sending = false;
  let hindrance = "";
  let message = "";
  const cutOff = () => isLost() || !!card.unreachable;
  const status = element("p", { class: "status", role: "status" });
  const draft = `note ${card.id}`;
  const note = element("input", { type: "text", maxlength: "2000", value: sessionStorage.getItem(draft) ?? "" });
  note.addEventListener("input", () => sessionStorage.setItem(draft, note.value));
  const endpoint = element("input", { type: "checkbox" });
  const [decline, declineSteadiness] = steadyButton("Decline", () => give(false));
  const [approve, approveSteadiness] = steadyButton("Approve", () => hindrance || give(true));

  /** @type {(label: string, answer: () => unknown) => [HTMLButtonElement, ReturnType<typeof ignoreStrayPresses>]} */
  function steadyButton(label, answer) {
    const control = button(label, label.toLowerCase(), (click) => {
      if (steadiness.accepts(click)) return answer();
      say("This question has just appeared, moved or changed. Check it, then press again.");
    });
    const steadiness = ignoreStrayPresses(control, signal);
    control.addEventListener("steadiness", draw);
    return [control, steadiness];
  }

  // aria-disabled, since a disabled button would lose the keyboard's focus.
  function draw() {
    approve.hidden = !!card.barred;
    approve.ariaDisabled = String(sending || !!hindrance || approve.classList.contains("settling"));
    decline.ariaDisabled = String(sending || cutOff() || decline.classList.contains("settling"));
    const text = message === noReply ? `${message} ${hindrance}` : hindrance || message;
    if (status.textContent !== text) status.textContent = text;
  }

  /** @param {string} text */
  function say(text) {
    message = text;
    draw();
  }

  /** @param {boolean} approved */
  function give(approved) {
    const { version } = card;
    if (!endpoint.checked) send(approved, version, false);
    else if (!sending && !cutOff()) confirmStanding(card, approved, signal, () => send(approved, version, true));
  }

  /**
   * @param {boolean} approved
   * @param {string} version that the person has read
   * @param {boolean} stands
   */
  async function send(approved, version, stands) {
    if (sending || cutOff()) return;
    sending = true;
    say(approved ? "Checking the page again…" : "Declining…");
    const answer = { approve: approved, version, note: note.value, endpoint: stands };
    const receipt = await post(`/questions/${encodeURIComponent(card.id)}/answer`, answer).catch((error) => {
      message = error instanceof Refusal && error.reason ? explain(error) : noReply; // A proxy's own error has no reason.
    });
    sending = false;
    draw();
    if (!receipt) return;
    sessionStorage.removeItem(draft);
    answered(receipt);
  }

  return {
    element: session.role !== "approver" ? element("footer", "answer", element("p", "quiet", viewerNotice)) : element("footer", "answer",
      element("label", "note", element("span", "aside", "Note (the agent sees it if you decline)"), note),
      !!card.operations?.length && element("label", "endpoint", endpoint, "Same answer for the rest of the run"),
      element("div", "choices", decline, approve), status),
    /**
     * @param {Card} shown what is on the screen now
     * @param {string} runState
     */
    update(shown, runState) {
      const before = hindrance;
      hindrance = whyNoButtons(shown, runState);
      if (shown.version !== card.version) message = "This question has changed. Read it again.";
      if (shown.version !== card.version) declineSteadiness.unsettle();
      if (shown.version !== card.version || hindrance !== before) approveSteadiness.unsettle();
      card = shown;
      draw();
    },
  };
}
