// One row of the list of runs.
import { element } from "./dom.js";
import { serverNow } from "./feed.js";
import { totalsOf } from "./listing.js";
import { name } from "./theirs.js";
import { badge, counted, dateAndTime, isLive, stateBadge } from "./words.js";
/** @import { Listed } from "./types.js" */

/** @param {number} seconds */
function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${minutes ? `${minutes} min ` : ""}${Math.floor(seconds % 60)} s`;
}

/** @param {Listed} run */
export function runRow(run) {
  const { summary } = run;
  const live = isLive(run.state) && run.state !== "unknown";
  const seconds = live ? Math.max(0, serverNow() - Date.parse(run.started)) / 1000 : summary?.seconds;
  const tone = summary?.verification === "broken" ? "bad" : summary?.verdict === "ok" ? "good" : "warn";
  return [
    element("span", "named", element("span", "", element("strong", "", name(run.policy) || "No name"), run.server && [" ", badge(run.server)]),
      element("code", "aside", run.id)),
    element("span", "began quiet",
      // A record that cannot be read has no start.
      element("span", "", Date.parse(run.started) > 0 && [dateAndTime(run.started), seconds !== undefined && ` · ${duration(seconds)}`]),
      element("span", "aside", name(run.started_by))),
    element("span", "totals", summary ? totalsOf(summary.counts).map((total) => element("span", "", total)) : "Reading the record…"),
    element("span", "states",
      (run.state !== "ended" || !summary?.label) && stateBadge(run.state), summary?.label && badge(summary.label, tone),
      run.questions > 0 && badge(`${counted(run.questions, "question")} open`, "warn"), run.reason && badge(run.reason)),
  ];
}
