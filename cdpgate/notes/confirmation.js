/* exported followConfirmations */
/* global lazy, attr, isShown, shownText */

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

/**
 * Reports each new confirmation that the page shows.
 * @param {Watcher} watcher
 */
function followConfirmations({ report }) {
  let last = "";
  const look = () => {
    const text = document.readyState === "loading" ? last : confirmationText();
    if (text && text !== last) report("confirmation", { text });
    last = text;
  };
  new MutationObserver(look).observe(document, { childList: true, subtree: true, characterData: true, attributeFilter: ["hidden", "class", "style", "open"] });
  addEventListener("DOMContentLoaded", look, true);
}
