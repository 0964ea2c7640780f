/* exported namesAnOrder, linkGivesOrder, namesAStep */
/* global plainWords, vocabulary */

/** @param {string[]} around */
function isTopic([before, after, verb]) {
  const { telling, reading, noun, topic } = vocabulary;
  const rest = after.replace(/^(の|い|的|all |the )/, "");
  // "Review and pay" orders, however it begins.
  return (telling().opens(before) && !/ (and|then)$/.test(before)) || reading().opens(rest) || (noun().is(verb) && topic().opens(rest));
}

/** @param {string} before */
function atHead(before) {
  return before === "" || vocabulary.lead().is(before);
}

/** @param {string} words */
function cancelsSomething(words) {
  const { cancel, stake } = vocabulary;
  return cancel().around(words).some(([before, after, verb]) => !isTopic([before, after, verb]) && stake().has(`${before} ${after}`));
}

/**
 * Whether a button's name says that it does something for good.
 * @param {string} name
 * @param {boolean} strictly for an element that may be only a line of text: the name must be short, and the verb at one end
 */
function namesAnOrder(name, strictly) {
  const words = plainWords(name);
  const { order, press, loose, ending } = vocabulary;
  if (/^order (no )?(\d{3,}|\d+$)/.test(words) || (strictly && words.split(" ").length > 6)) return false;
  /** @param {string[]} around */
  const orders = ([before, after, verb]) => !isTopic([before, after, verb]) && (!strictly || atHead(before) || after === "" || ending().is(after));
  /** @param {string[]} around */
  const heads = ([before, after, verb]) => !isTopic([before, after, verb]) && (atHead(before) || / (and|to)$/.test(before) || /&/.test(name));
  return order().around(words).some(orders) || press().around(words).some(orders) || loose().around(words).some(heads) || cancelsSomething(words);
}

/**
 * Whether a link's name is an order (Remove member), and not a topic (Book reviews).
 * @param {string} name
 */
function linkGivesOrder(name) {
  const words = plainWords(name);
  const { order, loose, object, ending, last, reading, topic } = vocabulary;
  if (words.split(" ").length > 6 || /[?？]/.test(name) || reading().has(words)) return false;
  const unspaced = /[\u3040-\u9fff\uac00-\ud7af]/.test(words);
  if (unspaced && words.length > 16) return false;
  /** @param {string[]} around */
  function orders([before, after, verb]) {
    // "Submit a ticket" leads to a form.
    if (isTopic([before, after, verb]) || /^(an?|une?|una|uma?) /.test(after)) return false;
    if (after === "" || ending().is(after)) return atHead(before) || unspaced || last().has(words) || /^(jetzt|nu|hemen) /.test(words);
    // Chinese puts the object after the verb; in Japanese and Korean, that makes a compound noun, as does a single letter.
    return atHead(before) && !/[\u3040-\u30ff\uac00-\ud7af]/.test(words) && !/^\p{L}$/u.test(after);
  }
  /** @param {string[]} around */
  const takesObject = ([before, after]) =>
    atHead(before) && !topic().has(after) && (after ? object().opens(after) || (/^\d/.test(after) && /^(pay|transfer|donate|refund) /.test(words)) : /^(pay|save|accept|decline)$/.test(words));
  return order().around(words).some(orders) || loose().around(words).some(takesObject) || (cancelsSomething(words) && !topic().has(words));
}

/**
 * Whether a name says Next, Continue or Save & Continue, and nothing more.
 * @param {string} name
 */
function namesAStep(name) {
  const { next, saving } = vocabulary;
  return next().around(plainWords(name).replace(/(^| )و(?=\S)/, " و ")).some(([before, after]) => {
    const rest = `${before} ${after}`.replace(/\d/g, "").trim();
    return rest === "" || saving().is(rest) || next().is(rest);
  });
}
