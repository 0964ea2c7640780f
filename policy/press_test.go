package policy

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"
	"sallyport/policy/internal/syntax"
)

const pressHead = "version: 1\nname: p\nhosts: {write: [app.test], read: [docs.test]}\n"

const pressRules = `actions:
  - {name: draft, verdict: allow, press: {role: button, name: [Save draft, 保存草稿, Größe], path: /new}, request: {method: POST, path: /drafts/*}}
  - {name: spare, verdict: allow, press: {name: [Apply, Submit, Wipe], require: valid}}
  - {name: submit, verdict: ask, press: {name: Submit, path: /new, unless_dialog: Change account, require: [valid, uploaded]}, request: {path: /submit}}
  - {name: wipe, verdict: deny, press: {name: Wipe, unless_dialog: Sandbox}}
  - {name: bank, verdict: deny, press: {path: /bank/**}}
  - {name: row, verdict: ask, press: {role: link, near: [Payroll, Salary]}}
`

func pressOn(address, name string, changes ...func(*Press)) Press {
	u, err := url.Parse(address)
	if err != nil {
		panic(err)
	}
	if u.Scheme == "" {
		u.Scheme, u.Host = "https", "app.test"
	}
	press := Press{URL: u, Control: Control{Role: "button", Name: name}, Commit: true}
	for _, change := range changes {
		change(&press)
	}
	return press
}

func pressOutcome(p *Policy, press Press) string {
	d := p.JudgePress(press)
	return strings.Join(strings.Fields(fmt.Sprint(d.Verdict, " ", d.Reason, " ", map[bool]string{true: "permit"}[d.Write], " ", d.Rule)), " ")
}

func harmless(p *Press) { p.Commit = false }
func supplied(p *Press) { p.Supplied = true }
func step(p *Press)     { p.Step = true }
func invalid(p *Press)  { p.Invalid = true }

func dialog(text string) func(*Press) { return func(p *Press) { p.Dialogs = []string{"Help", text} } }
func peer(c Control) func(*Press)     { return func(p *Press) { p.Peers = []Control{c} } }
func linkNear(text string) func(*Press) {
	return func(p *Press) { p.Role, p.Near = "link", []string{text} }
}

func TestPressRulesAndContracts(t *testing.T) {
	p := mustParse(t, pressHead+pressRules)
	for want, presses := range map[string][]Press{
		"allow":              {pressOn("/new", "Help", harmless), pressOn("/", "Open", harmless, linkNear("Other"))},
		"allow spare":        {pressOn("/a//b", "Apply"), pressOn("/other", "Submit"), pressOn("/", "Wipe", dialog("In the sandbox"))},
		"allow permit draft": {pressOn("/new/", "Save draft"), pressOn("/%6eew;jsessionid=1", "Save draft"), pressOn("/new?x", " SAVE\u00a0\n dra\u200bft"), pressOn("/new", "Ｓave draft"), pressOn("/new", "保存草稿"), pressOn("/new", "GRÖSSE"), pressOn("/new", "Save draft", peer(Control{Role: "link", Name: "Save draft"}))},
		"ask unapproved_write": {
			pressOn("/new", "Save draft and pay"), pressOn("/new", "Save draft", supplied), pressOn("/new", "Save draft", linkNear("")), pressOn("/new", "Next", step),
			pressOn("/New", "Save draft"), pressOn("/x/../new", "Save draft"),
			pressOn("https://docs.test/new", "Save draft"), pressOn("http://app.test/new", "Save draft"), pressOn("about:blank", "Apply"), {Commit: true},
		},
		"ask unapproved_write submit":     {pressOn("/new", "Submit"), pressOn("/NEW/", "submit", harmless), pressOn("/x/..%2fnew", "Submit", supplied), pressOn("about:srcdoc", "Submit")},
		"ask unapproved_write row":        {pressOn("/", "Open", harmless, linkNear("Salary"), peer(Control{Role: "link", Near: []string{"Salary"}}))},
		"refuse denied_action wipe":       {pressOn("/", "Wipe", harmless), pressOn("/", "wi\u00adpe", dialog("Sure?")), pressOn("blob:https://app.test/1", "Wipe")},
		"refuse denied_action bank":       {pressOn("/bank", "Apply"), pressOn("/%2562ank/x", ""), pressOn("//app.test//bank;a/x", "Help", harmless)},
		"refuse ambiguous_element submit": {pressOn("/new", "Submit", peer(Control{Name: "SUBMIT"}))},
		"refuse ambiguous_element draft":  {pressOn("/new", "Save draft", peer(Control{Role: "button", Name: "保存草稿"}))},
		"refuse page_changed submit":      {pressOn("/new", "Submit", dialog("Please CHANGE\naccount now"))},
		"refuse unmet_requirement submit": {pressOn("/new", "Submit", invalid), pressOn("/new", "Submit", func(p *Press) { p.UploadFailed = true })},
		"refuse unmet_requirement spare":  {pressOn("/", "Apply", invalid)},
	} {
		for _, press := range presses {
			if got := pressOutcome(p, press); got != want {
				t.Errorf("%+v: got %q, want %q", press, got, want)
			}
		}
	}
	expect(t, p, askedWrite+" submit", "POST https://app.test/submit")
	expect(t, p, askedWrite, "POST https://app.test/drafts/1")
}

func TestPressesInEachMode(t *testing.T) {
	presses := []Press{
		pressOn("/", "Help", harmless), pressOn("/", "Pay"), pressOn("/", "Next", step), pressOn("/", "Next", step, supplied),
		pressOn("/new", "Save draft"), pressOn("/new", "Save draft", harmless), pressOn("/new", "Submit", step, harmless),
	}
	const dry, draft = "refuse dry_run", "allow permit draft"
	for _, c := range []struct {
		commits string
		flags   Overrides
		want    []string
	}{
		{"{mode: allow}", Overrides{}, []string{"allow", "allow", "allow", "allow", draft, draft, "ask unapproved_write submit"}},
		{"{mode: refuse}", Overrides{}, []string{"allow", dry, dry, dry, draft, draft, dry + " submit"}},
		{"{pass_steps: true}", Overrides{DryRun: true}, []string{"allow", dry, "allow permit", dry, draft, draft, dry + " submit"}},
		{"{pass_steps: true}", Overrides{ReadOnly: true}, []string{"allow", dry, dry, dry, dry + " draft", "allow draft", dry + " submit"}},
	} {
		p, err := Build(mustParse(t, pressHead+pressRules+"commits: "+c.commits), c.flags)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, press := range presses {
			got = append(got, pressOutcome(p, press))
		}
		equal(t, got, c.want)
	}
}

func TestTheFixSparesThePressItsQuestion(t *testing.T) {
	p := mustParse(t, pressHead)
	rapid.Check(t, func(rt *rapid.T) {
		press := pressOn(rapid.SampledFrom([]string{"", "/a/b", "/a//b", "/*", "/é", "about:blank"}).Draw(rt, "address"), rapid.String().Draw(rt, "name"))
		d := p.JudgePress(press)
		fixed, err := parse("p.yaml", []byte(pressHead+d.Fix))
		if d.Fix != noRuleFits && (err != nil || fixed.JudgePress(press).Verdict != Allow) {
			rt.Fatalf("%s does not help: %v", d.Fix, err)
		}
		if strings.ContainsAny(d.Message+d.Fix, "\n\x1b\u202e") || len(d.Message) > 10*syntax.MaxShown+100 {
			rt.Fatalf("page text is not tamed: %q", d.Message)
		}
	})
}

func TestRuleNamesMatchesExactly(t *testing.T) {
	p := mustParse(t, pressHead+pressRules)
	for text, want := range map[string]string{
		"draft POST https://app.test/drafts/1?a=b": "true true", "submit PUT https://app.test/submit": "true true",
		"draft PUT https://app.test/drafts/1": "false true", "draft POST https://docs.test/drafts/1": "false true",
		"draft POST https://app.test/drafts/..%2fpay": "false true", "draft POST https://app.test/Drafts/1": "false true",
		"draft POST https://app.test/drafts/1?_method=DELETE": "false true", "draft POST https://app.test/drafts/1|>_method=DELETE": "false true",
		"draft POST https://app.test/drafts/1|X-Original-URL: /pay": "false true", "submit GET https://app.test/submit": "false true",
		"spare POST https://app.test/drafts/1": "false false", "none POST https://app.test/drafts/1": "false false",
	} {
		name, rest, _ := strings.Cut(text, " ")
		if got := fmt.Sprint(p.RuleNames(name, request(rest))); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestReviewerCommand(t *testing.T) {
	for text, want := range map[string][]string{
		`review --model "a b" $HOME`: {"review", "--model", "a b", "$HOME"},
		`[bin/review, a/b, "x y"]`:   {"conf/bin/review", "a/b", "x y"},
		`python3 ./review.py`:        {"python3", "conf/review.py"},
		`../review`:                  {"./review"},
		`/bin/sh -c 'cat > x'`:       {"/bin/sh", "-c", "cat > x"},
		`a | b`:                      nil, `a > b`: nil, `a "b`: nil, `[]`: nil, `~/a`: nil, `true`: nil, `{a: b}`: nil, `""`: nil,
	} {
		p, err := parse("conf/p.yaml", []byte(pressHead+"commits:\n  reviewer: "+text))
		if err == nil {
			equal(t, p.Commits.Reviewer, want)
		} else if want != nil || !strings.HasPrefix(err.Error(), "conf/p.yaml:5: commits.reviewer: ") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
