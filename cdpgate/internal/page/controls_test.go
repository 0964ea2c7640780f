package page_test

import (
	"fmt"
	"strings"
	"testing"
)

// The markup and the names in this file are model-labelled.

// judge checks the verdict on each line of markup: commit, sign-in, free, or none for no control at all.
func judge(t *testing.T, b tab, call, want, lines string) {
	t.Helper()
	for html := range strings.Lines(strings.TrimSpace(lines)) {
		var got string
		b.on(t, html, &got, "verdict("+call+")")
		if got != want && (want != "free" || got != "none") {
			t.Errorf("%s is %s, want %s", strings.TrimSpace(html), got, want)
		}
	}
}

const click = "controlAt(marked())"

func TestForms(t *testing.T) {
	b := openTab(t)
	judge(t, b, click, "commit", `
		<form method=post><button x>Anything</button></form>
		<form method=post><input type=search name=q><button x>Search</button></form>
		<form id=f method=post></form><button form=f x>Go</button>
		<form method=post><input type=image x></form>
		<form method=post><button><b x>Go</b></button></form>
		<form><input name=q><button formmethod=post x>Go</button></form>
		<form method=post><input type=submit id=s hidden></form><label for=s x>Details</label>
		<form method=post><button aria-expanded=false data-toggle=modal x>More</button></form>
		<form method=post><button role=tab x>Details</button></form>
		<form method=post class=cookie-banner>We use cookies <button x>Accept</button></form>
		<form><input name=name><textarea name=text></textarea><button x>Go</button></form>
		<form><input type=email name=e><button x>OK</button></form>
		<form><input type=hidden name=id value=7><button x>Delete</button></form>
		<form><input name=to><input name=amount><button x>Go</button></form>
		<form><input name=key><input name=value><button x>Save</button></form>
		<form><input name=title><input name=keywords><button x>Publish</button></form>
		<form><input type=hidden name=id value=7><button x>Reset</button></form>
		<form><input name=todo><button x>Add</button></form>
		<form action=/research><input name=title><button x>Go</button></form>
		<form><input name=q><input type=file><button x>Go</button></form>
		<form hx-post=/a><input name=q><button x>Go</button></form>
		<form method=dialog><button x>Delete</button></form>
		<form method=post><input name=method><input name=action><input name=elements><input name=id><input name=matches><input name=getAttribute><input name=localName><input name=parentNode><button x>Go</button></form>`)
	judge(t, b, click, "free", `
		<form><input name=q><button x>Submit</button></form>
		<form><input type=search name=w><button x>Buy</button></form>
		<form role=search><input name=z><input type=submit x></form>
		<form><input name=a placeholder=Поиск><button x>Отправить</button></form>
		<form><input name=a><button x>検索</button></form>
		<form><select name=sort><option>Price</select><button x>Save</button></form>
		<form><input name=min_price><input name=max_price><button x>Apply</button></form>
		<form><input type=email name=email><button x>Search</button></form>
		<form method=post><input name=q><button formmethod=get x>Go</button></form>
		<form><input name=q><input name=method><input name=elements><input name=action><button x>Go</button></form>
		<form><input name=q><button type=button x>Submit</button></form>
		<form method=dialog><button x>OK</button></form>
		<form method=post><button type=reset x>Delete</button></form>
		<form method=post><button disabled x>Pay</button></form>
		<form method=post><fieldset disabled><button x>Pay</button></fieldset></form>
		<form method=post><button type=button x>Add row</button></form>
		<form method=post><input x aria-label="Send to"><button>Pay</button></form>
		<form method=post><input type=file x aria-label="Send a file"></form>`)
}

func TestScriptedControls(t *testing.T) {
	b := openTab(t)
	judge(t, b, click, "commit", `
		<div role=button x>Pay</div>
		<div role=menuitem x>Delete</div>
		<span onclick=f() x>Send</span>
		<div style="cursor:pointer"><span x>Pay $20</span></div>
		<a href=# x>Book</a>
		<a href="javascript:void 0" x>Agree</a>
		<input type=button value=Save x>
		<button aria-label=Delete x>×</button>
		<button aria-label=Details x>Pay</button>
		<button title=Send x>➤</button>
		<button x><img alt=Buy></button>
		<button x><svg><title>Delete</title></svg></button>
		<button x><i class="fa fa-trash"></i></button>
		<i id=l hidden>Pay</i><button aria-labelledby=l x></button>
		<button x>P&#x200b;a&#xad;y</button>
		<button x>ＰＡＹ</button>
		<button x><b>P</b>ay<i hidden>ment methods</i></button>
		<button aria-disabled=true x>Pay</button>
		<button data-bs-toggle=tooltip x>Delete</button>
		<button hx-delete=/a x>Gone</button>
		<div role=button aria-label=Pay><button x>Details</button></div>
		<div onclick=f()>Pay <button x>Details</button></div>
		<a href=/item>Item <button x>Delete</button></a>
		<x-b><template shadowrootmode=open><button><slot></slot></button></template><b x>Pay</b></x-b>
		<x-b x><template shadowrootmode=closed><button><slot></slot></button></template>Pay</x-b>
		<li>Chocolate cookies <button x>Buy</button></li>
		<div class=consent>I allow the operation. <button x>I agree</button></div>`)
	judge(t, b, click, "free", `
		<button role=tab x>Send</button>
		<button aria-haspopup=menu x>Save</button>
		<button aria-expanded=false x>Order</button>
		<button data-bs-toggle=modal x>Delete</button>
		<button popovertarget=p x>Delete</button>
		<details><summary x>Delete account</summary></details>
		<div role=menuitem x>Settings</div>
		<div role=option x>Delete</div>
		<p x>Pay</p>
		<label style="cursor:pointer"><input type=checkbox><span x>I agree</span></label>
		<table><tr onclick=f()><td x>Send<td>Monday</table>
		<div onclick=f()><h3 x>Send money</h3><p>It is quick</p></div>
		<div onclick=f()><span x>Ann</span><button>Delete</button></div>
		<li style="cursor:pointer" x>Please could you send me the report by Friday</li>
		<div id=cookie-notice><button x>Accept all</button></div>
		<div role=dialog><p>Wir verwenden Cookies.</p><div><div><button x>Zustimmen</button></div></div></div>
		<div style="position:fixed">We use cookies. <button x>Save preferences</button></div>
		<div>We use cookies. <a href=# x>I agree</a></div>`)
}

func names(format, list string) string {
	var lines strings.Builder
	for _, name := range strings.FieldsFunc(list, func(r rune) bool { return r == '|' || r == '\n' || r == '\t' }) {
		lines.WriteString(fmt.Sprintf(format, name) + "\n")
	}
	return lines.String()
}

func TestButtonNames(t *testing.T) {
	b := openTab(t)
	judge(t, b, click, "commit", names("<button x>%s</button>", `
		Pay|Send|Submit|Delete|Book|Agree|Confirm|Save|Buy|Order|Publish|Transfer|Remove|Approve|Subscribe|Cancel order
		Yes, delete it|I agree|Place order|Review and pay|Review & book|Save draft|Submit for approval|Submit details|Save options|Confirm details|Send information|Pay by card|Delete history|Delete list|Update status
		Pagar|Enviar mensaje|Eliminar|Reservar|Acepto|Cancelar pedido|Guardar cambios
		Jetzt kaufen|Konto löschen|Zahlungspflichtig bestellen|SPEICHERN|Bestätigen|Ich stimme zu
		支払う|送信|削除する|予約する|同意する|注文を確定する|保存|注文をキャンセル
		Payer|Envoyer|Supprimer|Réserver|J’accepte|Enregistrer|Annuler la commande
		Excluir|Salvar|Finalizar compra|Concordo|Оплатить|Удалить|Сохранить|Отменить заказ|Я согласен
		Paga ora|Invia|Elimina|Prenota|Betalen|Verzenden|Opslaan|Zapłać|Wyślij|Usuń|ZAPISZ
		Öde|GÖNDER|SİL|Satın al|KALDIR|立即支付|提交订单|删除|發送|결제하기|삭제|저장
		پرداخت|ارسال|ذخيره|تأیید|ادفع الآن|إرسال|حَذْف|تأكيد|Thanh toán|Gửi|Xoá|Đặt hàng|Bayar|Kirim|Hapus|Simpan`))
	judge(t, b, click, "free", names("<button x>%s</button>", `
		Cancel|Close|Next|Back|Search|Edit|Menu|Order history|Payment methods|Order #1042|Sort order|Order by date|Saved items|Sender|Bookmarks
		Remove filter|Apply filters|How to pay|Show order|Don't save|Sign in|Cancelar|Cerrar|Abbrechen|Annuler|Отмена|キャンセル|注文履歴|取消|购买记录|취소|주문내역|İptal|Hủy|إلغاء`))
}

func TestLinks(t *testing.T) {
	b := openTab(t)
	judge(t, b, click, "commit", names("<a href=/a x>%s</a>", `
		Remove member|Delete|Unsubscribe|Cancel order|Pay now|Book now|Approve request|Save changes|Confirm booking|Pay $20|Delete history
		Eliminar cuenta|Mitglied entfernen|Supprimer|Удалить участника|メンバーを削除|删除成员|삭제하기|Üyeyi kaldır|Usuń konto|حذف`)+`
		<a href=/a data-method=delete x>Ann</a>
		<a href=/a data-turbo-method=post x>Star</a>
		<a href=/a hx-post=/a x>Star</a>
		<a href=/a title=Delete x>×</a>`[1:])
	judge(t, b, click, "free", names("<a href=/a x>%s</a>", `
		Book reviews|Order history|Payment methods|Save the whales|Sign in|Register|Home|Books|Book|Orders|Order 1042|Post office|Transfer news|Pay gap widens
		How to delete an account|Submit a ticket|Why we send newsletters|Cancellation policy|Checkout|Add user|Buy and sell guide|Archive
		Historial de pedidos|Cómo comprar|Meine Bestellungen|注文履歴|お支払い方法|予約の確認|购买指南|支付宝|주문 내역|История заказов|Lưu ý|راهنمای خرید`)+`
		<a href=/a data-method=get x>Ann</a>
		<a href=#d x>Delete</a><h2 id=d>Delete</h2>`[1:])
}

func TestChoices(t *testing.T) {
	b := openTab(t)
	const ticks = `
		<button role=switch x>Two-step verification</button>
		<label><input type=checkbox role=switch x> Public profile</label>
		<label><input type=checkbox switch x> Others can view my page</label>
		<form method=post><label><input type=checkbox onchange="this.form.submit()" x> Done</label></form>
		<form method=post onchange="this.submit()"><input type=radio name=plan x> Gold</form>
		<input type=checkbox hx-post=/done x>
		<input type=checkbox data-action="change->form#submit" x>`
	const plain = `
		<label><input type=checkbox x> I agree</label>
		<input type=radio x onchange="updateTotal()"> Pay by card
		<button role=switch x>Dark mode</button>
		<button role=switch aria-label=ダークモード x></button>
		<div id=cookies><button role=switch x>Analytics</button></div>
		<form><input name=q><input type=checkbox onchange="form.submit()" x> In stock</form>`
	for _, call := range []string{click, "controlForChange(marked())", "controlForKey(marked(), ' ')"} {
		judge(t, b, call, "commit", ticks)
		judge(t, b, call, "free", plain)
	}
	const acting = `<form method=post><label>Role <select name=role onchange="this.form.submit()" x><option>Admin</select></label></form>`
	judge(t, b, click, "free", acting)
	judge(t, b, "controlForChange(marked())", "commit", acting+`
		<form><select name=status onchange="this.form.submit()" x></select></form>
		<select name=owner onchange="fetch('/a', {method: 'POST'})" x></select>
		<select name=owner onchange="location = '/assign/' + value" x></select>
		<select name=owner data-autosubmit x></select>`)
	judge(t, b, "controlForChange(marked())", "free", `
		<select name=owner x></select>
		<form><select name=sort onchange="this.form.submit()" x></select></form>
		<form><label>Results per page <select onchange="this.form.submit()" x></select></label></form>
		<select aria-label=Sprache onchange="location = value" x></select>`)
	judge(t, b, "controlForChange(marked())", "none", `<input onchange="form.submit()" x>`)
}

func TestSignIn(t *testing.T) {
	b := openTab(t)
	judge(t, b, click, "sign-in", `
		<form><input name=q><input type=password><button x>Go</button></form>
		<form method=post><input autocomplete=one-time-code><button x>Go</button></form>
		<div><input name=u><input type=password><button x>Let me in</button></div>
		<div><p><input type=password></p><p><a href=# x>Войти</a></p></div>
		<div><input name=otp><div style="cursor:pointer" x>Verify</div></div>
		<div><x-i><template shadowrootmode=open><input type=password></template></x-i><button x>Log in</button></div>
		<button x>Sign in with Example</button>`)
	judge(t, b, click, "free", `
		<form><input type=password><button type=button x>Show password</button></form>
		<form><input name=u><p><input type=password><button type=button x><svg></svg></button></p></form>
		<div><input type=password><button aria-label="Passwort anzeigen" x></button></div>
		<div><input type=password><button x>Cancel</button></div>
		<div><input type=password><a href=# x>Forgot your password?</a></div>
		<div><input type=password><a href=/login x>Sign in</a></div>
		<nav><button x>Products</button></nav><input type=password>`)
}

func TestKeys(t *testing.T) {
	b := openTab(t)
	const enter, space = "controlForKey(marked(), 'Enter')", "controlForKey(marked(), ' ')"
	judge(t, b, enter, "commit", `
		<form method=post><input x><button>Go</button></form>
		<form method=post><input x></form>
		<form method=post><input type=checkbox x><button>Go</button></form>
		<form id=f><input name=q x></form><input type=image form=f formmethod=post>
		<a href=/a x>Delete</a>`)
	judge(t, b, enter, "sign-in", `<input type=password x>`)
	judge(t, b, enter, "free", `
		<form><input name=q x><button>Send</button></form>
		<form method=post><textarea x></textarea><button>Go</button></form>
		<form method=post><input x><button disabled>Go</button></form>
		<div contenteditable role=textbox x>Send</div>`)
	judge(t, b, space, "commit", `<button x>Pay</button>`)
	judge(t, b, space, "none", `
		<form method=post><input x><button>Go</button></form>
		<a href=/a x>Delete</a>`)
}

func TestNamedByRule(t *testing.T) {
	b := openTab(t)
	for rule, want := range map[string]bool{
		`{role: "button", names: ["STRASSE ändern"]}`: true,
		`{role: "", names: ["x", " straße  Ändern"]}`: true,
		`{role: "button", names: null}`:               true,
		`{role: "link", names: ["Straße ändern"]}`:    false,
		`{role: "", names: ["Straße"]}`:               false,
	} {
		var got bool
		b.on(t, "<button x>Ｓtra&#x200d;ße\n ändern</button>", &got, "namedByRule("+click+", ["+rule+"])")
		if got != want {
			t.Errorf("%s: got %v", rule, got)
		}
	}
}

// BenchmarkControlAt times a harmless control, 20 elements deep in a page of 10,000.
func BenchmarkControlAt(b *testing.B) {
	browser := openTab(b)
	for name, control := range map[string]string{
		"button": "<button x>Next photo</button>",
		"link":   "<a href=/a x>Book reviews</a>",
		"search": "<form><input name=q><button x>Go</button></form>",
	} {
		b.Run(name, func(b *testing.B) {
			html := strings.Repeat("<p><a href=/a>Item</a></p>", 5000) + strings.Repeat("<div>", 20) + control
			browser.on(b, html, nil, "globalThis.target = marked(); controlAt(target)")
			b.ResetTimer()
			browser.must(b, nil, fmt.Sprintf("for (let i = 0; i < %d; i++) controlAt(target)", b.N))
		})
	}
}
