// What the programs that try a client's options share. Each prints one line for a case.
export const launchOptions = JSON.parse(process.argv[2]);
export const place = { latitude: 52.5, longitude: 13.4 };
export const env = { ...process.env, TZ: "Asia/Kathmandu", LANGUAGE: "de_DE", LC_ALL: "C.UTF-8", ...launchOptions.env };

export async function report(name, work) {
  const result = await work().catch((error) => `failed: ${error.message.split("\n")[0]}`);
  console.log(`case ${name}: ${JSON.stringify(result)}`);
}

export const locate = (frame) =>
  frame.evaluate(
    () => new Promise((done) => navigator.geolocation.getCurrentPosition((at) => done(at.coords.latitude), () => done("denied"))),
  );

export const state = (frame, name = "geolocation") => frame.evaluate(async (name) => (await navigator.permissions.query({ name })).state, name);

export const paste = (frame) =>
  frame.evaluate(() => navigator.clipboard.writeText("copied").then(() => navigator.clipboard.readText()).catch(() => "denied"));

export const zone = (frame) => frame.evaluate(() => [new Date(0).getTimezoneOffset(), navigator.language]);
