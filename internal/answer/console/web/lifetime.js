// Ties repeated work to a signal, and to whether anyone is looking.

/**
 * Does `work` again and again until the signal aborts, with a rest between.
 * @param {number} rest in milliseconds
 * @param {AbortSignal} signal
 * @param {() => unknown} work
 */
export async function repeat(rest, signal, work) {
  while (!signal.aborted) {
    await work();
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}

/**
 * Calls `start` now and whenever the tab is hidden or shown, with a signal that lasts until the next time.
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal, visible: boolean) => unknown} start
 */
export function byVisibility(signal, start) {
  let spell = new AbortController();
  const turn = () => {
    spell.abort();
    spell = new AbortController();
    start(AbortSignal.any([signal, spell.signal]), !document.hidden);
  };
  document.addEventListener("visibilitychange", turn, { signal });
  turn();
}
