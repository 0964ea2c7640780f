/* exported isEarlyStep */
/* global lazy, attr, fits, ancestry, elementsIn, isShown, shownText, namesOf, markupOf, namesAStep */

const stepCounters = lazy(() => [
  /(?<!\p{L})(?:step|paso|passo|etapa|étape|fase|schritt|stap|krok|шаг|adım|langkah|bước|مرحله|گام|الخطوة|ステップ|步骤|步驟|단계)\s*(\d+)\s*(?:\/|of|de|sur|di|von|van|z|из|dari|trên|trong|از|من)\s*(\d+)/giu,
  /第\s*(\d+)\s*步\W{0,3}共\s*(\d+)/g,
  /(\d+)\s*\/\s*(\d+)\s*(?:단계|ステップ|步|adım)/g,
]);

/**
 * For each mark of progress on the page, whether it says that more steps follow.
 * @returns {boolean[]}
 */
function stepMarks() {
  const text = shownText(document.documentElement, 100000).normalize("NFKC").replace(/[٠-٩۰-۹]/g, (digit) => String(digit.charCodeAt(0) % 16));
  const marks = stepCounters().flatMap((counter) => [...text.matchAll(counter)].map(([, at, of]) => Number(at) < Number(of)));
  for (const mark of elementsIn(document, "[aria-current=step],[role=progressbar],progress").filter(isShown)) {
    if (attr(mark, "aria-current") === "step") {
      const item = ancestry(mark, 3).find((e) => fits(e, "li,[role=listitem]")) ?? mark;
      const later = [];
      for (let e = item.nextElementSibling; e; e = e.nextElementSibling) if (e.localName === item.localName && isShown(e)) later.push(e);
      // A last item such as "Done" is the receipt, so the step before it is the one that commits.
      marks.push(later.some((e) => !/^[\d\W]*(done|complete|finish|confirmation|success|thank|receipt|fertig|listo|terminé|готово|完了|完成|완료)/i.test(shownText(e))));
    } else if (!/upload|load|strength|storage|quota/i.test(markupOf(mark, ["id", "class", "aria-label"]))) {
      const [at, of] = mark instanceof HTMLProgressElement ? [mark.position, 1] : [Number.parseFloat(attr(mark, "aria-valuenow")), Number(attr(mark, "aria-valuemax") || 100)];
      if (at >= 0) marks.push(at < of);
    }
  }
  return marks;
}

/**
 * Whether a control goes on from a step that the page marks as not final. No mark, or marks that disagree, count as final.
 * @param {Control} control
 */
function isEarlyStep({ element, name, signIn }) {
  if (signIn || !namesAStep(name) || !namesOf(element).every((text) => namesAStep(text) || !/\p{L}/u.test(text))) return false;
  const marks = stepMarks();
  return marks.length > 0 && marks.every(Boolean);
}
