// The browser's one session, whose token its tabs share in localStorage.
import { Refusal, request } from "./api.js";
/** @import { Session } from "./types.js" */

const tokenKey = "sallyport-session";
const personKey = "sallyport-person";
const requestTimeout = 10_000; // milliseconds

export const storedToken = () => localStorage.getItem(tokenKey) ?? "";

/** @param {() => unknown} see is called when another tab signs in or out */
export const onStoredToken = (see) => addEventListener("storage", ({ key }) => key === tokenKey && see());

/**
 * Each sign-in replaces the cookie, so tabs take turns.
 * @template T
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
const inTurn = (work) => navigator.locks?.request(tokenKey, work) ?? work();

/** @type {(method: string, token: string, body?: object) => Promise<Response>} */
const call = (method, token, body) => request("/session", { method, token, body, signal: AbortSignal.timeout(requestTimeout) });

/**
 * @param {string} token
 * @returns {Promise<Session | undefined>} nothing if the server does not know it
 */
const lookUp = (token) => call("GET", token).then(async (reply) => ({ ...(await reply.json()), token }), unlessEnded);

/** @param {unknown} error */
function unlessEnded(error) {
  if (!(error instanceof Refusal && error.reason === "no_session")) throw error;
}

/** @param {string} [code] from a link; the sign-on proxy needs none */
async function begin(code) {
  const { token } = await (await call("POST", storedToken(), { code })).json();
  const session = await lookUp(token);
  if (!session) throw new Refusal(401, { reason: "no_cookie", message: "The browser did not keep the session’s cookie.", fix: "Allow cookies, and use the console’s own address." });
  localStorage.clear(); // What an earlier session took over, this one has not.
  localStorage.setItem(tokenKey, token);
  return session;
}

/** @param {string} code */
export const signIn = (code) => inTurn(() => begin(code));

/**
 * Finds the browser's session, or else has the sign-on proxy vouch for a new one.
 * @param {boolean} asked by the person, who opened the page. Nothing else may undo a sign-out.
 */
export const presentSession = (asked) => inTurn(async () =>
  (await lookUp(storedToken())) ?? (asked || storedToken() ? begin().catch(unlessEnded) : undefined));

export const signOut = () => inTurn(async () => {
  await call("DELETE", storedToken()).catch(unlessEnded);
  localStorage.removeItem(tokenKey);
});

/** @param {string} person whose drafts may stay in this tab's sessionStorage */
export function keepDraftsOf(person) {
  if (sessionStorage.getItem(personKey) !== person) sessionStorage.clear();
  if (person) sessionStorage.setItem(personKey, person);
}
