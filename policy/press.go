package policy

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"sallyport/internal/text/plaintext"
	"sallyport/policy/internal/syntax"
)

// Control is a button, link or the like, as a rule's press describes one.
type Control struct {
	Role, Name string
	Near       []string // those of the policy's near texts that surround it, spelled as in the policy
}

// Press is a control that is about to be activated.
type Press struct {
	URL *url.URL // of the control's frame
	Control
	Commit       bool // it looks as if it has consequences
	Step         bool // it goes on from a step that the page marks as not final
	Supplied     bool // the agent made the document, not the site
	Invalid      bool // a field has a validation error
	UploadFailed bool
	Dialogs      []string  // the text of each visible dialog
	Peers        []Control // the other visible controls that a rule names
}

// JudgePress decides a press. With Allow, Write says that the press earns a
// permit: by an allow rule that has a request, or as a step that a dry run passes.
func (p *Policy) JudgePress(press Press) Decision {
	r := p.pressRule(press)
	if r == nil {
		return p.judgeUnruled(press)
	}
	d := p.judgeRuled(press, r)
	d.Rule = r.Name
	return d
}

// pressRule returns the first of the strongest rules that match, or nil.
func (p *Policy) pressRule(press Press) *rule {
	if len(p.presses.paths) == 0 {
		return nil
	}
	s, path := frameAt(press.URL)
	var ask, allow *rule
	for _, r := range p.presses.find(s, path, press.Control) {
		switch r.Verdict {
		case Ask:
			ask = cmp.Or(ask, r)
		case Allow:
			if !press.Supplied && p.hosts.right(s) != noRight && (r.press.path == nil || r.press.path.admits(path)) {
				allow = cmp.Or(allow, r)
			}
		default:
			if r.openDialog(press) == "" {
				return r
			}
		}
	}
	return cmp.Or(ask, allow)
}

func (p *Policy) judgeRuled(press Press, r *rule) Decision {
	what := press.describe()
	switch {
	case r.Verdict == Refuse:
		return refusal(ReasonDeniedAction, fmt.Sprintf("Leave this to a person, or change the rule %q in the policy.", r.Name),
			"The rule %q denies pressing %s.", r.Name, what)
	case p.ReadOnly && (press.Commit || r.Verdict == Ask):
		return p.dryRun(what)
	}
	if d, broken := r.brokenContract(press); broken {
		return d
	}
	switch {
	case r.Verdict == Allow:
		return Decision{Verdict: Allow, Write: r.Request != nil && !p.ReadOnly}
	case p.isDryRun():
		return p.dryRun(what)
	}
	d := refusal(ReasonUnapprovedWrite, fmt.Sprintf("Have a person approve it, or change the rule %q in the policy.", r.Name),
		"Pressing %s needs approval, by the rule %q.", what, r.Name)
	d.Verdict = Ask
	return d
}

func (p *Policy) judgeUnruled(press Press) Decision {
	switch {
	case !press.Commit:
		return Decision{Verdict: Allow}
	case p.isDryRun() && p.Commits.PassSteps && press.Step && !press.Supplied && !p.ReadOnly:
		return Decision{Verdict: Allow, Write: true}
	case p.isDryRun():
		return p.dryRun(press.describe())
	case p.Commits.Mode == ModeAllow:
		return Decision{Verdict: Allow}
	}
	d := refusal(ReasonUnapprovedWrite, p.suggestPress(press), "Pressing %s is a commit that no rule allows, so it needs approval.", press.describe())
	d.Verdict = Ask
	return d
}

func (p *Policy) isDryRun() bool {
	return p.ReadOnly || p.Commits.Mode != ModeAsk && p.Commits.Mode != ModeAllow
}

func (p *Policy) dryRun(what string) Decision {
	if p.ReadOnly {
		return refusal(ReasonDryRun, "Run without --read-only.", "Pressing %s is a commit, and this run is read-only.", what)
	}
	return refusal(ReasonDryRun, "Run without --dry-run and with commits.mode ask, or add an allow rule under actions.",
		"Pressing %s is a commit, and this is a dry run.", what)
}

// brokenContract checks what an ask or allow rule expects of the page.
func (r *rule) brokenContract(press Press) (Decision, bool) {
	// "Delete…" and the "Delete" that it opens are not two candidates for one press.
	twin := func(c Control) bool { return r.spells(c) && r.describes(c) }
	switch dialog := r.openDialog(press); {
	case twin(press.Control) && slices.ContainsFunc(press.Peers, twin):
		return refusal(ReasonAmbiguousElement, fmt.Sprintf("Leave this to a person, or narrow the rule %q with near or role.", r.Name),
			"The rule %q matches %s and another control on the page.", r.Name, press.describe()), true
	case dialog != "":
		return refusal(ReasonPageChanged, "Close the dialog without accepting it, or leave this to a person.",
			"The page shows a dialog that says %.*q, which the rule %q rules out.", syntax.MaxShown, dialog, r.Name), true
	case press.Invalid && slices.Contains(r.Press.Require, "valid"):
		return refusal(ReasonUnmetRequirement, "Correct the field, then press again.",
			"A field has a validation error, and the rule %q requires a valid form.", r.Name), true
	case press.UploadFailed && slices.Contains(r.Press.Require, "uploaded"):
		return refusal(ReasonUnmetRequirement, "Upload the file again, then press again.",
			"An upload failed, and the rule %q requires that all succeed.", r.Name), true
	}
	return Decision{}, false
}

// openDialog returns an unless_dialog text that a visible dialog contains, or "".
func (r *rule) openDialog(press Press) string {
	if len(r.Press.UnlessDialog) == 0 {
		return ""
	}
	for _, dialog := range press.Dialogs {
		dialog = plaintext.Fold(dialog)
		for _, text := range r.Press.UnlessDialog {
			if strings.Contains(dialog, plaintext.Fold(text)) {
				return text
			}
		}
	}
	return ""
}

func (press Press) describe() string {
	if press.Name == "" {
		return "a control without a name"
	}
	return fmt.Sprintf("%.*q", syntax.MaxShown, press.Name)
}

// RuleRequest returns the request of the named rule, or nil.
func (p *Policy) RuleRequest(name string) *RequestMatch {
	if found := p.rulesByName[name]; found != nil {
		return found.Request
	}
	return nil
}

// RuleNames reports whether the named rule's request matches r exactly, and
// whether that rule has a request at all. It needs the body if NeedsBody says so.
func (p *Policy) RuleNames(name string, r Request) (named, hasRequest bool) {
	found := p.rulesByName[name]
	if found == nil || found.Request == nil {
		return false, false
	}
	if r.URL == nil || !p.DeclaresOrigin(r.URL) {
		return false, true
	}
	s, err := siteOf(r.URL)
	if err != nil {
		return false, true
	}
	m := p.match(r, s)
	m.read()
	return (m.write || len(found.Request.Methods) > 0) && m.admittedBy(func(other *rule) bool { return other == found }) != "", true
}
