package page_test

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"sallyport/internal/gate/dom"
)

func (b tab) read(t *testing.T, html, before string, rules ...dom.Rule) (r dom.Reading) {
	t.Helper()
	b.on(t, html, &r, before+";readControl("+click+", "+literal(append([]dom.Rule{}, rules...))+")")
	return r
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func shown(fields []dom.Field) string {
	var all []string
	for _, f := range fields {
		if f.Secret {
			f.Label += "(secret)"
		}
		all = append(all, f.Label+"="+f.Value)
	}
	return strings.Join(all, "; ")
}

const attach = `{
	const files = new DataTransfer();
	files.items.add(new File(["taxi"], "receipt.txt"));
	document.querySelector("[type=file]").files = files.files;
}`

func TestReadsAForm(t *testing.T) {
	r := openTab(t).read(t, `<form id=f method=post action=/claims>
		<input type=hidden name=action value=new><input type=hidden name=elements value=1>
		<label>Amount: * <input name=amount value=12></label>
		<label>Approver <select name=method><option value=1>Ann<option value=2 selected>Bo</select></label>
		<table><tr><td>City<td><input name=city value=Oslo></table>
		<fieldset><legend>Class</legend><label><input type=radio name=c value=1>First</label><label><input type=radio name=c value=2 checked>Second</label></fieldset>
		<p><input type=checkbox name=urgent> Urgent</p>
		<input type=file name=receipt aria-label=Receipt></form>
		<input form=f name=id placeholder=Note value=hi><input name=other value=no>
		<button form=f name=do value=send formaction=/submit x>Submit</button>`, attach)
	equal(t, shown(r.Fields), "Amount=12; Approver=Bo; City=Oslo; Class=Second; Urgent=unchecked; Receipt=receipt.txt; Note=hi")
	equal(t, fmt.Sprintln(r.Form.Method, r.Form.Action, r.Form.NamesAction, r.Form.Submitter, r.Form.FileInputs), "POST https://shop.test/submit true do [receipt]\n")
	equal(t, fmt.Sprint(r.Form.Entries), "[{action new} {elements 1} {amount 12} {method 2} {city Oslo} {c 2} {id hi} {do send}]")
	equal(t, r.Attachments, []dom.Attachment{{Field: "receipt", Name: "receipt.txt", Size: 4, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("taxi")))}})
}

func TestReadsTheFieldsNearAScriptedControl(t *testing.T) {
	b := openTab(t)
	const other = `<input aria-label=Other value=1>`
	for html, want := range map[string]string{
		`<table><tr><td><input aria-label=Sum value=2><td><button x>Pay</button></table>`:              "Sum=2",
		`<section><div contenteditable aria-label=Text>Hello</div><button x>Send</button></section>`:   "Text=Hello",
		`<dialog open>Sure? <button x>Delete</button></dialog>`:                                        "",
		`<div role=switch aria-checked=false x>Public</div>`:                                           "Other=1; Public=checked",
		`<p><template shadowrootmode=open>Sum <input value=3></template></p><button x>Pay</button>`:    "Other=1; Sum=3",
		`<form><input aria-label=Key autocomplete=current-password value=a><button x>Go</button>`:      "Key(secret)=a",
		`<form><input aria-label=Key name=userPassword value=a><button x>Go</button>`:                  "Key(secret)=a",
		`<form><input aria-label=Code autocomplete=one-time-code value=a><button x>Go</button></form>`: "Code(secret)=a",
	} {
		equal(t, shown(b.read(t, other+html, "").Fields), want)
	}
}

func TestARevealedPasswordStaysSecret(t *testing.T) {
	b := openTab(t)
	r := b.read(t, `<form method=post><input type=password aria-label=Key value=hunter2><button x>Go</button></form>`,
		`controlAt(document.querySelector("input")); document.querySelector("input").type = "text"`)
	equal(t, shown(r.Fields), "Key(secret)=hunter2")
	var forms string
	b.must(t, &forms, "JSON.stringify(readForms())")
	if strings.Contains(forms, "hunter2") || !strings.Contains(forms, "Key") {
		t.Errorf("the forms' state is %s", forms)
	}
}

func TestReadsWhatRulesAskFor(t *testing.T) {
	r := openTab(t).read(t, `<b class=total>12</b><b class=total>13</b><b class=total hidden>14</b><input id=key type=password value=a>
		<ul><li>Ann, APPROVER <button x>Pay</button><li>Bo <button>pay</button><li><button hidden>Pay</button></ul>
		<div role=dialog>Change account?</div><dialog>Closed</dialog>`, "",
		dom.Rule{Name: "pay", Names: []string{"Pay"}, Near: []string{"Approver", "Bo"}, Facts: map[string]string{"Key": "#key", "None": "#none", "Total": ".total"}},
		dom.Rule{Name: "other", Names: []string{"Send"}, Facts: map[string]string{"Other": "b"}})
	equal(t, fmt.Sprint(r.Facts), "[{pay Key #key  1} {pay None #none  0} {pay Total .total 12 2}]")
	equal(t, r.Control.Near, []string{"Approver"})
	equal(t, r.Control.Context, "Ann, APPROVER Pay")
	equal(t, r.Dialogs, []string{"Change account?"})
	if len(r.Peers) != 1 || !reflect.DeepEqual(r.Peers[0].Near, []string{"Bo"}) {
		t.Errorf("the peers are %+v", r.Peers)
	}
}

func TestAControlsNamesakesAreFound(t *testing.T) {
	b := openTab(t)
	for html, want := range map[string]int{
		`<a href="#">DELETE…</a><button>Delete all</button>`:                       1,
		`<div ng-click=a title=Delete><a href="#"><i>×</i></a></div>`:              1,
		`<div hx-delete=/a aria-label=Delete><button type=button>×</button></div>`: 1,
		`<div ng-click=a>Delete <a href=/help>help</a></div>`:                      1,
		`<div ng-click=a>Keep <a href=/help>help</a></div>`:                        0,
	} {
		if r := b.read(t, `<button x>Delete</button>`+html, "", dom.Rule{Name: "delete", Names: []string{"Delete"}}); len(r.Peers) != want {
			t.Errorf("%s has the peers %+v", html, r.Peers)
		}
	}
}

func TestProblems(t *testing.T) {
	b := openTab(t)
	for html, want := range map[string]string{
		`<input aria-label=Sum required>`: "[{invalid Sum Please fill out this field.}]",
		`<input aria-label=Sum aria-invalid=true aria-errormessage=e><p id=e class=error>Too high</p>`:  "[{invalid Sum Too high}]",
		`<p><input aria-label=Sum><span class=field-error>Too high</span></p><input aria-label=City>`:   "[{invalid Sum Too high}]",
		`<p><input type=file aria-label=Receipt><span role=alert>Too large</span></p>`:                  "[{upload Receipt Too large}]",
		`<input><input><div><p role=status>Upload failed</p></div>`:                                     "[{upload  Upload failed}]",
		`<input type=file><p role=status>Uploaded</p><p class=error hidden>Bad</p><p class=error></p>`:  "[]",
		`<input type=file><p class=upload-hint>Files must be PDF</p><input required disabled>`:          "[]",
		`<input aria-invalid=false><a class=text-danger href=/a>Remove</a><b class=text-danger>*</b>  `: "[]",
	} {
		equal(t, fmt.Sprint(b.read(t, "<form method=post>"+html+"<button x>Go</button></form>", "").Problems), want)
	}
}

func TestReadingChangesNothing(t *testing.T) {
	b := openTab(t)
	b.read(t, `<form method=post><input required><button x>Go</button></form>`, `globalThis.seen = [];
		for (const type of ["invalid", "submit", "focus", "click", "input", "change"]) addEventListener(type, () => seen.push(type), true);
		new MutationObserver(() => seen.push("mutation")).observe(document, {subtree: true, childList: true, attributes: true})`)
	var seen []string
	b.must(t, &seen, "readForms(); confirmationText(); Promise.resolve().then(() => seen)")
	equal(t, seen, []string{})
}

func TestPastALimitNothingIsRead(t *testing.T) {
	b := openTab(t)
	b.on(t, `<form method=post><input type=hidden name=a><button x>Go</button></form>`, nil, `document.querySelector("input").value = "a".repeat(17 << 20); 0`)
	if thrown := b.run(t, nil, "readControl("+click+", [])"); !strings.Contains(thrown, "16 MB") {
		t.Errorf("thrown: %q", thrown)
	}
}

func TestSteps(t *testing.T) {
	b := openTab(t)
	for html, want := range map[string]bool{
		`Step 2 of 4 <button x>Save &amp; Continue</button>`:                      true,
		`Schritt 1 von 3 <button x>Speichern und weiter</button>`:                 true,
		`ステップ 1/3 <button x>保存して次へ</button>`:                                      true,
		`مرحله ۱ از ۳ <button x>ذخیره و ادامه</button>`:                           true,
		`<ol><li aria-current=step>Trip<li>Costs</ol><button x>Next</button>`:     true,
		`<progress value=1 max=3></progress><button x>Continuar</button>`:         true,
		`<p role=progressbar aria-valuenow=50>.</p><button x>Далее</button>`:      true,
		`<button x>Next</button>`:                                                 false,
		`Step 4 of 4 <button x>Continue</button>`:                                 false,
		`Step 1 of 4, Step 4 of 4 <button x>Continue</button>`:                    false,
		`Step 2 of 4 <button x>Pay and continue</button>`:                         false,
		`Step 2 of 4 <button aria-label=Next x>Pay</button>`:                      false,
		`<p hidden>Step 2 of 4</p><button x>Next</button>`:                        false,
		`<ol><li>Trip<li aria-current=step>Costs</ol><button x>Next</button>`:     false,
		`<ol><li aria-current=step>Review<li>Done</ol><button x>Next</button>`:    false,
		`<progress id=upload value=1 max=3></progress><button x>Next</button>`:    false,
		`Step 1 of 2 <input type=password><button x>Continue</button>`:            false,
		`<ol><li aria-current=step>Pay<li>Подтверждено</ol><button x>Go</button>`: false,
	} {
		if got := b.read(t, "<form method=post>"+html+"</form>", "").Control.Step; got != want {
			t.Errorf("%s: step is %v", html, got)
		}
	}
}

func TestConfirmationText(t *testing.T) {
	b := openTab(t)
	check := func(format, list string, confirms bool) {
		for html := range strings.Lines(names(format, list)) {
			var got string
			if b.on(t, html, &got, "confirmationText()"); (got != "") != confirms {
				t.Errorf("%s gives %q", html, got)
			}
		}
	}
	check("<h1>%s</h1>", `Your order has been placed|Thank you for your order!|Payment successful|Booking confirmed|Expense report submitted
		Pedido confirmado|Vielen Dank für Ihre Bestellung|Ваш заказ оформлен|ご注文ありがとうございます|支付成功|주문이 완료되었습니다`, true)
	check("<p role=alert>%s</p>", "Application received. We will write to you.", true)
	check("<h1>%s</h1>", "Confirm your order|Draft saved|Your order was not placed|Once your order is placed|Complete your booking|Order history", false)
	check("<h1 hidden>%s</h1>", "Payment successful", false)
}

func TestReadsEveryForm(t *testing.T) {
	var forms []dom.FormState
	openTab(t).on(t, `<form id=claim><h2>Claim</h2><input aria-label=Sum><input type=file name=receipt></form>
		<form action=/a><input name=id value=1></form><form action=/a><select name=s><option>A<option>B</select></form><input aria-label=Note>`,
		&forms, attach+`document.querySelector("input").value = "12"; readForms()`)
	var got []string
	for _, f := range forms {
		got = append(got, fmt.Sprintf("%s|%s|%v|%s|%d", f.Key, f.Name, f.Touched, shown(f.Fields), len(f.Attachments)))
	}
	equal(t, got, []string{"form claim 1|Claim|true|Sum=12; receipt=receipt.txt|1", "form /a 1|/a|false|id=1|0", "form /a 2|/a|false|s=A|0", "page 1|Shop|false|Note=|0"})
}

func TestReadsTheChosenSideOfAPairOfLists(t *testing.T) {
	b := openTab(t)
	const movers = `<a href=#>Choose</a><a href=#>Remove</a>`
	for between, want := range map[string]string{
		movers:                   "From=; To=Read, Write [{to 2} {to 3}]",
		`<a href=/help>Help</a>`: "From=; To=Write [{to 3}]",
		movers + `<select aria-label=Third></select>`: "From=; Third=; To=Write [{to 3}]",
	} {
		r := b.read(t, `<form method=post><div><select multiple name=from aria-label=From><option value=1>Admin</select>`+between+
			`<select multiple name=to aria-label=To><option value=2>Read<option value=3 selected>Write</select></div><button x>Save</button></form>`, "")
		equal(t, fmt.Sprint(shown(r.Fields), " ", r.Form.Entries), want)
	}
}
