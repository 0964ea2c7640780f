// Keeps a press that was aimed at something else off a button that has just appeared, moved or changed.

const settling = 700; // milliseconds: longer than a double click, and than a person takes to hold back

/**
 * @param {HTMLButtonElement} button has the class "settling" while it takes no press
 * @param {AbortSignal} signal
 */
export function ignoreStrayPresses(button, signal) {
  let place = "";
  let pageHeight = 0;
  let pressedEarly = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;

  function unsettle() {
    pressedEarly = true;
    button.classList.add("settling");
    button.dispatchEvent(new Event("steadiness"));
    clearTimeout(timer);
    timer = setTimeout(() => {
      button.classList.remove("settling");
      button.dispatchEvent(new Event("steadiness"));
    }, settling);
  }

  // The place is in the document, so the person's own scrolling is no move. A page that shrinks may scroll by itself.
  function isSettled() {
    const { left, top } = button.getBoundingClientRect();
    const now = `${Math.round(left + scrollX)} ${Math.round(top + scrollY)}`;
    const height = document.documentElement.scrollHeight;
    if (now !== place || (height < pageHeight && scrollY + innerHeight >= height - 1)) unsettle();
    [place, pageHeight] = [now, height];
    return !button.classList.contains("settling");
  }

  const layout = new ResizeObserver(isSettled);
  layout.observe(document.body);
  layout.observe(button);
  signal.addEventListener("abort", () => layout.disconnect());
  document.addEventListener("visibilitychange", unsettle, { signal });
  button.addEventListener("pointerdown", () => (pressedEarly = !isSettled()));
  button.addEventListener("keydown", (event) => (pressedEarly = !isSettled() || event.repeat));
  unsettle();

  return {
    unsettle,
    /** @param {MouseEvent} click counts if the button was settled from the start of the press. A screen reader's has no start. */
    accepts(click) {
      const hadStart = click.detail > 0 || button.matches(":focus-visible");
      const accepted = isSettled() && !(hadStart && pressedEarly);
      pressedEarly = false;
      return accepted;
    },
  };
}
