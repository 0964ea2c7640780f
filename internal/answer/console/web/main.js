// Signs in, and shows the page that the address names. A page load shows one session at most, and acts with no other.
import { actWith, explain, Refusal, sessionEvents } from "./api.js";
import { announce, blank, button, element, fill, modal, part } from "./dom.js";
import { onFeed, startFeed } from "./feed.js";
import { questionsPage } from "./questions.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";
import { showServers } from "./servers.js";
import { keepDraftsOf, onStoredToken, presentSession, signIn, signOut, storedToken } from "./session.js";
import { name } from "./theirs.js";
import { badge, counted } from "./words.js";
/** @import { Child, Session } from "./types.js" */

const atHub = "hub" in document.body.dataset;
const signedIn = new AbortController();
/** @type {Session | undefined} */
let shown;
let leaving = new AbortController();
let openQuestions = 0;
let place = "";

function showTitle() {
  document.title = `${openQuestions ? `(${openQuestions}) ` : ""}${place} · Sallyport`;
}

/** @param {Session} session */
function route(session) {
  leaving.abort();
  leaving = new AbortController();
  const visit = { session, signal: AbortSignal.any([leaving.signal, signedIn.signal]) };
  const [, section, id] = location.pathname.split("/");
  const inRuns = section === "runs";
  place = inRuns ? (id ? `Run ${id}` : "Runs") : "Questions";
  showTitle();
  for (const link of part("nav").querySelectorAll("a")) link.ariaCurrent = (link.pathname === "/runs") === inRuns ? "page" : null;
  document.querySelector("dialog")?.close();
  fill(part("main"), inRuns ? (id ? runPage(visit, id) : runsPage(visit)) : questionsPage(visit, id));
}

/** @param {Session} session */
function followLinks(session) {
  const { signal } = signedIn;
  addEventListener("popstate", () => route(session), { signal });
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a");
    if (!link || link.download || link.target || link.origin !== location.origin) return;
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    history.pushState(null, "", link.href);
    route(session);
    scrollTo(0, 0);
    part("main").focus({ preventScroll: true });
  }, { signal });
}

function countQuestions() {
  let known = new Set();
  onFeed(signedIn.signal, ({ questions }) => {
    openQuestions = questions.length;
    part("count").textContent = String(openQuestions);
    part("count").hidden = openQuestions === 0;
    showTitle();
    if (questions.some(({ id }) => !known.has(id))) announce(`New question. ${counted(openQuestions, "question")} open.`);
    known = new Set(questions.map(({ id }) => id));
  });
}

/** @param {unknown} [error] why, unless there is simply no session */
function showSignedOut(error) {
  signedIn.abort();
  if (!storedToken()) keepDraftsOf("");
  const why = error ? explain(error) : storedToken() && "Your session has ended.";
  const byProxy = shown?.sign_on || (error instanceof Refusal && error.shutsOut && ["", "not_admitted", "bad_proxy"].includes(error.reason));
  const alert = why && element("p", { class: "callout warn", role: "alert" }, why);
  document.querySelector("dialog")?.close();
  document.title = "Signed out · Sallyport";
  part("nav").hidden = part("lost").hidden = true;
  fill(part("who"));
  fill(part("main"), element("h1", "unseen", "Signed out"), byProxy
    ? blank("Sign in through single sign-on", alert,
      !why && element("p", "", "You have left the console, but not your single sign-on. On a shared computer, end that too."),
      element("p", "", button("Sign in again", "primary", () => location.reload())))
    : blank("Sign in from a terminal", alert,
      element("p", "", `${atHub ? "With your personal token in a file" : "On the machine where Sallyport runs"}, run this and open the link that it prints. A link works once.`),
      element("pre", "", element("code", "", "sallyport console", atHub && ` --hub ${location.origin} --token-file FILE`))));
}

/**
 * @param {string} heading
 * @param {Child} text
 * @param {() => unknown} [retry]
 */
function showFailure(heading, text, retry) {
  modal(heading, "confirm", (close) => [element("h2", "", heading), element("p", "", text),
    element("div", "choices", button("Close", "", close), retry && button("Try again", "primary", () => {
      close();
      retry();
    }))]);
}

async function leave() {
  await signOut().then(() => showSignedOut(), (error) => {
    showFailure("The sign-out failed", `You may still be signed in. ${explain(error)}`, leave);
    return follow();
  });
}

/** @param {Session} session */
function showSignedIn(session) {
  shown = session;
  actWith(session.token ?? "");
  keepDraftsOf(session.person);
  part("nav").hidden = false;
  fill(part("who"), name(session.name), badge(session.role), button("Sign out", "plain", leave));
  startFeed(signedIn.signal, (lost) => (part("lost").hidden = !lost));
  countQuestions();
  showServers(signedIn.signal);
  followLinks(session);
  route(session);
}

// Loading afresh leaves nothing of the last session on the page. While the server is away, the feed says so and asks again.
async function follow() {
  try {
    const session = await presentSession(false);
    if (!session) showSignedOut();
    else if (session.token !== shown?.token || signedIn.signal.aborted) location.reload();
  } catch (error) {
    if (error instanceof Refusal && error.shutsOut) showSignedOut(error);
  }
}

async function start() {
  const linked = location.pathname === "/sign-in";
  const code = linked ? location.hash.slice(1) : "";
  if (linked) history.replaceState(null, "", "/");
  /** @type {unknown} */
  let failure;
  const fail = (/** @type {unknown} */ error) => void (failure ??= error);
  const session = (code && (await signIn(code).catch(fail))) || (await presentSession(true).catch(fail));
  onStoredToken(follow);
  sessionEvents.addEventListener("doubt", follow);
  if (!session) return showSignedOut(failure);
  showSignedIn(session);
  if (failure) showFailure("This link did not sign you in", [explain(failure), " You are signed in as ", name(session.name), `, ${session.role}.`]);
}

start();
