/* exported isSearchForm */
/* global attr, fits, within, formProperty, markupOf, labelOf, namesOf, plainWords, vocabulary, isSecretField, fieldSelector */

/**
 * Whether a form that is sent by GET only searches or filters. Without a sign of that, it commits.
 * @param {HTMLFormElement} form
 * @param {Element | null} submitter
 */
function isSearchForm(form, submitter) {
  const all = [...formProperty(form, "elements")];
  const fields = all.filter((e) => fits(e, fieldSelector));
  if (fields.some((e) => fits(e, "[type=file]") || isSecretField(e))) return false;
  if (within(form, "search,[role=search]") || fields.some((e) => fits(e, "[type=search],[name=q]"))) return true;
  const texts = [markupOf(form, ["id", "class", "action"]), ...fields.flatMap((e) => [markupOf(e), labelOf(e), attr(e, "placeholder")]), ...(submitter ? namesOf(submitter) : [])];
  return vocabulary.search().has(plainWords(texts.join(" ")));
}
