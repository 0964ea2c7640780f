// Turns typing into input for the page. It goes through a real text box, since phones and input methods give no key events.
import { element } from "./dom.js";
import { modifiers } from "./input.js";
/** @import { Input } from "./types.js" */

const filler = "  "; // something for a phone's Backspace to delete
const namedKeys = /^(Enter|Tab|Backspace|Delete|Home|End|Page(Up|Down)|Arrow(Left|Right|Up|Down))$/;
const editingShortcuts = /^[azy]$/i; // with Control; paste and the browser's own shortcuts stay here

/**
 * @param {(input: Input) => void} send
 * @param {() => void} leave
 */
export function keyboard(send, leave) {
  const box = element("textarea", {
    tabindex: "-1", // Tab goes to the page from here, so it must not lead here.
    class: "keys driver", "aria-label": "Type on the page", "aria-describedby": "driving-help",
    autocomplete: "off", autocapitalize: "off", autocorrect: "off", spellcheck: "false",
  });
  let sent = filler;
  function reset() {
    box.value = sent = filler;
    box.setSelectionRange(filler.length, filler.length);
  }

  box.addEventListener("focus", reset);
  box.addEventListener("compositionend", reset);
  box.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const forPage = event.ctrlKey || event.metaKey ? !event.altKey && editingShortcuts.test(event.key) : event.key.length === 1;
    if (event.key === "Escape") leave();
    else if (forPage || namedKeys.test(event.key)) send({ type: "key", key: event.key, modifiers: modifiers(event) });
    else return;
    event.preventDefault();
  });
  // An input method rewrites its last word, so send the difference.
  box.addEventListener("input", (event) => {
    const [before, now] = [[...sent], [...box.value]];
    let same = 0;
    while (same < before.length && before[same] === now[same]) same++;
    for (let i = same; i < before.length; i++) send({ type: "key", key: "Backspace" });
    const text = now.slice(same).join("");
    if (text) send(text === "\n" ? { type: "key", key: "Enter" } : { type: "text", text });
    sent = box.value;
    if (!(event instanceof InputEvent && event.isComposing)) reset();
  });
  return box;
}
