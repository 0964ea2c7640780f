import { createInterface } from "node:readline";

// serve does one step for each line of input, ["step", ...arguments], and prints what the step returns.
export async function serve(steps) {
  for await (const line of createInterface({ input: process.stdin })) {
    const [step, ...values] = JSON.parse(line);
    console.log(JSON.stringify(step === "ready" ? {} : await steps[step](...values)));
  }
}
