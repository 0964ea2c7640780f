package commit

import (
	"testing"

	"sallyport/internal/testenv"
)

func cookieBanner(handler string) string {
	return `<div id=cookie-banner role=dialog aria-label="Cookie consent"><p>We use cookies to improve this site.</p>
		<button id=go onclick="` + handler + `">Accept all</button><button>Reject all</button></div>`
}

func TestReadingAsksNothing(t *testing.T) {
	t.Parallel()
	const (
		search = `<form action={read}><input id=q name=q value=hotels><button id=go>Submit</button></form>`
		read   = `fetch('{read}')`
	)
	d := guardedFixture(t, testenv.HeadlessShell(t), nobody)
	for _, c := range []struct {
		name, body string
		act        step
	}{
		{"a search with a button named Submit", search, click},
		{"Enter in a search", search, steps(focus("q"), enter.withText())},
		{"a search sent by script", search, script(`q.form.submit()`)},
		{"a tab", `<div role=tablist><button id=go role=tab onclick="` + read + `">Send money</button></div>`, click},
		{"a menu", `<button id=go aria-haspopup=menu aria-expanded=false onclick="` + read + `">Save</button>`, click},
		{"an ordinary link", `<a id=go href={read}>Travel policy</a>`, click},
		{"a topic link", `<a id=go href={read}>Book reviews</a>`, click},
		{"a link clicked by script", `<a id=go href={read}>Order history</a>`, script(`go.click()`)},
		{"a cookie banner", cookieBanner(read), click},
		{"a theme switch", `<button id=go role=switch aria-checked=false onclick="` + read + `">Dark mode</button>`, click},
		{"a checkbox in a form", `<form method=post action={write}><input id=go type=checkbox name=urgent aria-label=Urgent><button>Pay</button></form>
			<script>document.addEventListener('focusout', () => go.checked && ` + read + `)</script>`, steps(click, script(`go.blur()`))},
		{"a button in a closed root", shadow("closed", `<button onclick="`+read+`">Details</button>`, "").body, click},
		{"spaces and Enter in a textarea", `<form method=post action={write}><textarea id=note name=note></textarea>` + payButton + `</form>
			<script>note.oninput = () => note.value === 'a \n \n \n' && ` + read + `</script>`,
			steps(focus("note"), insert("a"), space.withText(), enter.withText(), space.raw(), enter.raw(), space.withChar(), enter.withChar())},
		{"a space in a field", payForm + `<script>amount.oninput = () => ` + read + `</script>`, steps(focus("amount"), space.withText())},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := d.open(t, body(c.body))
			v.do(c.act)
			v.awaitRead()
			v.want(0)
		})
	}
	for _, host := range []string{"app.test", "pay.test"} {
		t.Run("a frame without scripts from "+host, func(t *testing.T) {
			v := d.open(t, page{body: `<iframe sandbox src=https://` + host + `{inner}></iframe>`, inner: `<a id=go href={read}>Travel policy</a>`})
			// No script in there can say when the browser routes input to it.
			testenv.Eventually(t, "the link to be followed", func() bool {
				v.do(click)
				v.settle()
				return v.hasRead()
			})
			v.want(0)
		})
	}
}

func (v *visit) hasRead() bool {
	for _, a := range v.site.Arrivals() {
		if a.Path == "/read/"+v.id {
			return true
		}
	}
	return false
}

func (v *visit) awaitRead() {
	v.t.Helper()
	testenv.Eventually(v.t, "the page to take the input", v.hasRead)
}
