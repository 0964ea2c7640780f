/* exported whyChoiceCommits, declaresWrite, inCookieBanner */
/* global attr, fits, ancestry, formProperty, markupOf, shownText, plainWords, vocabulary, isSearchForm */

/**
 * Whether an element's attributes say that it sends a write, as Rails, Turbo, htmx and Unpoly spell it.
 * @param {Element} element
 */
function declaresWrite(element) {
  return Element.prototype.getAttributeNames.call(element).some(
    (name) =>
      /^(data-)?(hx|ic)-(post|put|patch|delete)/.test(name) ||
      (/^(data-(turbo-|ajax-|request-)?|up-)method$/.test(name) && /^(post|put|patch|delete)$/i.test(attr(element, name))),
  );
}

/**
 * Whether the markup shows that a change submits, posts or navigates. Listeners added by script cannot be seen.
 * @param {Element} element
 */
function actsOnChange(element) {
  const acts = /submit|post(?!al|code)|fetch|ajax|xmlhttp|send|save|location|navigate|redirect|window\.open|\.click\(/i;
  return Element.prototype.getAttributeNames.call(element).some((name) => {
    if (/^(data-)?(auto-?(submit|save|post)|submit-on-change|remote|hx-get)$/.test(name)) return attr(element, name) !== "false";
    const handles = /^(on|@|x-on:|v-on:|ng-|wire:|data-on-?)(change|input|click)|^data-(action|controller|behaviou?r)$/.test(name);
    return handles && !(name.includes("click") && fits(element, "form")) && acts.test(attr(element, name));
  });
}

/**
 * Why a switch or a choice commits, or "".
 * @param {Control} control
 */
function whyChoiceCommits({ element, role, name, owner }) {
  const formActs = owner !== null && (/change|input/.test(attr(owner, "hx-trigger")) || (actsOnChange(owner) && !fits(owner, "[data-remote],[hx-get],[data-action*='submit->']")));
  const acts = declaresWrite(element) || actsOnChange(element) || formActs || /auto-?submit/i.test(attr(element, "class"));
  if (!acts && role !== "switch") return "";
  const words = plainWords(name || markupOf(element));
  const key = plainWords(markupOf(element, ["name", "id"]));
  const { display, sharing } = vocabulary;
  if (!sharing().has(words) && (display().has(words) || display().is(key))) return "";
  if (owner && formProperty(owner, "method") === "get" && !declaresWrite(element) && isSearchForm(owner, null)) return "";
  if (acts) return "it acts as soon as it changes";
  return inCookieBanner(element) ? "" : "it is a switch";
}

/**
 * Whether an element is in a notice about cookies: a short box that speaks of them and asks for no text.
 * @param {Element} element
 */
function inCookieBanner(element) {
  const maxText = 4000;
  return ancestry(element, 10).some((box, depth) => {
    if (fits(box, "body,html,main")) return false;
    const marks = markupOf(box, ["id", "class", "aria-label"]);
    const floats = fits(box, "dialog,[role$=dialog]") || /fixed|sticky/.test(getComputedStyle(box).position);
    const marked = /cookie|consent|gdpr|onetrust|didomi|cmp\b/i.test(marks);
    if (!marked && !floats && depth > 2) return false;
    if (Element.prototype.querySelector.call(box, "textarea,input:not([type=checkbox],[type=radio],[type=hidden],[type=button],[type=submit],[type=search])")) return false;
    const text = shownText(box, maxText);
    if (text.length >= (marked || floats ? maxText - 1 : 600)) return false;
    return /cookie/i.test(marks) || vocabulary.cookies().has(plainWords(text.replace(/cookies?/gi, " $& ")));
  });
}
