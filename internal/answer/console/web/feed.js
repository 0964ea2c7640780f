// Keeps the server's latest account of live runs and open questions.
import { stream } from "./api.js";
import { byVisibility, repeat } from "./lifetime.js";
/** @import { Snapshot } from "./types.js" */

const changes = new EventTarget();
/** @type {Snapshot | undefined} */
let latest;
let lost = false;
let clockAhead = 0;

/** The time by the server's clock, which is the one that questions expire by. */
export const serverNow = () => Date.now() + clockAhead;

export const isLost = () => lost;

/**
 * Calls `see` with the present state, once there is one, and after each change.
 * @param {AbortSignal} signal
 * @param {(snapshot: Snapshot) => unknown} see
 */
export function onFeed(signal, see) {
  const tell = () => latest && see(latest);
  changes.addEventListener("change", tell, { signal });
  tell();
}

/**
 * @param {AbortSignal} signal
 * @param {(lost: boolean) => void} showLost
 */
export function startFeed(signal, showLost) {
  /** @param {boolean} now */
  const publish = (now) => {
    showLost((lost = now));
    changes.dispatchEvent(new Event("change"));
  };
  /** @param {Snapshot} snapshot */
  const take = (snapshot) => {
    latest = { ...snapshot, runs: snapshot.runs ?? [], questions: snapshot.questions ?? [] };
    clockAhead = Date.parse(snapshot.now) - Date.now();
    publish(false);
  };
  byVisibility(signal, (spell, visible) => {
    const follow = () => repeat(1000, spell, async () => {
      await stream("/events", spell, take).catch(() => {}); // However it ends, the connection is lost.
      if (!spell.aborted) publish(true);
    });
    // A browser opens six connections to a server, so hidden tabs take turns at one.
    if (visible || !navigator.locks) follow();
    else navigator.locks.request("sallyport-feed", { signal: spell }, follow).catch(() => {});
  });
}
