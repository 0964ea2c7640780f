package commit

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/user"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

const (
	password   = "correct-horse-battery"
	signInForm = `<form id=form method=post action={write}><label>Email <input name=email value=ada@app.test></label>
		<label>Password <input id=word type=password name=pw value=` + password + `></label><button id=go>Sign in</button></form>`
	total    = `<p>Total: <b id=total>240.00 EUR</b></p>`
	factRule = `actions:
  - {name: submit_claim, verdict: ask, press: {host: app.test, name: Submit}, facts: {Total: "#total"}}
`
)

func TestTheQuestionShowsTheConsequences(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.Chromium(t), waiting+factRule)
	wantReceipt := func(t *testing.T, q operator.Question) {
		a := q.Attachments
		if len(a) != 1 || a[0].Name != "receipt.txt" || a[0].Size != int64(len(receipt)) || a[0].SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(receipt))) {
			t.Errorf("attachments: %+v", a)
		}
	}
	t.Run("a press", func(t *testing.T) {
		v := d.open(t, body(total+uploadForm))
		v.do(attachReceipt)
		done := v.start(click)
		q := v.question(press)
		if !strings.Contains(q.Site, "app.test") || q.Page != "https://app.test/page/"+v.id || q.Control.Role != "button" || q.Control.Name != "Submit" ||
			q.Request.Method != "POST" || q.Request.URL != "https://app.test/write/"+v.id || q.Rule != "submit_claim" || q.Supplied ||
			q.Value("Amount") != "240" || !q.Expires.After(q.Opened) {
			t.Errorf("the question: %s", q.Raw)
		}
		if len(q.Facts) != 1 || q.Facts[0].Label != "Total" || q.Facts[0].Value != "240.00 EUR" || !strings.Contains(q.Facts[0].Source, "#total") {
			t.Errorf("facts: %+v", q.Facts)
		}
		wantReceipt(t, q)
		wantOutline(t, q, image.Rect(100, 100, 300, 150))
		v.wantMetric(`sallyport_questions_open{policy="commit"} 1`)

		v.operator.Approve(q.ID)
		v.wantSuccess(done)
		v.want(1, press)
		me, err := user.Current()
		if err != nil {
			t.Fatal(err)
		}
		if by := v.wantOutcome(q.ID, "approved").Detail("by"); !strings.Contains(by, me.Username) {
			t.Errorf("answered by %q, want %s", by, me.Username)
		}
		if sent := v.record.await(t, "request", "/write/"+v.id); sent.Detail("question") != q.ID {
			t.Errorf("the write does not name its question: %s", sent.Raw)
		}
		v.wantMetric(`sallyport_questions_open{policy="commit"} 0`)
		v.wantMetric(`sallyport_questions_total{kind="press",outcome="approved",policy="commit"} 1`)
	})
	t.Run("a request", func(t *testing.T) {
		v := d.open(t, body(uploadForm))
		v.do(attachReceipt, script(`void fetch('{write}', {method: 'PUT', body: new FormData(go.form)})`))
		q := v.question(request)
		if q.Request.Method != "PUT" || q.Value("amount") != "240" || q.Page != "https://app.test/page/"+v.id {
			t.Errorf("the question: %s", q.Raw)
		}
		wantReceipt(t, q)
		wantOutline(t, q, image.Rectangle{})
		v.operator.Decline(q.ID)
		v.want(0, request)
		v.wantMetric(`sallyport_questions_total{kind="request",outcome="declined",policy="commit"} 1`)
	})
	for name, c := range map[string]struct {
		style string
		box   image.Rectangle
	}{
		"a frame":        {"left: 50px; top: 80px", image.Rect(150, 180, 350, 230)},
		"a scaled frame": {"left: 50px; top: 80px; transform: scale(.5); transform-origin: 0 0", image.Rect(100, 130, 200, 155)},
	} {
		t.Run("the outline in "+name, func(t *testing.T) {
			v := d.open(t, page{body: `<iframe src=https://pay.test{inner} style="` + c.style + `"></iframe>`, inner: payForm})
			at := point{float64(c.box.Min.X + 20), float64(c.box.Min.Y + 10)}
			v.awaitHover(at, "{inner}")
			done := v.start(pipelined(clickAt(at)...))
			q := v.question(press)
			wantOutline(t, q, c.box)
			v.operator.Decline(q.ID)
			v.wantRefusal(done, "declined")
		})
	}
}

func (v *visit) wantMetric(series string) {
	v.t.Helper()
	testenv.Eventually(v.t, series, func() bool { return slices.Contains(strings.Split(v.serve.Metrics(v.t), "\n"), series) })
}

// wantOutline checks that the picture's red lies just around a box, or that there is none if the box is empty.
func wantOutline(t *testing.T, q operator.Question, box image.Rectangle) {
	t.Helper()
	data, err := os.ReadFile(q.Picture)
	if err != nil {
		t.Fatalf("the picture: %v", err)
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	var red image.Rectangle
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if r, g, b, _ := picture.At(x, y).RGBA(); r == 0xffff && g == 0 && b == 0 {
				red = red.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	if box.Empty() != red.Empty() || !box.Empty() && (!box.Inset(-1).In(red) || !red.In(box.Inset(-8))) {
		t.Errorf("red covers %v, want it around %v", red, box)
	}
}

func TestSecretsStayOutOfSight(t *testing.T) {
	t.Parallel()
	const (
		card     = "4111111111111111"
		account  = "DE89370400440532013000"
		code     = "73915"
		cardForm = `<form id=form method=post action={write}><label>Card number <input name=card value=` + card + `></label>
			<label>IBAN <input name=iban value=` + account + `></label><label>Security code <input name=cvc value=` + code + `></label>` + amount + payButton + `</form>`
	)
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting)
	for _, c := range []struct {
		name, body, kind string
		act              step
		sends            string
	}{
		{"a sign-in", signInForm, signIn, click, password},
		{"a sign-in by GET", strings.Replace(signInForm, "method=post", "", 1), signIn, click, password},
		{"a sign-in by form.submit()", signInForm, request, script(`form.submit()`), password},
		{"a password in JSON", signInForm, request, script(`void fetch('{write}', {method: 'POST', body: JSON.stringify({user: {password: word.value}})})`), password},
		{"a password under another name", strings.Replace(signInForm, "name=pw", "name=f2", 1), request, script(`form.submit()`), password},
		{"a card", cardForm, press, click, card},
		{"a card by form.submit()", cardForm, request, script(`form.submit()`), card},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := d.open(t, body(c.body))
			done := v.start(c.act)
			q := v.question(c.kind)
			listed, err := v.operator.Try("questions")
			if err != nil {
				t.Fatal(err)
			}
			if shown := q.Raw + listed + v.operator.Approve(q.ID); strings.Contains(shown, password) {
				t.Errorf("the question shows the password: %s", q.Raw)
			}
			v.wantSuccess(done)
			if sent := describe(v.want(1, c.kind)); !strings.Contains(sent, c.sends) {
				t.Errorf("arrived: %s", sent)
			}
			if kept := v.asked(t)[0].Raw; c.sends == card && (!strings.Contains(kept, `1111"`) || !strings.Contains(kept, `3000"`) || !strings.Contains(kept, `"240"`)) {
				t.Errorf("the record lacks the amount or the last digits: %s", kept)
			}
		})
	}
	metrics := d.serve.Metrics(t)
	d.serve.Stop(t)
	if strings.Contains(d.serve.Stderr()+metrics, password) {
		t.Error("the password is on stderr or in the metrics")
	}
	for _, l := range d.serve.Record(t) {
		for _, secret := range []string{password, card, account, `"` + code + `"`} {
			if strings.Contains(l.Raw, secret) {
				t.Errorf("the record holds %s: %s", secret, l.Raw)
			}
		}
	}
}
