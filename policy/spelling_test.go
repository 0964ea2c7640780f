package policy

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// ruleWith is a policy whose one rule has these lines under a key. The first of them is line 8.
func ruleWith(verdict, key string, lines ...string) string {
	return twoHosts + fmt.Sprintf("actions:\n- name: r\n  verdict: %s\n  %s:\n    %s\n", verdict, key, strings.Join(lines, "\n    "))
}

// wantRefused takes, for each word that the error must hold, values with " ¦ " or line ends between them.
func wantRefused(t *testing.T, line int, policyWith func(value string) string, cases map[string]string) {
	t.Helper()
	for want, values := range cases {
		for _, value := range split(values) {
			_, err := parse("p.yaml", []byte(policyWith(value)))
			if err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("p.yaml:%d: ", line)) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want line %d and %q", value, err, line, want)
			}
		}
	}
}

func split(values string) []string {
	return strings.Split(strings.ReplaceAll(values, "\n\t\t\t", " ¦ "), " ¦ ")
}

func TestAPathThatWouldNeverMatchIsRefused(t *testing.T) {
	cases := map[string]string{
		"for the character itself": `/bank/%s ¦ /bank/%d ¦ /bank/%(id)s ¦ /bank/% ¦ /bank/[id] ¦ /bank/[0-9]+ ¦ /bank/[...slug] ¦ /bank/:id ¦ /bank/user-:id ¦ /bank.:format ¦ /bank/{id} ¦ /bank/a{id} ¦ /bank/{a,b}
			/bank/<int:id> ¦ /bank/$id ¦ /bank/${id} ¦ /bank$ ¦ /^bank ¦ /bank/.+ ¦ /bank/(a|b) ¦ /bank|/pay ¦ /(shop)/bank ¦ /bank(s) ¦ /bank/!pay ¦ /bank,
			/bank,/pay ¦ /bank /pay ¦ /bank&op=pay ¦ /bank” ¦ /bank" ¦ /bank' ¦ /bank… ¦ /close–account ¦ /bank/［id］ ¦ "/ba\u200bnk" ¦ "/my\u00a0bank" ¦ "/bank\u200e" ¦ "/bank\ufe0f"`,
		"start with":    `^/bank/.+$ ¦ “/bank” ¦ https://app.test/bank ¦ app.test/bank ¦ POST /bank ¦ \bank\pay ¦ "'/bank'"`,
		"whole segment": `/bank/.* ¦ /bank* ¦ /bank/*.json ¦ /bank/*** ¦ /bank/＊`,
		"plain path":    `/bank/\d+ ¦ /bank\pay ¦ //app.test/bank ¦ /bank/... ¦ /bank/… ¦ /bank;`,
		"query":         `/bank?op=pay ¦ /#/bank ¦ /banks?`,
	}
	for _, key := range []string{"request", "press"} {
		for _, verdict := range []string{"deny", "allow"} {
			wantRefused(t, 8, func(path string) string { return ruleWith(verdict, key, "path: "+path) }, cases)
		}
		wantRefused(t, 8, func(path string) string { return ruleWith("deny", key, "path: "+path) },
			map[string]string{"like a placeholder": `/bank/ID ¦ /bank/ACCOUNT_ID/pay ¦ /bank/ACCOUNT_NUMBER ¦ /bank/__ID__ ¦ /bank/order-ID ¦ /bank/XXX ¦ /bank...`})
	}
	wantRefused(t, 7, func(path string) string {
		return strings.Replace(ruleWith("deny", "request"), "request:", "request: {path: "+path+"}", 1)
	},
		map[string]string{"holds a bracket": "/bank/[id] ¦ /bank/{id}", "percent-encode": "{literal: /bank}"})
	wantRefused(t, 6, func(path string) string { return twoHosts + "queries:\n- host: app.test\n  path: " + path }, cases)
}

func TestAPathMatchesWhatItSpells(t *testing.T) {
	for written, sent := range map[string]string{
		"/bank/%5Bid%5D": "/bank/[id]", "/bank/%3Aid": "/bank/:id", "/my%20bank": "/my%20bank", "/%24id/a%2Cb": "/$id/a,b", "/$batch": "/$batch",
		"/Users(7)/Mail('a.b')": "/Users(7)/Mail('a.b')", "/wiki/Go_(game)": "/wiki/Go_(game)", "/v1/jobs:cancel": "/v1/jobs:cancel", "/@me/~a/c++/o'brien/a=b": "/@me/~a/c++/o'brien/a=b",
		"/bücher/削除": "/b%C3%BCcher/削除", "/compare/a...b": "/compare/a...b", "/bank/*/pay # why": "/bank/7/pay",
	} {
		expect(t, mustParse(t, ruleWith("deny", "request", "path: "+written)), "refuse denied_action write r", "POST https://app.test"+sent)
		p := mustParse(t, ruleWith("allow", "request", "path: "+written))
		expect(t, p, "allow write r", "POST https://app.test"+sent)
		expect(t, p, askedWrite, "POST https://app.test/bank/7")
	}
}

func TestATextThatWouldNeverMatchIsRefused(t *testing.T) {
	for _, key := range []string{"name", "near", "unless_dialog"} {
		for _, verdict := range []string{"deny", "allow"} {
			wantRefused(t, 8, func(text string) string { return ruleWith(verdict, "press", key+": "+text, "role: button") }, map[string]string{
				"wildcard":           `"Delete*" ¦ "*Delete*" ¦ Delete .* ¦ Delete ＊ ¦ Delete% ¦ Delete ??? ¦ [Keep, "Delete *"]`,
				"regular expression": `/Delete/i ¦ /Delete/ ¦ ^Delete ¦ Delete$ ¦ Delete.+ ¦ (?i)delete ¦ Delete|Remove ¦ Delete \d+ ¦ 'Don\u2019t' ¦ re:Delete ¦ "\u200b^Delete"`,
				"placeholder":        `Delete {name} ¦ Delete <name> ¦ Delete [0-9] ¦ Delete $name ¦ Delete %s ¦ Delete :id ¦ "{{ label }}"`,
				"straight quotes":    "“Delete account” ¦ ‘Delete’ ¦ „Löschen“ ¦ « Supprimer » ¦ 「削除」 ¦ ´Delete´ ¦ \"`Delete`\" ¦ [“Delete”, “Remove”] ¦ “Delete\"",
				"second pair":        `'"Delete"' ¦ "'Delete'" ¦ ＂Delete＂`,
				"ellipsis":           `Delete... ¦ Delete… ¦ Delete … account`,
				"selector":           `text=Delete ¦ "#delete" ¦ .btn-danger ¦ //button ¦ button.danger ¦ button:has-text("Delete") ¦ getByRole('button') ¦ button "Delete"`,
				"encoded":            `Save &amp; send ¦ Don&#39;t keep ¦ Delete%20account ¦ Donâ€™t keep`,
				"start of a comment": `Delete order #1 ¦ Delete order # 1 ¦ Delete order # ¦ Leave #general ¦ !!str Order #1`,
				"one in quotes":      `[Delete order #1]`,
				"has a comma":        `Delete, Remove ¦ Delete, ¦ Delete，Remove ¦ Delete; Remove`,
				"for an anchor":      `&Delete account`,
				"each comma":         `[Yes, delete it] ¦ [Pay 1,000]`,
				"in quotes":          `null ¦ ~ ¦ #1 ¦ {name} ¦ [[Delete]] ¦ *Delete ¦ !Delete`,
				"invisible":          `"\u200b" ¦ "\u3164" ¦ {literal: "\ufe0f"}`,
			})
		}
	}
	wantRefused(t, 8, func(name string) string { return ruleWith("deny", "press", "name: "+name) }, map[string]string{"300 characters": strings.Repeat("a", 301)})
	wantRefused(t, 10, func(item string) string { return ruleWith("deny", "press", "name:", "- Delete", item) },
		map[string]string{"start of a comment": "- Order #1", "joins this line": "  - Remove", "in quotes": "- Delete: all"})
	for _, marker := range []string{"– ", "• ", ""} {
		wantRefused(t, 9, func(last string) string {
			return ruleWith("deny", "press", "name:", "  "+marker+"Delete", "  "+marker+last)
		}, map[string]string{"joins these lines": "Remove"})
	}
}

func TestANameMatchesWhatItsAuthorSaw(t *testing.T) {
	for _, c := range []struct {
		written, shown string
		deny, allow    bool
	}{
		{`"Don't keep"`, "Don’t keep", true, true},
		{`Don’t keep`, "Don't keep", true, true},
		{`Don´t keep`, "Donʼt keep", true, true},
		{`Delete "Q3"`, "Delete “Q3”", true, true},
		{`Sign-out - all`, "Sign‑out — all", true, true},
		{`"\u202aDelete\u00a0\u2066all\u2069"`, "DELETE all", true, true},
		{`"Lo\u0308schen"`, "LÖSCHEN", true, true},
		{`"\u2764 Like"`, "\u2764\ufe0f Like", true, true},
		{`"Delete order #1" #2`, "Delete order #1", true, true},
		{`Delete # the red one`, "Delete", true, true},
		{`"Yes, delete it"`, "Yes, delete it", true, true},
		{`[No, 007, 1.10, true]`, "1.10", true, true},
		{`Pay $1,000 (10%)?`, "Pay $1,000 (10%)?", true, true},
		{`« Back`, "« Back", true, true},
		{`{literal: "Delete*"}`, "delete*", true, true},
		{`[Keep, {literal: Delete...}]`, "Delete…", true, true},

		{`Delete account`, "🗑️ Delete account…", true, false},
		{`Delete account`, "Delete account →", true, false},
		{`"Remember me:"`, "Remember me", true, false},
		{`Supprimer "Q3" ici`, "Supprimer « Q3 » ici", true, false},
		{`HESABI SİL`, "Hesabı sil", true, false},

		{`Delete`, "Delete account", false, false},
		{`{literal: "Delete*"}`, "Delete account", false, false},
		{`{literal: Bid +}`, "Bid -", false, false},
		{`»`, "«", false, false},
		{`Pay 1.00`, "Pay 100", false, false},
	} {
		for verdict, want := range map[string]bool{"deny": c.deny, "ask": c.deny, "allow": c.allow} {
			if d := mustParse(t, ruleWith(verdict, "press", "name: "+c.written)).JudgePress(pressOn("/", c.shown)); (d.Rule == "r") != want {
				t.Errorf("%s %s on %q: %+v", verdict, c.written, c.shown, d)
			}
		}
	}
	p := mustParse(t, ruleWith("ask", "press", "name: Delete"))
	equal(t, pressOutcome(p, pressOn("/", "Delete", peer(Control{Name: "Delete…"}))), "ask unapproved_write r")
}

func TestARoleIsOneThatTheGateReports(t *testing.T) {
	wantRefused(t, 8, func(role string) string { return ruleWith("deny", "press", "role: "+role) }, map[string]string{
		`did you mean "button"`: `buton ¦ Buttons ¦ “button” ¦ submit ¦ "button\u200b"`, `did you mean "link"`: "a", `did you mean "menuitem"`: "menu item",
		"use one of button": `heading ¦ button|link ¦ button, link ¦ alertdialog`, "single value": "[button, link]",
	})
	for written, role := range map[string]string{"Button": "button", "dialog": "dialog", "{literal: gridcell}": "gridcell"} {
		p := mustParse(t, ruleWith("deny", "press", "role: "+written))
		equal(t, pressOutcome(p, pressOn("/", "Go", func(p *Press) { p.Role = role })), "refuse denied_action r")
	}
}

func TestAnOperationThatWouldNeverMatchIsRefused(t *testing.T) {
	wantRefused(t, 9, func(line string) string { return ruleWith("deny", "request", "path: /a", line) }, map[string]string{
		"unknown method":     `method: POST, PUT ¦ method: “POST” ¦ method: "*" ¦ method: POST|PUT`,
		"wildcard":           `fields: {op: "delete*"} ¦ headers: {X-Op: "*"}`,
		"regular expression": `fields: {op: /delete/i} ¦ fields: {op: delete|purge}`,
		"placeholder":        `fields: {id: "<id>"} ¦ headers: {Next-Action: $ID}`,
		"straight quotes":    `fields: {op: “delete”} ¦ fields: {“op”: delete}`,
		"invisible":          `fields: {op: "delete\u200b"} ¦ fields: {"\ufeffop": delete} ¦ fields: {op: "delete\n"}`,
		"like a pattern":     `headers: {X-*: a} ¦ fields: {"items[*].op": a} ¦ fields: {/order/op: a}`,
		"numbers an item":    `fields: {"items[0].op": a}`,
		"own key":            `headers: {Host: app.test}`,
		"not a digest":       `fields: {op: "sha256:AB"}`,
		"like a hash":        `graphql: persisted HASH ¦ graphql: persisted <hash>`,
		"no root field":      `graphql: mutation delete* ¦ graphql: “mutation drop” ¦ graphql: drop`,
	})
	wantRefused(t, 10, func(value string) string { return ruleWith("deny", "request", "path: /a", "fields:", "  op: "+value) },
		map[string]string{"start of a comment": "Delete #1", "has a comma": "delete, purge"})

	for line, sent := range map[string]string{
		`fields: {commit: "Don't keep"}`:               asForm + "|>commit=Don%E2%80%99t+keep",
		`headers: {Content-Type: multipart/form-data}`: multipartOf("a", "b"),
		`graphql: mutation DeleteUser`:                 asJSON + `{"query":"mutation DeleteUser{deleteUser}"}`,
	} {
		expect(t, mustParse(t, ruleWith("deny", "request", "path: /a", line)), "refuse denied_action write r", "POST https://app.test/a"+sent)
		expect(t, mustParse(t, ruleWith("allow", "request", "path: /a", line)), askedWrite, "POST https://app.test/a"+sent)
	}
	p := mustParse(t, ruleWith("allow", "request", "path: /a", `fields: {{literal: "a*"}: {literal: "*"}, {literal: "b*"}: c}`))
	expect(t, p, "allow write r", "POST https://app.test/a"+asForm+"|>a*=*&b*=c")
	expect(t, p, askedWrite, "POST https://app.test/a"+asForm+"|>a*=x&b*=c")
}

func TestASelectorIsCSS(t *testing.T) {
	withFact := func(selector string) string {
		return ruleWith("ask", "press", "name: Pay") + "  facts:\n    total: " + selector
	}
	quoted := func(selector string) string { return withFact(Usual.Quoted(selector)) }
	wantRefused(t, 10, quoted, map[string]string{
		"XPath":          `//span[@id="total"] ¦ /html/body/b ¦ (//b)[1] ¦ .//b ¦ xpath=//b ¦ b[@id=total]`,
		"Playwright":     `text=Total ¦ css=#total ¦ tr >> b ¦ td:has-text("Total") ¦ b:visible ¦ getByTestId('total') ¦ data-testid=total`,
		"jQuery":         `td:contains(Total) ¦ td:eq(2) ¦ td:last ¦ $("#total") ¦ [a!=b]`,
		"pseudo-element": `b::after ¦ b:before`,
		"as CSS at":      "#1 ¦ .2xl ¦ [data-id=7] ¦ [a=b ¦ b) ¦ > b ¦ a,,b ¦ “#total” ¦ [a=“b”] ¦ #grand–total ¦ tr\u00a0b ¦ b:frist-child ¦ .md:flex ¦ b:nth-child(x) ¦ b {} ¦ Total: ¦ [a]b ¦ svg|a",
		"cut short":      "tr > ¦ a, ¦ :not(b ¦ #total\ufe0f",
	})
	wantRefused(t, 10, withFact, map[string]string{"start of a comment": "form #total", "starts with #": "#total", "in quotes": "[data-testid=total]"})
	for _, selector := range split(`#total ¦ * ¦ tr>td+b~i , a.b.c#d ¦ [data-testid=total] ¦ a[href^="//x" i][b='>> ]'] ¦ [ a ~= b ] ¦ my-total ¦ #合計 ¦ .größe ¦ #\31 23 ¦ .md\:flex
			tr:has(> th.total, + tr) td:last-child ¦ :is(b, i):not(.old, [hidden]):where(:lang(de)) ¦ li:nth-child(2n + 1 of .paid) ¦ b:NTH-OF-TYPE(-n+3) ¦ :root /* c */ b ¦ *|a ¦ :state(done) ¦ .--x`) {
		equal(t, mustParse(t, quoted(selector)).Actions[0].Facts["total"], selector)
	}
	equal(t, mustParse(t, withFact(`{literal: "b:novel"}`)).Actions[0].Facts["total"], "b:novel")
	if p := mustParse(t, ruleWith("ask", "request", "path: /a")+"  facts: {total: b}"); len(p.Warnings) != 1 {
		t.Errorf("facts without a press: %q", p.Warnings)
	}
}

func TestAHostThatWouldNeverMatchIsRefused(t *testing.T) {
	for want, hosts := range map[string]string{
		"no part of a host name": "“paste.test” ¦ ‘paste.test’ ¦ «paste.test» ¦ \"paste.test\" ¦ 'paste.test' ¦ paste.test” ¦ ʼpaste.testʼ ¦ •paste.test ¦ my–paste.test ¦ my‑paste.test ¦ paste.test、b.test ¦ paste.test… ¦ *.“paste.test”",
		"not one host":           "paste.test, ¦ a.test,paste.test ¦ - paste.test",
		"not a host":             "_paste.test_ ¦ .paste.test ¦ paste.test.. ¦ paste.test; ¦ <paste.test> ¦ paste[.]test ¦ https://paste.test/raw ¦ address=/paste.test/",
		"mixes Latin":            "\u0440aste.test",
		"hosts file":             "0.0.0.0 paste.test ¦ 127.0.0.1  paste.test ¦ :: paste.test",
		"ad blocker":             "||paste.test^ ¦ @@||paste.test^",
	} {
		for _, host := range split(hosts) {
			_, listed := ParseDenyList("deny", []byte("a.test\n"+host))
			_, declared := parse("p.yaml", []byte(head+"hosts: {read: ["+Usual.Quoted(host)+"]}"))
			_, flagged := Build(Empty(Usual.Extras), Overrides{Read: []string{host}})
			for place, err := range map[string]error{"deny:2: ": listed, "p.yaml:3: ": declared, "--read: ": flagged} {
				if err == nil || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), want) {
					t.Errorf("%s%q: got %v, want %q", place, host, err, want)
				}
			}
		}
	}
	for _, line := range []string{"a.test##.ad", "# ours\u2028paste.test"} {
		if _, err := ParseDenyList("deny", []byte(line)); err == nil {
			t.Errorf("%q was read", line)
		}
	}
	for line, name := range map[string]string{
		"\u00a0Paste.Test. ## why": "paste.test", "pas\u00adte.test\u200b": "paste.test", "ｐａｓｔｅ。test": "paste.test", "bu\u0308cher.test": "xn--bcher-kva.test", "xn--ls8h.test": "xn--ls8h.test",
	} {
		if list, err := ParseDenyList("deny", []byte(line)); err != nil || !list.covers(name) {
			t.Errorf("%q does not deny %s: %v", line, name, err)
		}
	}
}

func TestASuggestedLineLoadsAndMatchesWhateverItQuotes(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom(strings.Fields(`a ID 1 [ ] [0] { } < > ( ) : $ ^ . ... + | , ' " “ ’ – & ! # %s \ / * sha256: é`+" \u200b")), 1, 5)
	p := mustParse(t, twoHosts)
	rapid.Check(t, func(rt *rapid.T) {
		text := func(label string) string { return strings.Join(pieces.Draw(rt, label), "") }
		address := (&url.URL{Scheme: "https", Host: "app.test", Path: "/" + text("path")}).String()
		sent := request("POST https://app.test" + asForm + "|>" + url.Values{"op": {text("value")}, text("field"): {"yes"}}.Encode())
		press := pressOn(address, text("name"))
		sent.URL = press.URL
		for _, judge := range []func(*Policy) Decision{
			func(p *Policy) Decision { return p.JudgeRequest(sent) }, func(p *Policy) Decision { return p.JudgePress(press) },
		} {
			if fix := judge(p).Fix; fix != noRuleFits {
				if fixed, err := parse("p.yaml", []byte(twoHosts+fix)); err != nil || judge(fixed).Verdict != Allow {
					rt.Fatalf("%s does not help: %v", fix, err)
				}
			}
		}
	})
}
