/* exported readControl */
/* global attr, fits, ancestry, within, elementsIn, isShown, formProperty, shownText, foldName, controlSelector, controlAt, namedByRule, rulesNaming, isSubmitter,
   methodOf, isChosenList, fieldsIn, fieldScope, readFields, filesOf, bounded, readProblems, isEarlyStep, isSecretField, withLabels, namesOf, coreName, ruleIndex, handlerSelector */

const dialogSelector = "dialog[open],[role=dialog],[role=alertdialog],[aria-modal=true],.modal";
const maxPassage = 20000; // characters of a dialog, a fact, or the text near a control

/**
 * The request that a control's form would make. Building it fires the form's `formdata` event.
 * @type {(form: HTMLFormElement, element: Element) => object}
 */
function readRequest(form, element) {
  const submitter = isSubmitter(element) && element.form === form ? element : null;
  const own = submitter?.hasAttribute("formaction") ? submitter : null;
  const formData = new FormData(form, submitter);
  for (const list of [...formProperty(form, "elements")].filter(isChosenList)) {
    formData.delete(list.name);
    for (const { value } of list.name ? list.options : []) formData.append(list.name, value);
  }
  const data = [...formData];
  const entries = data.flatMap(([name, value]) => (typeof value === "string" ? { name, value } : []));
  return {
    action: own ? own.formAction : formProperty(form, "action"),
    method: methodOf(form, element),
    namesAction: (own ? attr(own, "formaction") : attr(form, "action")) !== "",
    entries: bounded(entries),
    submitter: submitter?.name ?? "",
    fileInputs: [...new Set(data.flatMap(([name, value]) => (typeof value === "string" ? [] : name)))],
  };
}

/** @param {Element[]} fields */
async function readAttachments(fields) {
  const maxDigested = 256 << 20; // bytes of one file
  const maxFiles = 1000; //limit:form-files
  const files = fields.flatMap(filesOf);
  if (files.length > maxFiles) throw new Error(`the form has more than ${maxFiles} files`);
  for (const { file, attachment } of files) {
    // Only a secure context has crypto.subtle.
    if (file.size > maxDigested || !crypto.subtle) continue;
    const digest = await crypto.subtle.digest("SHA-256", await file.arrayBuffer());
    attachment.sha256 = [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  }
  return files.map(({ attachment }) => attachment);
}

/**
 * The whole text of an element on which a decision may rest.
 * @type {(element: Element, what: string, limit?: number) => string}
 */
function wholeText(element, what, limit = maxPassage) {
  const text = shownText(element, 2 * limit);
  if (text.length > limit) throw new Error(`${what} is longer than ${limit} characters`);
  return text;
}

/** @param {string} selector */
function isSelector(selector) {
  try {
    new DocumentFragment().querySelector(selector);
    return true;
  } catch {
    return false;
  }
}

/** @param {Rule} rule */
function readFacts(rule) {
  return Object.entries(rule.facts ?? {}).map(([label, selector]) => {
    // One selector that this browser rejects must not keep the press from being judged.
    if (!isSelector(selector)) return { rule: rule.name, label, selector, value: "", matches: -1 };
    const found = elementsIn(document, selector).filter(isShown);
    const [first] = found;
    const field = first && fits(first, "input,select,textarea") ? readFields([first])[0] : null;
    const value = !first || isSecretField(first) ? "" : field ? field.value : wholeText(first, `the fact ${label}`);
    return { rule: rule.name, label, selector, value, matches: found.length };
  });
}

/**
 * The near texts of each list of rules, each with its folded form.
 * @type {WeakMap<Rule[], string[][]>}
 */
const foldedNear = new WeakMap();

/**
 * Those of the rules' near texts that stand in a control's form, dialog, row or section.
 * @type {(control: Control, rules: Rule[]) => string[]}
 */
function nearTexts({ element, form }, rules) {
  const wanted = foldedNear.get(rules) ?? [...new Set(rules.flatMap((rule) => rule.near ?? []))].map((near) => [near, foldName(near)]);
  foldedNear.set(rules, wanted);
  if (wanted.length === 0) return [];
  const boxes = ancestry(element).filter((e) => fits(e, `${dialogSelector},form,tr,li,section,article,aside,nav,header,footer,[role=row],[role=region]`));
  // A box that holds nothing but buttons says nothing of them.
  const box = boxes.find((e) => shownText(e, 20, controlSelector) !== "") ?? document.documentElement;
  const text = foldName([box, ...(form && !boxes.includes(form) ? [form] : [])].map((e) => shownText(e, 50 * maxPassage)).join(" "));
  return wanted.filter(([, folded]) => text.includes(folded)).map(([near]) => near);
}

/** @type {(control: Control, rules: Rule[]) => object} */
function describeControl(control, rules) {
  const { element, role, name, commit, why, signIn, leads } = control;
  const row = within(element, `${dialogSelector},tr,li,[role=row],[role=listitem]`);
  const href = element instanceof HTMLAnchorElement || element instanceof HTMLAreaElement ? element.href : "";
  return { role, name, commit, why, signIn, href, leads, step: false, context: row ? shownText(row, 500) : "", near: nearTexts(control, rules) };
}

/**
 * The other visible controls that one of these rules names.
 * @type {(control: Control, rules: Rule[]) => Control[]}
 */
function peersOf(control, rules) {
  const maxPeers = 1000;
  const named = rules.filter((rule) => rule.names?.length);
  if (named.length === 0) return [];
  const wanted = ruleIndex(named); // Most controls are plain links and buttons, and judging one costs four times as much as naming it.
  /** @type {Map<Element, Control>} */
  const peers = new Map();
  for (const element of elementsIn(document, `${controlSelector},${handlerSelector},[role=checkbox],[role=radio],.btn,.button`)) {
    const other = fits(element, ":is(a[href],button):not([role])") && !namesOf(element).some((name) => wanted.has(coreName(name)));
    const peer = !other && isShown(element) ? controlAt(element) : null;
    if (peer && peer.element !== control.element && namedByRule(peer, named)) peers.set(peer.element, peer);
    if (peers.size > maxPeers) throw new Error(`more than ${maxPeers} controls match one rule`);
  }
  return [...peers.values()];
}

/**
 * Reads a control with what pressing it would send, as the JSON of dom.Reading.
 * @param {Control} control
 * @param {Rule[]} rules
 */
async function readControl(control, rules) {
  const naming = rulesNaming(control, rules);
  const scope = fieldScope(control);
  // A link that leads somewhere takes no fields along.
  const bare = fits(control.element, "a[href]:not([href=''],[href^='#'],[href^='javascript:' i],[onclick])");
  const fields = bare ? [] : fieldsIn(scope);
  const dialogs = elementsIn(document, dialogSelector).filter(isShown);
  // All but the digests is read in one turn, so that it describes one state of the page.
  return {
    url: location.href,
    title: document.title.slice(0, 300),
    control: { ...describeControl(control, rules), step: isEarlyStep(control) },
    form: control.form && readRequest(control.form, control.element),
    fields: withLabels(() => readFields(fields, control.changed ? undefined : control.element)),
    facts: naming.flatMap(readFacts),
    problems: bare ? [] : withLabels(() => readProblems(scope, fields)),
    dialogs: [...new Set(dialogs.map((dialog) => `${attr(dialog, "aria-label")} ${wholeText(dialog, "a dialog", 10 * maxPassage)}`.trim()))].filter(Boolean),
    peers: withLabels(() => peersOf(control, naming)).map((peer) => describeControl(peer, rules)),
    attachments: await readAttachments(fields),
  };
}
