// The parts of a question that a person decides from.
import { button, element, fill, row } from "./dom.js";
import { name, theirs } from "./theirs.js";
import { tree } from "./tree.js";
import { badge, counted, ending } from "./words.js";
/** @import { Card, Child, Field, Finding, Operation } from "./types.js" */

/**
 * @param {string} heading
 * @param {Child[] | undefined} rows
 */
const table = (heading, rows) => !!rows?.length && element("section", "", element("h3", "", heading), element("dl", "values", rows));

/** @param {Child[]} children */
const aside = (...children) => element("div", "aside", children);

/**
 * @param {string} tone
 * @param {string} heading
 * @param {Child[] | undefined} items
 */
export const callout = (tone, heading, items) =>
  !!items?.length && element("div", `callout ${tone}`, element("strong", "", heading), items.map((item) => element("div", "", item)));

/** @param {string} text */
const letters = (text) => text.toLowerCase().replace(/[\s_*-]/g, "");

/** @param {Field} field */
export const isChanged = (field) => !!field.new || field.was !== undefined;

/** @param {Field} field */
const marks = (field) => [
  field.hidden && [" ", badge("hidden", "warn")],
  field.typed && [" ", badge("typed", "accent")],
  isChanged(field) && [" ", badge(field.new ? "new" : "changed", "warn change")],
  field.was !== undefined && [" ", element("span", "aside", "was ", theirs(field.was))],
];

/** @param {Field} field */
const fieldRow = (field) => row(
  [
    theirs(field.label || field.name || ""),
    !!field.label && !!field.name && letters(field.name) !== letters(field.label) && [" ", aside("named ", theirs(field.name))],
  ],
  [theirs(field.value), field.sent && [" ", element("span", "aside", "sent as ", theirs(field.sent))], marks(field)],
);

/** @param {Field[]} fields of one write */
function values(fields) {
  const all = element("div", { class: "fields", tabindex: "-1" });
  /** @param {Field[]} shown */
  const draw = (shown) => {
    const json = shown.filter((field) => field.json);
    fill(all, json.length > 0 && element("section", "", element("h3", "", "JSON body"), tree(json, marks)),
      table("Fields", shown.filter((field) => !field.json).map(fieldRow)),
      shown.length < fields.length && button(`Show ${counted(fields.length - shown.length, "more field")}`, "more", () => {
        all.focus({ preventScroll: true });
        draw(fields);
      }));
  };
  draw(fields.filter((field) => !field.folded || isChanged(field)));
  return fields.length > 0 && all;
}

/**
 * One table for each write that the fields belong to.
 * @param {Field[] | undefined} fields
 */
export function fieldTable(fields) {
  /** @type {{head?: Field, own: Field[]}[]} */
  const writes = [{ own: [] }];
  for (const field of fields ?? []) {
    if (field.heads) writes.push({ head: field, own: [] });
    else writes[writes.length - 1].own.push(field);
  }
  return writes.map(({ head, own }) => [head && element("p", "consequence", `${head.label}: `, theirs(head.value)), values(own)]);
}

/** @param {Card} card */
export function comparison({ earlier, fields = [], facts = [] }) {
  if (!earlier) return null;
  const { id, outcome, gone = [], other = [] } = earlier;
  const changed = [...fields, ...facts].filter(isChanged).length;
  return element("p", "comparison", "Compared with question ", element("code", "", name(id)), outcome && ` (${ending(outcome).label.toLowerCase()})`, ": ",
    changed > 0 ? `${counted(changed, "value")} ${changed === 1 ? "differs" : "differ"}. ` : "no value that is shown differs. ",
    other.map((what) => ["Not the same ", name(what), ". "]),
    gone.length > 0 && ["No longer sent: ", gone.map((label) => [theirs(label), " "])]);
}

/** @param {Pick<Operation, "name" | "free">} operation */
export const operationText = ({ name: what, free }) => [theirs(what), free.length > 0 ? [", with any value in ", theirs(free.join(", "))] : ", and no other field"];

/** @param {Field[] | undefined} facts */
export const factTable = (facts) => table("Facts that the rule asks to see", facts?.map((fact) =>
  row(name(fact.label), [theirs(fact.value), fact.source && [" ", element("span", "aside", "from ", name(fact.source))], marks(fact)])));

/** @param {Card} card */
export const fileTable = (card) => table("Attachments", card.attachments?.map((file) => row(theirs(file.field), [
  theirs(file.name), " ", element("span", "aside", counted(file.size, "byte")),
  aside("SHA-256 ", name(file.sha256) || "not known: the file is too large to read in the page"),
])));

/** @param {Card} card */
export const locationList = (card) => element("dl", "values where",
  row("Page", card.page && theirs(card.page)),
  row("Title", card.title && theirs(card.title)),
  row("Control", card.control && [name(card.control.role), " ", theirs(card.control.name)]),
  row("Beside", card.control?.context && theirs(card.control.context)),
  row("Rule", name(card.rule)));

/** @param {Finding[] | undefined} findings */
export const findingList = (findings) => callout("bad", "Text on a page may have steered the agent", findings?.map((finding) => [
  theirs(finding.evidence),
  aside(name(`${finding.kind}, ${finding.severity} severity, in ${finding.place.replace("_", "-")} text`), finding.page && [" of ", theirs(finding.page)]),
]));

/** @param {Card} card */
export const cautions = (card) => [
  card.draining && callout("warn", "The server is shutting down", ["The time left is until it does. The run ends then, and nothing is let through."]),
  card.agent_supplied && callout("bad", "The agent supplied this document", ["It did not come from the site, so its text and its picture prove nothing."]),
  findingList(card.findings),
  callout("warn", "Warnings", card.warnings?.map(theirs)),
  callout("accent", "The reviewer’s notes", card.notes?.map(theirs)),
];

/** @type {Record<string, string>} */
const consequences = {
  press: "Approving lets the agent make this press, once.",
  sign_in: "Approving lets the agent sign in, once.",
  dialog: "Approving answers OK to the page’s dialog, once.",
  request: "Approving lets this request leave the browser.",
  exfiltration: "Approving lets the agent hand this data to the site.",
};

/** @param {Card} card */
export const consequence = ({ kind, request, summary, held, background }) => element("p", "consequence",
  background && "The page seems to do this by itself, and the agent does not wait. ",
  held && held.length > 1 ? `Approving lets these ${held.length} writes leave the browser.` : (consequences[kind] ?? "Approving lets the agent go ahead, once."),
  request && !(kind === "request" && summary.includes(request.url)) && [" It sends ", theirs(`${request.method} ${request.url}`)]);
