// Signs in, and shows the page that the address names.
import { explain, get, Refusal, sessionEvents, signIn, signOut } from "./api.js";
import { announce, blank, button, element, fill, part } from "./dom.js";
import { onFeed, startFeed } from "./feed.js";
import { questionsPage } from "./questions.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";
import { showServers } from "./servers.js";
import { name } from "./theirs.js";
import { badge, counted } from "./words.js";
/** @import { Session } from "./types.js" */

const signedIn = new AbortController();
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
    if (!link || link.download || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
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

/** @param {string} why */
function showSignedOut(why) {
  signedIn.abort();
  document.querySelector("dialog")?.close();
  document.title = "Signed out · Sallyport";
  part("nav").hidden = part("lost").hidden = true;
  fill(part("who"));
  fill(part("main"), blank("Sign in from a terminal",
    why && element("p", { class: "callout warn", role: "alert" }, why),
    element("p", "", "On the machine where Sallyport runs, run this and open the link that it prints. A link works once."),
    element("pre", "", element("code", "", "sallyport console"))));
}

/** @param {Session} session */
function showSignedIn(session) {
  sessionEvents.addEventListener("ended", () => showSignedOut("Your session has ended."), { signal: signedIn.signal });
  const leave = () => signOut().then(() => showSignedOut(""), (error) => showSignedOut(`You may still be signed in. ${explain(error)}`));
  part("nav").hidden = false;
  fill(part("who"), name(session.name), badge(session.role), button("Sign out", "plain", leave));
  startFeed(signedIn.signal, (lost) => (part("lost").hidden = !lost));
  countQuestions();
  showServers(signedIn.signal);
  followLinks(session);
  route(session);
}

async function start() {
  const linked = location.pathname === "/sign-in";
  const code = linked ? location.hash.slice(1) : "";
  if (linked) history.replaceState(null, "", "/");
  const resume = () => get("/session").catch(() => signIn());
  let session;
  try {
    // A link that was opened twice leaves the person signed in.
    session = await (code ? signIn(code).catch((error) => get("/session").catch(() => Promise.reject(error))) : resume());
  } catch (error) {
    // Signing in in another tab lets this one go on to the page that it was sent to.
    addEventListener("storage", () => location.reload());
    showSignedOut(!code && error instanceof Refusal && error.status === 401 ? "" : explain(error));
    return;
  }
  showSignedIn(session);
}

start();
