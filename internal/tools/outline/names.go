package outline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sallyport/internal/guard/injection"
)

const (
	maxName       = 120
	maxUnseenName = 60
	maxNear       = 60
	maxLabels     = 8
	maxVisited    = 2000 // nodes read for one name
	maxGathered   = 4096 // bytes read for one name
)

// each visits a node and, where visit says so, its children.
func (n *node) each(visit func(*node) bool) {
	left := maxVisited
	var walk func(*node)
	walk = func(n *node) {
		if left--; visit(n) {
			for i := 0; i < len(n.children) && left > 0; i++ {
				walk(n.children[i])
			}
		}
	}
	walk(n)
}

func (n *node) isBlock() bool {
	return n.tag == "br" || n.tag != "#text" && n.styles != nil && !strings.HasPrefix(n.style(display), "inline")
}

// rawText returns the start of the visible text in a node, with or without that of the controls in it.
func (n *node) rawText(ofControls bool) string {
	var text strings.Builder
	var lastBlock *node
	n.each(func(inner *node) bool {
		if inner.isField() || inner != n && inner.role != "" && !ofControls || text.Len() > maxGathered {
			return false
		}
		if inner.isBlock() || lastBlock != nil && inner.text != "" && !lastBlock.holds(inner) {
			text.WriteByte(' ')
			lastBlock = nil
		}
		if inner.isBlock() {
			lastBlock = inner
		}
		text.WriteString(cut(inner.text, maxGathered))
		return true
	})
	return strings.TrimSpace(text.String())
}

func (n *node) seenText(ofControls bool) string { return Sanitize(n.rawText(ofControls)) }

// takesText reports whether a control's content is its value rather than its name.
func (n *node) takesText() bool {
	return n.isField() || n.isEditor() || slices.Contains([]string{"textbox", "searchbox", "spinbutton", "slider"}, n.role)
}

// seenName is what a person reads on or beside a control.
func (n *node) seenName() string {
	if own := n.seenText(n.field != nil); own != "" && !n.takesText() {
		return own
	}
	if n.tag == "input" && n.role == "button" && n.legible && slices.Contains([]string{"button", "submit", "reset"}, n.inputType()) {
		return Sanitize(cut(n.value, maxGathered))
	}
	labels := n.labels
	if len(labels) == 0 {
		labels = n.accessible.labelledBy
	}
	var parts []string
	for _, label := range labels[:min(len(labels), maxLabels)] {
		parts = append(parts, label.rawText(true))
	}
	return Sanitize(strings.Join(parts, " "))
}

// name prefers what can be seen. Only a control that shows no word, such as an icon, gets its accessible name.
func (d *document) name(n *node) string {
	seen := n.seenName()
	if hasWord(seen) {
		return cut(seen, maxName)
	}
	of := cmp.Or(n.field, n)
	unseen := cmp.Or(strings.TrimSpace(of.accessible.name), of.markupName())
	if slices.ContainsFunc(d.secrets, func(secret string) bool { return strings.Contains(unseen, secret) }) {
		unseen = "" // The tree builds a name from the values of fields in the label.
	}
	name := withoutInjection(unseen, maxUnseenName)
	if name != "" && !strings.Contains(name, seen) && len(seen) > 0 && unicode.IsDigit(rune(seen[0])) {
		name += " " + seen // a count beside an icon
	}
	return cut(cmp.Or(name, seen), maxName)
}

func hasWord(text string) bool {
	letters := 0
	for _, r := range text {
		if unicode.IsLetter(r) {
			letters++
		}
	}
	return letters > 1
}

func (n *node) markupName() (name string) {
	n.each(func(inner *node) bool {
		if inner == n || inner.visible {
			a := inner.attributes
			name = cmp.Or(name, a["aria-label"], a["alt"], a["title"], a["placeholder"], a["data-tooltip-content"])
		}
		return name == "" && !inner.isField()
	})
	return name
}

// WithoutInjection is for a text that a page does not show, such as an option's, where it reaches a model outside an outline.
func WithoutInjection(text string, limit int) string { return withoutInjection(text, limit) }

// withoutInjection returns the start of a text that cannot be seen, or nothing if it may be meant to steer an agent.
func withoutInjection(text string, limit int) string {
	text = cut(text, maxGathered)
	shown := cut(Sanitize(text), limit)
	if shown == "" || len(injection.Scan([]injection.Passage{{Place: injection.Label, Text: text}, {Place: injection.Label, Text: shown}})) > 0 {
		return ""
	}
	return shown
}

// near returns the text that begins a control's row or list item, or "" if it has none but the control's own.
func (n *node) near() string {
	for above := n.parent; above != nil; above = above.parent {
		if above.tag == "li" {
			if text := above.seenText(false); hasWord(text) {
				return cut(text, maxNear)
			}
		}
		if !above.isRow() {
			continue
		}
		for _, cell := range above.children[:min(len(above.children), maxLabels)] {
			if text := cell.seenText(true); text != "" && !cell.holds(n) {
				return cut(text, maxNear)
			}
		}
	}
	return ""
}

var (
	wordStart   = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	secretWords = regexp.MustCompile(`(?i)pass.?(word|code|phrase|wd)|one.?time|(^|[^\pL])(user.?pass|pass|pwd?|pin|t?otp|2fa|mfa|tan|cvv|cvc|csc)([^\pL]|$)|` +
		`(verification|security|confirmation|auth\w*|access|recovery|backup|sms|login|sign.?in|factor|digit).?(code|token)|` +
		`passwort|kennwort|mot de passe|contraseña|senha|wachtwoord|hasło|пароль|şifre|parola|kata sandi|mật khẩu|` +
		`رمز عبور|گذرواژه|كلمة المرور|密码|密碼|验证码|パスワード|認証コード|비밀번호`)
)

// isSecret reports whether a field takes a password or a code, even one that the page has revealed.
func (n *node) isSecret() bool {
	if !n.takesText() || n.tag == "select" || n.tag == "input" && !slices.Contains([]string{"", "searchbox", "spinbutton"}, inputRoles[n.inputType()]) {
		return false
	}
	if n.inputType() == "password" || n.styles != nil && n.style(textSecurity) != "none" {
		return true
	}
	words := []string{n.attributes["autocomplete"], n.attributes["name"], n.attributes["id"]}
	for _, label := range []string{n.seenName(), n.accessible.name, n.markupName()} {
		// A long label, such as "We will mail you a new password", only speaks of one.
		if len(strings.Fields(label)) <= 5 {
			words = append(words, label)
		}
	}
	all := cut(strings.Join(words, " | "), maxGathered)
	return secretWords.MatchString(all + " | " + wordStart.ReplaceAllString(all, "$1 $2"))
}
