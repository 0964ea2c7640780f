// Sets every kind of timer, half before the hold and half in it. Each prints its name when it fires.
const assert = require("node:assert");
const { once } = require("node:events");
const promises = require("node:timers/promises");
const { promisify } = require("node:util");

const DELAY = 1000;
const say = (name) => () => console.log(name);
const clocks = () => [performance.now(), process.hrtime(), process.hrtime.bigint()];

async function main() {
  setTimeout(console.log, DELAY, "timeout");
  let rounds = 0;
  const interval = setInterval(function () {
    assert.equal(this, interval);
    console.log("interval");
    if (++rounds === 2) clearInterval(interval);
  }, DELAY);
  promises.setTimeout(DELAY, "promise").then(console.log);
  const cleared = [0, 1].map(() => setTimeout(say("cleared"), DELAY));
  const refreshed = setTimeout(say("refreshed"), DELAY);
  assert.equal(setTimeout(say("unreferenced"), 60_000).unref().hasRef(), false);
  console.log("ready");
  await once(process.stdin, "data");
  process.stdin.destroy();

  await promises.setTimeout(20);
  const before = clocks();
  promisify(setTimeout)(DELAY, "promisified").then(console.log);
  promises.scheduler.wait(DELAY).then(say("scheduler"));
  const ticks = promises.setInterval(DELAY, "ticks");
  ticks.next().then(({ value }) => ticks.return().then(say(value)));
  AbortSignal.timeout(DELAY).onabort = ({ target }) => console.log(target.reason.name === "TimeoutError" && "abort");
  for (const end = Date.now() + 1.5 * DELAY; Date.now() < end; ) await new Promise((wake) => setTimeout(wake, 20));
  clearTimeout(cleared[0]);
  clearTimeout(Number(cleared[1]));
  cleared[0].refresh();
  refreshed.refresh();
  await assert.rejects(promises.setTimeout(DELAY, 0, { signal: AbortSignal.timeout(1) }), { name: "AbortError" });
  assert.deepEqual(clocks(), before);
  assert.deepEqual(process.hrtime(before[1]), [0, 0]);
  console.log("short timers ran, and no time passed");
}

main();
