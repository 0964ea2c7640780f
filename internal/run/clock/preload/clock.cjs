// Sallyport loads this into each Node process of the agent. While a person is being asked,
// timers and monotonic clocks stand still. Go's clock.Clock describes the file that says when.
"use strict";

const FORMAT = 1;
const SHORT_MS = 100; // A timer up to this long paces work, and keeps running.
const FRESH_MS = 5; // How long one reading of the file serves.
const RECHECK_MS = 50; // The least that a stopped timer sleeps.
const LONGEST_MS = 2 ** 31 - 1; // Node takes a longer delay for 1 ms.
const INSTALLED = Symbol.for("sallyport.clock");
const DEADLINE = Symbol("deadline");

/** @typedef {{now: number, stood: number, stopped: boolean}} Time In ms; `now` leaves out what the clock has `stood`. */
/** @typedef {{delay: number, due: number, stood: number}} Deadline */
/** @typedef {NodeJS.Timeout & {_idleTimeout: number, [DEADLINE]?: Deadline}} Timer */
/** @typedef {(...args: any[]) => any} AnyFunction */

/**
 * @param {number} fd
 * @returns {() => Time}
 */
function clockOn(fd) {
  const { readSync } = require("fs");
  const { hrtime } = process;
  const bytes = Buffer.alloc(40);
  let [before, since, until, readAt, latest] = [0, 0, 0, -Infinity, 0];
  const read = () => {
    try {
      readSync(fd, bytes, 0, bytes.length, 0);
    } catch {
      return; // The program has closed our descriptor, and a hold will lapse.
    }
    const [format, b, s, u, sum] = [0, 8, 16, 24, 32].map((at) => bytes.readDoubleLE(at));
    if (format === FORMAT && b + s + u === sum) [before, since, until] = [b, s, u];
  };
  return () => {
    const [seconds, nanos] = hrtime();
    const real = seconds * 1e3 + nanos / 1e6;
    if (real - readAt > FRESH_MS) {
      readAt = real;
      read();
    }
    const stopped = since <= real && real < until;
    const stood = before + Math.min(Math.max(real, since), until) - since;
    latest = Math.max(latest, stopped ? since - before : real - stood);
    return { now: latest, stood, stopped };
  };
}

/** @param {unknown} delay */
const isLong = (delay) => Number(delay) > SHORT_MS && Number(delay) <= LONGEST_MS;

/**
 * Puts `replacement` in a function's place, with that function's name and other properties.
 * @param {any} owner
 * @param {string} name
 * @param {(original: AnyFunction) => AnyFunction} replacement
 */
function replace(owner, name, replacement) {
  const original = owner && owner[name];
  if (typeof original !== "function") return; // An older Node.
  const properties = Object.getOwnPropertyDescriptors(original);
  for (const own of ["prototype", "arguments", "caller"]) delete properties[own];
  owner[name] = Object.defineProperties(replacement(original), properties);
}

/** @param {() => Time} clock */
function deadlinesOn(clock) {
  return {
    /** @type {(delay: number) => Deadline} */
    after(delay) {
      const { now, stood } = clock();
      return { delay, due: now + delay, stood };
    },
    /** How much longer to sleep, once a deadline's own delay has passed. @type {(deadline: Deadline) => number} */
    owed(deadline) {
      const { now, stood, stopped } = clock();
      if (stood === deadline.stood || now >= deadline.due) return 0;
      return Math.max(Math.ceil(deadline.due - now), stopped ? RECHECK_MS : 1);
    },
  };
}

/**
 * The program gets Node's own Timeout, so ref, unref and every way of clearing it work as ever.
 * One that fires too soon is set again.
 * @param {ReturnType<typeof deadlinesOn>} deadlines
 */
function stopTimers({ after, owed }) {
  const timers = require("timers");
  const sample = timers.setTimeout(() => {}, 1);
  timers.clearTimeout(sample);
  const { refresh } = sample;

  /** @type {(timer: Timer, delay: number) => void} */
  const restart = (timer, delay) => {
    timer[DEADLINE] = after(delay);
    timer._idleTimeout = delay;
  };
  replace(Object.getPrototypeOf(sample), "refresh", () => /** @this {Timer} */ function () {
    const deadline = this[DEADLINE];
    if (deadline && this._idleTimeout > 0) restart(this, deadline.delay); // A cleared one has -1.
    return refresh.call(this);
  });

  for (const name of /** @type {const} */ (["setTimeout", "setInterval"])) {
    replace(timers, name, (original) => (callback, delay, ...args) => {
      if (typeof callback !== "function" || !isLong(delay)) return original(callback, delay, ...args);
      /** @type {Timer} */
      const timer = original(() => {
        const deadline = /** @type {Deadline} */ (timer[DEADLINE]);
        const wait = owed(deadline);
        if (wait > 0) {
          timer._idleTimeout = wait;
          refresh.call(timer);
          return;
        }
        restart(timer, deadline.delay);
        Reflect.apply(callback, timer, args);
      }, delay);
      timer[DEADLINE] = after(Number(delay));
      return timer;
    });
    Object.assign(globalThis, { [name]: timers[name] });
  }

  replace(globalThis.AbortSignal, "timeout", (original) => (delay) => {
    if (!Number.isInteger(delay) || !isLong(delay)) return original.call(AbortSignal, delay);
    const controller = new AbortController();
    const abort = () => controller.abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    timers.setTimeout(abort, delay).unref();
    return controller.signal;
  });
}

/**
 * util.promisify(setTimeout) leads here too.
 * @param {ReturnType<typeof deadlinesOn>} deadlines
 */
function stopPromisedTimers({ after, owed }) {
  const promises = require("timers/promises");
  const sleep = promises.setTimeout;
  /** @type {(deadline: Deadline, first: number, options: any) => Promise<void>} */
  const reach = async (deadline, first, options) => {
    for (let wait = first; wait > 0; wait = owed(deadline)) await sleep(wait, undefined, options);
  };
  /** @type {(delay: unknown) => boolean} */
  const stoppable = (delay) => typeof delay === "number" && isLong(delay);

  replace(promises, "setTimeout", () => (delay, value, options) =>
    stoppable(delay) ? reach(after(delay), delay, options).then(() => value) : sleep(delay, value, options));
  replace(promises.scheduler, "wait", () => (delay, options) => promises.setTimeout(delay, undefined, options));
  replace(promises, "setInterval", (original) => async function* (delay, value, options) {
    if (!stoppable(delay)) return yield* original(delay, value, options);
    for (let next = after(delay); ; next = { ...next, due: next.due + delay }) {
      await reach(next, Math.max(next.due - after(0).due, 1), options);
      yield value;
    }
  });
}

/** @param {() => Time} clock */
function stopClocks(clock) {
  const { performance } = require("perf_hooks");
  const origin = clock().now - performance.now();
  replace(performance, "now", () => () => clock().now - origin);

  const nanoseconds = () => BigInt(Math.round(clock().now * 1e6));
  replace(process, "hrtime", (original) => (earlier) => {
    if (earlier !== undefined) original(earlier); // It throws if that is no earlier result.
    const now = nanoseconds();
    const [seconds, nanos] = [Number(now / 1000000000n), Number(now % 1000000000n)];
    if (earlier === undefined) return [seconds, nanos];
    const borrow = nanos < earlier[1] ? 1 : 0;
    return [seconds - earlier[0] - borrow, nanos - earlier[1] + borrow * 1e9];
  });
  replace(process.hrtime, "bigint", () => nanoseconds);
}

function install() {
  const path = process.env.SALLYPORT_CLOCK;
  if (!path || INSTALLED in process || process.versions.bun || process.versions.deno) return;
  Object.defineProperty(process, INSTALLED, { value: true });
  const { openSync, closeSync } = require("fs");
  const fd = openSync(path, "r"); // Sallyport takes this open file as the sign that we can wait.
  try {
    const clock = clockOn(fd);
    stopTimers(deadlinesOn(clock));
    stopPromisedTimers(deadlinesOn(clock));
    stopClocks(clock);
    require("module").syncBuiltinESMExports();
  } catch {
    closeSync(fd);
  }
}

try {
  install();
} catch {
  // The run has ended, or is out of this process's reach. It keeps its own time.
}
