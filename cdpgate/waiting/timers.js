/* exported waitWithWrites */

/**
 * Makes a page's timeouts wait while one of its writes is held. This runs in the page's own world,
 * from the first button that the agent presses there.
 * @param {string} eventName of the event that says whether a write is held
 */
function waitWithWrites(eventName) {
  const shortest = 250; // ms; a shorter timer paces work
  const { setInterval, clearInterval, queueMicrotask } = globalThis;
  let held = false;
  let holds = 0;
  addEventListener(eventName, (event) => {
    held = /** @type {CustomEvent} */ (event).detail;
    holds++;
  });

  /**
   * Runs a function after a whole delay with no hold in it. clearTimeout ends an interval too.
   * @type {(delay: number, run: () => void) => unknown}
   */
  function after(delay, run) {
    let seen = holds;
    const timer = setInterval(() => {
      const undisturbed = !held && seen === holds;
      seen = holds;
      if (!undisturbed) return;
      clearInterval(timer);
      queueMicrotask(run); // So that no frame of ours is in the stack of what it throws or sends.
    }, delay);
    return timer;
  }

  /** @param {unknown} delay */
  const isLong = (delay) => typeof delay === "number" && delay >= shortest && delay < 2 ** 31;

  // A library that has replaced the timers, such as a test's clock, keeps them.
  if (![setTimeout, setInterval].every((timer) => Function.prototype.toString.call(timer).includes("[native code]"))) return;
  globalThis.setTimeout = new Proxy(setTimeout, {
    apply: (native, self, all) =>
      typeof all[0] === "function" && isLong(all[1]) ? after(all[1], all[0].bind(globalThis, ...all.slice(2))) : Reflect.apply(native, self, all),
  });
  AbortSignal.timeout = new Proxy(AbortSignal.timeout, {
    apply(native, self, all) {
      if (!isLong(all[0])) return Reflect.apply(native, self, all);
      const controller = new AbortController();
      after(all[0], controller.abort.bind(controller, new DOMException("signal timed out", "TimeoutError")));
      return controller.signal;
    },
  });
}
