/* exported followForms */
/* global attr, fits, elementsIn, ownerOf, fieldSelector, shownText, readFields, filesOf, mayHoldSecret, withLabels */

/** @param {Element} field */
function isTouched(field) {
  if (field instanceof HTMLSelectElement) {
    const options = [...field.options];
    const preset = field.multiple || options.some((option) => option.defaultSelected);
    return preset ? options.some((option) => option.selected !== option.defaultSelected) : field.selectedIndex > 0;
  }
  if (field instanceof HTMLInputElement && /^(checkbox|radio)$/.test(field.type)) return field.checked !== field.defaultChecked;
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) return field.value !== field.defaultValue && !fits(field, ":is([type=range],[type=color]):not([value])");
  return fits(field, "[contenteditable]") && shownText(field) !== "";
}

/** The state of each form of this document, without secrets. Fields outside any form make one more. */
function readForms() {
  /** @type {Map<HTMLFormElement | null, Element[]>} */
  const groups = new Map();
  for (const field of elementsIn(document, fieldSelector)) {
    const form = ownerOf(field);
    if (!groups.get(form)?.push(field)) groups.set(form, [field]);
  }
  /** @type {Map<string, number>} */
  const counts = new Map();
  return [...groups].map(([form, elements]) => {
    const known = form ? attr(form, "id") || attr(form, "name") || attr(form, "action").split("?")[0] : "";
    const stem = form ? `form ${known}` : "page";
    counts.set(stem, (counts.get(stem) ?? 0) + 1);
    const heading = form && Element.prototype.querySelector.call(form, "h1,h2,h3,legend");
    return {
      url: location.href,
      key: `${stem} ${counts.get(stem)}`,
      name: (form && attr(form, "aria-label")) || (heading && shownText(heading)) || known || document.title,
      touched: elements.some(isTouched),
      fields: readFields(elements.filter((field) => !mayHoldSecret(field))).map((field) => (field.secret ? { ...field, value: "", values: [] } : field)),
      attachments: elements.flatMap(filesOf).map(({ attachment }) => attachment),
    };
  });
}

/**
 * Reports the forms once input has settled, and what password fields hold at once.
 * @param {Watcher} watcher
 */
function followForms({ report, listen }) {
  const formsSettle = 250; // ms after the last input
  let timer = 0;
  let lastInput = 0;

  function reportForms() {
    if (!timer) return;
    clearTimeout(timer);
    timer = 0;
    report("forms", { forms: withLabels(readForms) });
  }

  /** @param {Iterable<unknown>} fields */
  function reportSecrets(fields) {
    const secrets = [...fields].flatMap((e) => (e instanceof HTMLInputElement && e.type === "password" ? [e.value.slice(0, 4096)] : []));
    if (secrets.length > 0) report("secrets", { secrets });
  }
  const onFormData = () => reportSecrets(document.querySelectorAll("input[type=password]"));

  /** @param {Event} event */
  function onInput(event) {
    const [field] = event.composedPath();
    if (field instanceof HTMLInputElement && field.type === "password") {
      reportSecrets(new Set([field, ...document.querySelectorAll("input[type=password]")]));
    }
    lastInput = performance.now();
    timer ||= window.setTimeout(reportIfSettled, formsSettle); // Setting it anew for each key would slow typing.
  }

  function reportIfSettled() {
    const left = lastInput + formsSettle - performance.now();
    if (left >= 1) timer = window.setTimeout(reportIfSettled, left);
    else reportForms();
  }

  listen(() => {
    addEventListener("input", onInput, true);
    addEventListener("change", onInput, true);
    addEventListener("formdata", onFormData, true);
    for (const type of ["click", "submit", "pagehide"]) addEventListener(type, reportForms, true);
  });
  return { forms: () => withLabels(readForms) };
}
