/* exported isEarlyStep, confirmationText */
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

const completions = lazy(() => {
  const things = "order|payment|booking|reservation|submission|application|request|purchase|transfer|claim|report|expenses?|form|message|registration";
  return new RegExp(
    [
      `\\b(${things})\\b( \\S+){0,2}? (placed|confirmed|completed?|received|submitted|successful|sent|processed)\\b`,
      `thanks?( you)?,? for (your )?(${things}|ordering|submitting|applying)`,
      "successfully (submitted|placed|paid|booked|sent)|(submitted|paid|booked|sent) successfully|^submitted\\b|(order|booking|payment) confirmation$",
      "(pedido|pago|pagamento|reserva|solicitud|compra).{0,20} (confirmad|realizad|recibid|recebid|enviad|completad|aprovad)|(gracias|obrigad.) (por|pel.) (su|tu|seu|sua) (pedido|compra)",
      "(commande|paiement|réservation|demande).{0,20} (confirmée?|validée?|reçue?|envoyée?|effectuée?)|merci (pour|de) votre (commande|achat)",
      "(ordine|pagamento|prenotazione|richiesta).{0,20} (confermat|ricevut|inviat|completat|effettuat)|grazie per il tuo ordine",
      "(bestellung|zahlung|buchung|antrag).{0,20} (bestätigt|erfolgreich|eingegangen|abgeschlossen|aufgegeben)|dank für (ihre|deine) (bestellung|buchung|zahlung)",
      "(bestelling|betaling|boeking).{0,20} (geplaatst|bevestigd|ontvangen|geslaagd)|bedankt voor (je|uw) bestelling",
      "(zamówienie|płatność|rezerwacja).{0,20} (złożon|przyjęt|potwierdzon|zakończon)|dziękujemy za zamówienie",
      "(заказ|оплата|плат[её]ж|бронирование|заявка).{0,20} (оформлен|принят|подтвержд[её]н|прошла|выполнен|отправлен)|спасибо за (ваш )?заказ",
      "(sipariş|ödeme|rezervasyon|başvuru).{0,20} (alındı|alınmıştır|onaylandı|tamamlandı|başarılı)|(pesanan|pembayaran).{0,20} (berhasil|diterima)|(đặt hàng|thanh toán|đặt phòng|gửi) thành công",
      "(سفارش|پرداخت).{0,20} (ثبت شد|انجام شد|موفق)|تم (تأكيد|استلام|إرسال) (ال)?(طلب|حجز)|تم الدفع",
      "(注文|支払い?|決済|予約|送信|申し?込み?).{0,4}(完了|確定しました|受け付けました|ありがとう)|(下单|支付|付款|预订|預訂|提交)成功|(订单|訂單)已(提交|确认|完成)|(주문|결제|예약|제출|신청).{0,3}완료",
    ].join("|"),
    "i",
  );
});

/** The heading, alert or title which says that an order, payment, booking or submission is complete, or "". */
function confirmationText() {
  const notYet = /\b(not|no|never|once|when|after|before|until|if|will|how|nicht|pas|non|não|niet|nie)\b|n['’]t|\?|(^| )не |未|ません/i;
  const says = (/** @type {string} */ text) => completions().test(text) && !notYet.test(text.split(/[.!。] /).find((part) => completions().test(part)) ?? text);
  // This runs at every change of a dry run's page, so it reads the cheap text first.
  for (const element of document.querySelectorAll("h1,h2,h3,[role=heading],[role=alert],[role=status],.success,.alert-success")) {
    const raw = Reflect.get(Node.prototype, "textContent", element) ?? "";
    if (attr(element, "id") === "sallyport-banner" || !completions().test(raw.slice(0, 2000).replace(/\s+/g, " ")) || !isShown(element)) continue;
    const text = shownText(element);
    if (says(text)) return text;
  }
  const title = document.title.slice(0, 300);
  return says(title) ? title : "";
}
