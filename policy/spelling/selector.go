package spelling

import (
	"regexp"
	"slices"
	"strings"

	"sallyport/internal/text/plaintext"
	"sallyport/policy/internal/syntax"
)

// A selector is checked by the grammar of CSS Selectors 4, which no Go library has in full. A name is narrower
// here than in CSS, where curly quotes, dashes and special spaces are letters.
const (
	cssLetter = `[A-Za-z_]|[^\x00-\x7f\pP\pZ\pC]|\\[0-9a-fA-F]{1,6} ?|\\.`
	cssName   = `(?:--|-?(?:` + cssLetter + `))(?:[0-9-]|` + cssLetter + `)*`
	cssString = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`
	cssGap    = `(?: |/\*.*?\*/)*`
)

func cssToken(expression string) func() *regexp.Regexp { return onDemand(`^(?:` + expression + `)`) }

var (
	cssSpace      = cssToken(cssGap)
	cssComma      = cssToken(`,`)
	cssClose      = cssToken(` *\)`)
	cssCombinator = cssToken(`[>+~]`)
	cssType       = cssToken(`(?:\*?\|)?(?:\*|` + cssName + `)`)
	cssSimple     = cssToken(`&|[#.]` + cssName + `|\[ *(?:\*?\|)?` + cssName + ` *(?:[~|^$*]?= *(?:` + cssName + `|` + cssString + `) *(?:[iIsS] *)?)?\]`)
	cssPseudo     = cssToken(`:[A-Za-z-]+\(?`)
	cssNth        = cssToken(`(?i) *(?:odd|even|[+-]?\d*n(?: *[+-] *\d+)?|[+-]?\d+)`)
	cssOf         = cssToken(`(?i) +of\b`)
	cssWords      = cssToken(` *(?:` + cssName + `|` + cssString + `)(?: *, *(?:` + cssName + `|` + cssString + `))*`)

	pseudoClasses = strings.Fields(`active active-view-transition any-link autofill buffering checked current default defined disabled empty
		enabled first-child first-of-type focus focus-visible focus-within fullscreen future has-slotted host hover in-range indeterminate
		interest-source interest-target invalid last-child last-of-type link modal muted only-child only-of-type open optional out-of-range
		past paused picture-in-picture placeholder-shown playing popover-open read-only read-write required root scope seeking stalled target
		target-after target-before target-current user-invalid user-valid valid visited volume-locked xr-overlay -webkit-any-link -webkit-autofill`)

	otherLanguages = []mistake{
		mistakeOf(`^(xpath[=:/]|\(*\.{0,2}/[^*])|\[@`, "is XPath", ""),
		mistakeOf(`^[\w:-]+=|>>|:(has-text|text|text-is|text-matches|visible|nth-match)\b|[gG]et_?[bB]y|locator\(|::-p-`, "is for Playwright or Puppeteer", ""),
		mistakeOf(`^\$\(|:(contains|eq|gt|lt)\(|:(first|last|even|odd|hidden|input|selected)($|[^\w-])|!=`, "is for jQuery", ""),
		mistakeOf(`::|:(before|after)\b`, "selects a pseudo-element, whose text cannot be read", ""),
	}
)

// checkSelector reads a CSS selector. As {literal: ...} it is left for the browser to check.
func checkSelector(r *syntax.Reader, f syntax.Field) {
	f, literal := f.Literal()
	if f.Content() != nil {
		r.Reject(f, `expected one selector; put it in quotes, as in "[data-testid=total]"`)
	}
	text := r.Text(f)
	checkComment(r, f)
	s := selectorScanner{text}
	if literal || s.list(false) && s.rest == "" && !strings.ContainsFunc(text, plaintext.Invisible) {
		return
	}
	problem := "cannot be read as CSS at " + syntax.Shown(s.rest)
	if d := mistakeIn(text, otherLanguages); d != nil {
		problem = d.looks
	} else if s.rest == "" {
		problem = "is cut short, or holds an invisible character"
	}
	r.Reject(f, `%s %s; write a CSS selector, such as "#total" or "[data-testid=total]"`, syntax.Shown(text), problem)
}

// selectorScanner's methods consume what they are named for, and report whether it was there.
type selectorScanner struct{ rest string }

func (s *selectorScanner) take(token func() *regexp.Regexp) bool {
	found := token().FindString(s.rest)
	s.rest = s.rest[len(found):]
	return found != ""
}

// list takes selectors with commas between them. A relative one may start with a combinator.
func (s *selectorScanner) list(relative bool) bool {
	for mayCombine := relative; ; {
		if s.take(cssSpace); mayCombine && s.take(cssCombinator) {
			s.take(cssSpace)
		}
		if !s.compound() {
			return false
		}
		switch spaced := s.take(cssSpace); {
		case s.rest == "" || s.rest[0] == ')':
			return true
		case s.take(cssComma):
			mayCombine = relative
		case spaced || cssCombinator().MatchString(s.rest):
			mayCombine = true
		default:
			return false
		}
	}
}

func (s *selectorScanner) compound() bool {
	for found := s.take(cssType); ; found = true {
		if s.take(cssSimple) {
			continue
		}
		if !strings.HasPrefix(s.rest, ":") {
			return found
		}
		if !s.pseudoClass() {
			return false
		}
	}
}

func (s *selectorScanner) pseudoClass() bool {
	start, name := s.rest, strings.ToLower(cssPseudo().FindString(s.rest))
	s.take(cssPseudo)
	switch name {
	case ":is(", ":where(", ":not(", ":has(", ":host(", ":host-context(", ":-webkit-any(":
		return s.list(name == ":has(") && s.take(cssClose)
	case ":nth-child(", ":nth-last-child(":
		return s.take(cssNth) && (!s.take(cssOf) || s.list(false)) && s.take(cssClose)
	case ":nth-of-type(", ":nth-last-of-type(":
		return s.take(cssNth) && s.take(cssClose)
	case ":lang(", ":dir(", ":state(", ":active-view-transition-type(":
		return s.take(cssWords) && s.take(cssClose)
	}
	if slices.Contains(pseudoClasses, strings.TrimPrefix(name, ":")) {
		return true
	}
	s.rest = start
	return false
}
