package commit

import (
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

// Under mode allow, whatever a rule misses arrives.
const spelledRules = `commits: {mode: allow, hold: 1m}
actions:
  - {name: keep, verdict: deny, press: {host: app.test, name: "Don't keep"}}
  - {name: close, verdict: deny, press: {host: app.test, name: Close account, near: "Ann's data - 2026"}}
  - {name: order, verdict: deny, press: {host: app.test, name: ["Order #1", {literal: "Wipe*"}]}}
  - {name: bank, verdict: deny, request: {host: app.test, path: /write/*/%5Bid%5D}}
  - {name: pay, verdict: ask, press: {host: app.test, name: Pay}, facts: {Total: "#total", Tax: {literal: "b:unheard-of"}}}
`

func TestARuleHoldsHoweverThePageSetsItsText(t *testing.T) {
	t.Parallel()
	d := guardedFixture(t, testenv.HeadlessShell(t), spelledRules)
	for name, c := range map[string]struct {
		body   string
		denied bool
	}{
		"a curly apostrophe":  {button("Don’t keep", ""), true},
		"an icon and a dash":  {"<p>Ann’s data – 2026</p>" + button("🗑️ Close&nbsp;account…", ""), true},
		"a number sign":       {button("Order #1", ""), true},
		"a literal star":      {button("Wipe*", ""), true},
		"another name":        {button("Don’t keep all", ""), false},
		"a star is no prefix": {button("Wipe filters", "/7"), false},
	} {
		t.Run(name, func(t *testing.T) {
			v := d.open(t, body(c.body))
			if c.denied {
				v.wantRefusal(v.start(click), "denied_action")
				v.want(0)
			} else {
				v.do(click)
				v.want(1)
			}
		})
	}
	t.Run("literal brackets", func(t *testing.T) {
		v := d.open(t, body(button("Save", "/[id]")))
		<-v.start(click)
		if sent := v.record.await(t, "request", "/write/"+v.id); sent.Reason != "denied_action" {
			t.Errorf("the write: %s", sent.Raw)
		}
		v.want(0)
	})
	t.Run("a selector that the browser rejects", func(t *testing.T) {
		v := d.open(t, body(total+button("Pay", "")))
		done := v.start(click)
		q := v.question(press)
		warned := slices.ContainsFunc(q.Warnings, func(text string) bool { return strings.Contains(text, `"Tax" was not read`) })
		if !warned || !strings.Contains(q.Raw, "240.00 EUR") {
			t.Errorf("the question: %s", q.Raw)
		}
		v.wantNothingYet()
		v.operator.Approve(q.ID)
		v.wantSuccess(done)
		v.want(1, press)
	})
}
