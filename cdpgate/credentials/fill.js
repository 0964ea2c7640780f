/* exported offerFill, mayHoldSecret */
/* global attr, fieldsIn, fieldScope */

/**
 * The fields of a sign-in that was filled. The page may have copied the password, or its hash, into any of them.
 * @type {WeakSet<Element>}
 */
const filledForms = new WeakSet();
/** @type {{input: HTMLInputElement, afterwards: string}[]} */
let filledInputs = [];
let lastFill = 0;

/** @param {Element} field */
function mayHoldSecret(field) {
  return filledForms.has(field);
}

/** @param {HTMLInputElement} input */
function announceInput(input) {
  input.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
}

/**
 * Puts a credential into the fields that a person was told of. It returns the fill's number, or 0 if it did nothing.
 * @param {Control} control
 * @param {{origin: string, user: string, password: string, fields: {name: string, placeholder: string, password: boolean}[]}} order
 */
function fillFields(control, order) {
  if (location.origin !== order.origin) return 0;
  const fields = fieldsIn(fieldScope(control));
  const inputs = new Set(fields.filter((e) => e instanceof HTMLInputElement));
  const targets = [];
  for (const { name, placeholder, password } of order.fields) {
    const types = password ? ["password"] : ["text", "email", "tel"];
    const input = [...inputs].find((e) => (attr(e, "name") || attr(e, "id")) === name && types.includes(e.type) && e.value === placeholder);
    if (!input) return 0;
    inputs.delete(input);
    targets.push({ input, value: password ? order.password : order.user, afterwards: password ? "" : placeholder });
  }
  for (const field of fields) filledForms.add(field);
  // No script of the page runs between the checks above and these values.
  for (const { input, value, afterwards } of targets) {
    input.value = value;
    filledInputs.push({ input, afterwards });
  }
  addEventListener("pagehide", () => unfillFields(0), { capture: true, once: true });
  for (const { input } of targets) {
    announceInput(input);
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }
  return ++lastFill;
}

/**
 * Empties the password, and gives the user field its placeholder again.
 * @param {number} fill the number of the fill whose time is up, or 0 for any
 */
function unfillFields(fill) {
  if (fill !== 0 && fill !== lastFill) return;
  const inputs = filledInputs;
  filledInputs = [];
  for (const { input, afterwards } of inputs) input.value = afterwards;
  for (const { input } of inputs) announceInput(input);
}

/** @param {Watcher} watcher */
function offerFill({ recall }) {
  return {
    /** @type {(id: number, order: Parameters<typeof fillFields>[1]) => number} */
    fill: (id, order) => fillFields(recall(id), order),
    unfill: unfillFields,
  };
}
