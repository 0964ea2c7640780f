/* exported seenSecret, isSecretField, formSignsIn, signsIn */
/* global attr, fits, ancestry, elementsIn, isShown, formProperty, markupOf, labelOf, withLabels, plainWords, vocabulary, namesAnOrder, namesAStep, fieldSelector */

/**
 * Fields once seen as passwords, which stay secret when the page reveals them.
 * @type {WeakSet<Element>}
 */
const seenSecret = new WeakSet();

/**
 * Whether a field takes a password or a one-time code.
 * @param {Element} field
 */
function isSecretField(field) {
  if (!(field instanceof HTMLInputElement)) return false;
  if (field.type === "password") seenSecret.add(field);
  if (seenSecret.has(field)) return true;
  if (!/^(text|tel|number)$/.test(field.type)) return false;
  if (/password|one-time-code/i.test(attr(field, "autocomplete"))) return true;
  const key = plainWords(markupOf(field, ["name", "id"]));
  if (/^(user ?)?pass\d?( |$)|\b2fa\b/.test(key)) return true;
  const label = plainWords(labelOf(field));
  // A long label, such as "We will mail you a new password", only speaks of one. India's PIN code is a postcode.
  const words = `${key} ${label.split(" ").length <= 4 ? label : ""}`.replace(/pin code/g, "");
  return vocabulary.secret().has(words) || /disc|circle|square/.test(getComputedStyle(field).getPropertyValue("-webkit-text-security"));
}

/** @param {HTMLFormElement} form */
function formSignsIn(form) {
  return withLabels(() => [...formProperty(form, "elements")].some(isSecretField));
}

/**
 * Whether a scripted control hands in a password or code that stands beside it.
 * @param {Element} element
 * @param {string[]} names
 */
function signsIn(element, names) {
  const { signIn, dismissive } = vocabulary;
  const words = plainWords(names.join(" "));
  const says = signIn().has(words) && !dismissive().has(words);
  if (says && / (with|using|via|con|com|avec|mit|met|через) /.test(words)) return true;
  for (const box of ancestry(element, says ? 12 : 5).slice(1)) {
    // Only a name that promises a sign-in is worth a walk through shadow roots.
    const inputs = says ? elementsIn(box, "input") : Element.prototype.getElementsByTagName.call(box, "input");
    if (inputs.length > 50) return false;
    const fields = [...inputs].filter((e) => fits(e, fieldSelector) && !fits(e, "[type=checkbox]") && isShown(e));
    const secret = fields.find(isSecretField);
    if (secret) {
      if (says || names.some((name) => namesAnOrder(name, false) || namesAStep(name))) return true;
      if (dismissive().has(`${words} ${plainWords(markupOf(element))}`) || fits(element, "[aria-pressed],[aria-controls]")) return false;
      const follows = (secret.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING) !== 0;
      // A bare icon in the field's own wrapper is the eye that reveals it.
      return follows && (/\p{L}/u.test(words) || (fields.length > 1 && secret.nextElementSibling !== element));
    }
    if (fields.length > 0 || fits(box, "form,dialog,nav,header,footer,[role$=dialog]")) break;
  }
  return false;
}
