// Calls the API. Each call carries the session's token, since cookies are shared between ports.

const longestSilence = 40_000; // the server writes at least every 15 s
let tabToken = "";

/** @param {string} token of the session that this tab shows. It never acts with another, whatever other tabs do. */
export const actWith = (token) => void (tabToken = token);

/** Gets "doubt" when a call is refused as if the session were over. */
export const sessionEvents = new EventTarget();

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{reason?: string, message?: string, fix?: string}} body
   */
  constructor(status, { reason = "", message = `the server answered ${status}`, fix = "" }) {
    super([message, fix].filter(Boolean).map((text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".")).join(" "));
    this.status = status;
    this.reason = reason;
    this.shutsOut = [0, 401, 403].includes(status); // 0 is a redirect, as to a proxy's sign-on page
  }
}

/** @param {unknown} error */
export const explain = (error) => (error instanceof Refusal ? error.message : "The server could not be reached. Try again.");

/**
 * @param {string} path
 * @param {{method?: string, body?: object, signal?: AbortSignal, token?: string}} [options]
 */
export async function request(path, { method = "GET", body, signal, token = tabToken } = {}) {
  const headers = new Headers({ "Sallyport-Session": token });
  if (body) headers.set("Content-Type", "application/json");
  const response = await fetch(`/api/v1${path}`, { method, headers, signal, redirect: "manual", body: body && JSON.stringify(body) });
  if (response.ok) return response;
  const refusal = new Refusal(response.status, await response.json().catch(() => ({})));
  if (refusal.shutsOut && !refusal.reason) refusal.message = "Your single sign-on has ended.";
  if (refusal.shutsOut && path !== "/session") sessionEvents.dispatchEvent(new Event("doubt"));
  throw refusal;
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
export const get = async (path, signal) => (await request(path, { signal })).json();

/**
 * @param {string} path
 * @param {object} [body]
 */
export const post = async (path, body = {}) => (await request(path, { method: "POST", body })).json();

/** @param {string} run its path in the API, and in the console */
export const runPath = (run) => `/runs/${encodeURIComponent(run)}`;

/**
 * Reads server-sent events until they end or fall silent. EventSource cannot send the token.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(data: any) => unknown} see gets the latest of the events that came together
 */
export async function stream(path, signal, see) {
  const silence = new AbortController();
  let timer = setTimeout(() => silence.abort(), longestSilence);
  try {
    const { body } = await request(path, { signal: AbortSignal.any([signal, silence.signal]) });
    const reader = /** @type {ReadableStream<BufferSource>} */ (body).pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ;) {
      const { done, value } = await reader.read();
      if (done) return;
      clearTimeout(timer);
      timer = setTimeout(() => silence.abort(), longestSilence);
      const lines = value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      const latest = lines.findLast((line) => line.startsWith("data:"));
      if (latest) await see(JSON.parse(latest.slice("data:".length)));
    }
  } finally {
    clearTimeout(timer);
    silence.abort();
  }
}
