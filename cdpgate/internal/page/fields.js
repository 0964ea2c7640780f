/* exported isChosenList, fieldsIn, fieldScope, readFields, filesOf, bounded */
/* global attr, tagOf, fits, ancestry, within, elementsIn, isShown, ownerOf, formProperty, fieldSelector, labelOf, shownText, namesOf, isSecretField, seenSecret */

const maxFields = 10000; //limit:form-fields
const maxValues = 16 << 20; // characters in all

/**
 * Returns what was read, unless it is past the limits: a part of a form must not pass for all of it.
 * @template {{value: string}} T
 * @param {T[]} items
 */
function bounded(items) {
  if (items.length > maxFields) throw new Error(`the form has more than ${maxFields} fields`);
  if (items.reduce((size, { value }) => size + value.length, 0) > maxValues) throw new Error("the form holds more than 16 MB of text");
  return items;
}

/**
 * The fields in an element, and for a form those that name it from outside.
 * @param {Element} scope
 */
function fieldsIn(scope) {
  const inside = elementsIn(scope, fieldSelector);
  if (!(scope instanceof HTMLFormElement)) return inside;
  const named = [...formProperty(scope, "elements")].filter((e) => fits(e, fieldSelector));
  return [...new Set([...inside.filter((e) => ownerOf(e) === scope), ...named])];
}

/**
 * The element whose fields a control hands in: its form, else the nearest part of the page that has any.
 * @param {Control} control
 */
function fieldScope({ element, form, owner }) {
  if (form) return form;
  for (const box of ancestry(element)) {
    // A dialog is about itself, even with nothing to fill in.
    if (fits(box, "dialog,[role$=dialog]")) return box;
    if (fits(box, "form,tr,li,section,article,main,[role=row],[role=form],[role=region],[role=tabpanel]") && fieldsIn(box).some(isShown)) return box;
  }
  return owner ?? document.documentElement;
}

/** @param {Element} field */
function filesOf(field) {
  const files = field instanceof HTMLInputElement && !field.disabled ? [...(field.files ?? [])] : [];
  return files.map((file) => ({ file, attachment: { field: attr(field, "name") || attr(field, "id"), name: file.name, size: file.size, sha256: "" } }));
}

/**
 * @param {Element} field
 * @param {Element} [pressed] gives the state that a click on this element would leave
 */
function isTicked(field, pressed) {
  const ticked = fits(field, "input:checked,[aria-checked=true]:not(input)");
  const radio = "input[type=radio],[role=radio]";
  if (!pressed) return ticked;
  if (!fits(field, radio)) return ticked !== (field === pressed || (fits(pressed, "[role=switch],[role=checkbox]") && pressed.contains(field)));
  return fits(pressed, radio) && attr(pressed, "name") === attr(field, "name") ? field === pressed : ticked;
}

/**
 * Whether a list is the second of a pair with buttons between them that move options across. Its value is all that
 * it lists, which the page selects only as it submits. If that is a wrong guess, the request differs and is asked about.
 * @param {Element} list
 * @returns {list is HTMLSelectElement}
 */
function isChosenList(list) {
  if (!(list instanceof HTMLSelectElement) || !list.multiple || list.disabled) return false;
  const box = ancestry(list, 5).find((e) => elementsIn(e, "select").length > 1);
  const parts = box ? elementsIn(box, "select,a,button,input[type=button]") : [];
  const lists = parts.filter((e) => e instanceof HTMLSelectElement);
  const [source, chosen] = lists;
  if (lists.length !== 2 || chosen !== list || !source.multiple || parts.indexOf(list) - parts.indexOf(source) < 3) return false;
  const offered = new Set([...source.options].map((option) => option.value));
  return ![...list.options].some((option) => offered.has(option.value));
}

/**
 * @param {Element} element
 * @param {Element} [pressed]
 * @returns {Field}
 */
function readField(element, pressed) {
  const name = attr(element, "name") || attr(element, "id");
  const field = { name, label: labelOf(element) || name, type: attr(element, "role") || tagOf(element), secret: isSecretField(element) };
  if (element instanceof HTMLSelectElement) {
    const { options, selectedOptions } = element;
    const chosen = [...(isChosenList(element) ? options : selectedOptions)];
    return { ...field, type: "select", value: chosen.map((option) => option.label).join(", "), values: chosen.map((option) => option.value) };
  }
  const native = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
  if (native) field.type = seenSecret.has(element) ? "password" : element.type; // also once it is revealed
  if (/^(checkbox|switch|radio)$/.test(field.type)) {
    const ticked = isTicked(element, pressed);
    const values = ticked ? [native ? element.value : "true"] : [];
    if (field.type !== "radio") return { ...field, value: ticked ? "checked" : "unchecked", values };
    const group = within(element, "fieldset,[role=radiogroup]");
    const title = group && (fits(group, "fieldset") ? group.querySelector("legend") : null);
    const label = title ? shownText(title) : group && fits(group, "[aria-label],[aria-labelledby]") ? namesOf(group)[0] : name;
    return { ...field, label: label ?? name, value: ticked ? field.label : "", values };
  }
  if (field.type === "file") return { ...field, value: filesOf(element).map(({ file }) => file.name).join(", "), values: [] };
  if (fits(element, "[contenteditable]")) field.type = "contenteditable";
  const value = native ? element.value : attr(element, "aria-valuenow") || (element instanceof HTMLElement ? element.innerText.trim() : "");
  return { ...field, value, values: [value] };
}

/**
 * Reads fields as a person sees them: a group of radio buttons is one, and what is hidden and empty is none.
 * @param {Element[]} elements
 * @param {Element} [pressed] a switch, checkbox or radio button reads as it will be once this is clicked
 */
function readFields(elements, pressed) {
  if (elements.length > maxFields) throw new Error(`the form has more than ${maxFields} fields`);
  /** @type {Map<unknown, Field>} */
  const fields = new Map();
  for (const element of elements) {
    if (fits(element, ":not(input,select,textarea):has(input:not([type=hidden]),select)")) continue;
    const field = readField(element, pressed);
    if (!isShown(element) && !field.values.some(Boolean) && !(field.type === "file" && field.value)) continue;
    const key = field.type === "radio" ? field.name || field.label : element;
    if (!fields.has(key) || field.values.length > 0) fields.set(key, field);
  }
  return bounded([...fields.values()]);
}
