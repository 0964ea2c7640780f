import { createInterface } from "node:readline";

// serve does one step for each line of input, ["step", ...arguments], and prints what the step returns.
export async function serve(steps) {
  for await (const line of createInterface({ input: process.stdin })) {
    const [step, ...values] = JSON.parse(line);
    console.log(JSON.stringify(step === "ready" ? {} : await steps[step](...values)));
  }
}

// serveCalls has a step that times one of the calls, in a page that has just loaded. Each call checks its own work.
export function serveCalls(calls, load) {
  return serve({
    names: () => ({ proof: Object.keys(calls).join(" ") }),
    async call(name) {
      await load();
      await new Promise((thought) => setTimeout(thought, 30 + 17 * Math.random())); // at any point between two frames
      const start = performance.now();
      await calls[name]();
      return { ms: performance.now() - start };
    },
  });
}

export async function times(count, work) {
  for (let i = 0; i < count; i++) await work(i);
}
