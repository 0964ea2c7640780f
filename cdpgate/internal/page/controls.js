/* exported handlerSelector, harmlessControl, controlAt, controlForKey, controlForSubmit, controlForChange, namedByRule, rulesNaming, ruleIndex, isSubmitter, methodOf */
/* global attr, tagOf, fits, ancestry, ownerOf, rootOf, formProperty, shadowOf, roleOf, namesOf, labelOf, markupOf, coreName, shownText,
   controlSelector, plainWords, vocabulary, namesAnOrder, linkGivesOrder, isSearchForm, whyChoiceCommits, declaresWrite, inCookieBanner,
   isSecretField, formSignsIn, signsIn */

const handlerSelector = "[onclick],[onmousedown],[onmouseup],[onpointerdown],[onpointerup],[ontouchstart],[ontouchend],[ng-click],[hx-post],[hx-put],[hx-patch],[hx-delete]";
const openerSelector =
  "summary,[role=tab],[aria-expanded],[aria-haspopup]:not([aria-haspopup=false]),[popovertarget],[commandfor],[data-modal],[data-modal-target]," +
  "[data-dismiss],[data-bs-dismiss],[data-toggle]:not([data-toggle=tooltip]),[data-bs-toggle]:not([data-bs-toggle=tooltip])";

/** @type {(element: Element, role: string, name: string) => Control} */
function harmlessControl(element, role, name) {
  return { element, role, name, commit: false, why: "", signIn: false, form: null, owner: ownerOf(element) };
}

/** @type {(control: Control, why: string) => Control} */
function because(control, why) {
  return { ...control, why, commit: why !== "" };
}

/**
 * @param {Element} element
 * @returns {element is HTMLButtonElement | HTMLInputElement}
 */
function isSubmitter(element) {
  return (element instanceof HTMLButtonElement || element instanceof HTMLInputElement) && /^(submit|image)$/.test(element.type);
}

/** @type {(form: HTMLFormElement, submitter: Element) => string} */
function methodOf(form, submitter) {
  return ((isSubmitter(submitter) && submitter.formMethod) || formProperty(form, "method")).toUpperCase();
}

/** @param {HTMLFormElement} form */
function defaultButton(form) {
  // form.elements leaves image buttons out.
  return [...rootOf(form).querySelectorAll("button,input[type=submit],input[type=image]")].find((e) => isSubmitter(e) && e.form === form);
}

/**
 * @param {HTMLFormElement} form
 * @param {Element | null} submitter
 * @returns {Control}
 */
function controlForSubmit(form, submitter) {
  const element = submitter ?? defaultButton(form) ?? form;
  const names = element === form ? [attr(form, "aria-label")] : namesOf(element);
  const control = { ...harmlessControl(element, element === form ? "form" : roleOf(element), names[0] ?? ""), owner: form };
  const method = methodOf(form, element);
  // Such a form sends nothing, which leaves its button a scripted one.
  if (method === "DIALOG") return element === form ? control : judgeScripted(control, names, false);
  if (formSignsIn(form)) return because({ ...control, form, signIn: true }, "it signs in");
  if (declaresWrite(form) || declaresWrite(element)) return because(control, "it sends a form by script");
  if (method === "GET" && isSearchForm(form, element === form ? null : element)) return { ...control, form };
  const consents = method === "GET" && vocabulary.consent().has(plainWords(control.name)) && inCookieBanner(element);
  return because({ ...control, form }, consents ? "" : "it submits a form");
}

/**
 * Judges a button that acts by script.
 * @param {Control} control
 * @param {string[]} names
 * @param {boolean} implied it only looks or listens like a button
 * @returns {Control}
 */
function judgeScripted(control, names, implied) {
  const { element, owner } = control;
  if (declaresWrite(element)) return because(control, "it sends a write");
  if (fits(element, openerSelector)) return control;
  if ((!implied || vocabulary.signIn().opens(plainWords(control.name))) && signsIn(element, names)) return because({ ...control, signIn: true }, "it signs in");
  const name = names.find((text) => namesAnOrder(text, implied));
  if (name === undefined) return because(control, !/\p{L}/u.test(control.name) && showsBin(control) ? "its icon says that it deletes" : "");
  const words = plainWords(name);
  if (vocabulary.consent().has(words) && !vocabulary.stake().has(words) && inCookieBanner(element)) return control;
  if (owner && vocabulary.send().is(words) && formProperty(owner, "method") === "get" && isSearchForm(owner, element)) return control;
  // Where its names disagree, the person must see the one that commits.
  return because({ ...control, name }, "its name says that it commits");
}

/** @param {Control} control */
function showsBin({ element, name }) {
  const icon = Element.prototype.querySelector.call(element, "i,svg,span,img");
  return /🗑|trash/iu.test(name + markupOf(element) + (icon ? markupOf(icon) : ""));
}

/**
 * @param {Control} control
 * @param {string[]} names
 */
function judgeLink(control, names) {
  const { element } = control;
  const href = attr(element, "href").trim();
  if (/^(#!?$|javascript:|$)/i.test(href)) return judgeScripted(control, names, false);
  if (declaresWrite(element)) return because(control, "it sends a write");
  const staysHere = href.startsWith("#") && rootOf(element).getElementById?.(href.slice(1));
  if (staysHere || fits(element, `${openerSelector},[download],[href^='mailto:']`)) return control;
  const name = names.find(linkGivesOrder);
  if (name === undefined || (vocabulary.consent().has(plainWords(name)) && inCookieBanner(element))) return control;
  return because({ ...control, name, leads: !href.startsWith("#") }, "its name gives an order");
}

/**
 * Judges an element that is a control by its tag or role.
 * @param {Element} element
 * @returns {Control | null}
 */
function declaredControl(element) {
  const role = roleOf(element);
  const submits = isSubmitter(element) && element.form;
  const enabled = () => !fits(element, ":disabled");
  if (submits && enabled()) return controlForSubmit(submits, element);
  if (!role) return null;
  if (fits(element, "[type=password]")) isSecretField(element); // Notes it, for when it is revealed.
  if (/^(switch|checkbox|radio|menuitemcheckbox|menuitemradio)$/.test(role)) {
    const control = harmlessControl(element, role, labelOf(element) || shownText(element));
    return enabled() ? because(control, whyChoiceCommits(control)) : control;
  }
  if (/^(textbox|searchbox|combobox|listbox|slider|spinbutton)$/.test(role) || fits(element, "input[type=file]")) return harmlessControl(element, role, labelOf(element));
  if (!/^(button|link|menuitem|tab|option|treeitem)$/.test(role) && !fits(element, "button,a[href]")) return null;
  const names = namesOf(element);
  const control = harmlessControl(element, role, names[0] ?? "");
  if (!enabled() || fits(element, "[type=reset]") || /^(option|treeitem)$/.test(role)) return control;
  return fits(element, "a[href],area[href]") ? judgeLink(control, names) : judgeScripted(control, names, false);
}

/**
 * Judges an element that only looks or listens like a button, by its own text.
 * @param {Element} element
 */
function impliedControl(element) {
  if (fits(element, "html,body,form,main,table,tbody,ul,ol,dialog,[contenteditable]")) return null;
  const names = namesOf(element, controlSelector);
  const control = harmlessControl(element, "button", names[0] ?? "");
  const texts = [...element.children].slice(0, 8).filter((e) => !fits(e, "i,svg,b,em,strong,span,[aria-hidden]") && shownText(e, 8, controlSelector));
  const isRow = fits(element, "tr,[role=row]") || texts.length > 1;
  return isRow && !declaresWrite(element) ? null : judgeScripted(control, names, true);
}

/**
 * What a click on an element activates. Of the controls that the click bubbles through, a commit wins.
 * @param {Element} start
 * @returns {Control | null}
 */
function controlAt(start) {
  const maxLookalikeDepth = 8;
  /** @type {Control | null} */
  let innermost = null;
  /** @type {Element[]} */
  let lookalikes = [];
  const path = ancestry(start);
  const points = (/** @type {number} */ depth) => depth < path.length && getComputedStyle(path[depth]).cursor === "pointer";
  for (const [depth, element] of path.entries()) {
    let control = declaredControl(element instanceof HTMLLabelElement ? (element.control ?? element) : element);
    // What is drawn inside a real control is a part of it.
    if (control) lookalikes = [];
    else if (fits(element, handlerSelector)) {
      control = impliedControl(element);
    } else if (depth < maxLookalikeDepth) {
      const opaque = depth === 0 && tagOf(element).includes("-") && !shadowOf(element);
      if (opaque || fits(element, "a,.btn,.button") || (points(depth) && !points(depth + 1))) lookalikes.push(element);
    }
    if (control?.commit) return control;
    innermost ??= control;
  }
  const implied = lookalikes.map(impliedControl);
  return implied.find((control) => control?.commit) ?? innermost ?? implied.find(Boolean) ?? null;
}

/**
 * What a key does with the focus on an element.
 * @param {Element} element
 * @param {string} key "Enter" or " "
 * @returns {Control | null}
 */
function controlForKey(element, key) {
  const isInput = element instanceof HTMLInputElement && !/^(submit|image|button|reset|file|color)$/.test(element.type);
  const isList = element instanceof HTMLSelectElement && roleOf(element) === "listbox";
  if (key === "Enter" && (isInput || isList)) {
    if (element.form) {
      const control = controlForSubmit(element.form, null);
      return fits(control.element, ":disabled") ? null : control;
    }
    if (isSecretField(element)) return because({ ...harmlessControl(element, "textbox", labelOf(element)), signIn: true }, "it signs in");
  }
  const types = (isInput && !fits(element, "[type=checkbox],[type=radio]")) || fits(element, "textarea,select,:read-write");
  if (types || (key === " " && fits(element, "a[href]:not([role])"))) return null;
  return controlAt(element);
}

/**
 * The choice or switch that an input or change event is about.
 * @param {Element} element
 * @returns {Control | null}
 */
function controlForChange(element) {
  if (!fits(element, "select,input[type=checkbox],input[type=radio],[role=switch]")) return null;
  const control = harmlessControl(element, roleOf(element), labelOf(element));
  return because(control, whyChoiceCommits(control));
}

/**
 * Each list of rules by the core of a name, with those that give no name under "". A press must not cost a pass over the policy.
 * @type {WeakMap<Rule[], Map<string, number[]>>}
 */
const ruleIndexes = new WeakMap();

/** @param {Rule[]} rules */
function ruleIndex(rules) {
  let index = ruleIndexes.get(rules);
  if (index) return index;
  index = new Map();
  for (const [place, { names }] of rules.entries()) {
    for (const name of names?.length ? names.map(coreName) : [""]) {
      if (!index.get(name)?.push(place)) index.set(name, [place]);
    }
  }
  ruleIndexes.set(rules, index);
  return index;
}

/**
 * The rules that match a control's role and name, in the policy's order.
 * @type {(control: Control, rules: Rule[]) => Rule[]}
 */
function rulesNaming(control, rules) {
  const index = ruleIndex(rules);
  const places = new Set([...(index.get(coreName(control.name)) ?? []), ...(index.get("") ?? [])]);
  return [...places].sort((a, b) => a - b).map((place) => rules[place]).filter(({ role }) => !role || role === control.role);
}

/**
 * Whether some rule could match a control's role and name.
 * @type {(control: Control, rules: Rule[]) => boolean}
 */
function namedByRule(control, rules) {
  return rules.length > 0 && rulesNaming(control, rules).length > 0;
}
