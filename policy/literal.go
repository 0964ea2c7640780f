package policy

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"sallyport/internal/text/plaintext"
)

// A rule compares texts whole and knows no patterns. A text that looks as if its author meant something else
// would load and never match, so it is refused. Written as {literal: TEXT}, it is taken as it is.

// doubt is one way in which a text may look like something else.
type doubt struct {
	sign      func() *regexp.Regexp
	looks, do string
}

func doubtOf(sign, looks, do string) doubt { return doubt{onDemand(sign), looks, do} }

// onDemand spares the many processes that read no rule some milliseconds at their start.
func onDemand(syntax string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(syntax) })
}

const (
	listEach = "write each text in full, in a list such as [Delete, Delete all]"
	asShown  = "write the text as the page shows it"
	nameEach = `name each field in full, as in "order.type" or "items[].type"`
)

var (
	curlyQuotes = doubtOf("^[`ʻʼ‘’‚‛“”„‟′]|^[«»‹›「『].+[«»‹›」』]$", "is in quotes that YAML takes for part of it", `use straight quotes (")`)
	invisible   = doubtOf(`[\p{Cc}\x{ad}\x{200b}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2060}-\x{2069}\x{feff}]`, "holds an invisible character or a line break", "type it again")

	patternDoubts = []doubt{
		doubtOf(`^/.+/[dgimsuvxy]*$|^\^|[^\d ]\$$|\.[+?]|\(\?|\\|\||(?i:^(re|regexp?)[:(]|^r["'])`, "looks like a regular expression", listEach),
		doubtOf(`\*|\?[?\pL]|^%|\pL%$`, "has a wildcard, and only paths take those", listEach),
		doubtOf(`\[.+\]|\{.+\}|<.+>|\$[A-Za-z_(]|%[sdv]\b|(^| ):[a-z]`, "looks like a placeholder or a pattern", listEach),
		curlyQuotes,
	}
	// textDoubts are for what is looked for in a page.
	textDoubts = slices.Concat([]doubt{
		doubtOf(`^(text|css|xpath|role|id|name|label|aria-label|data-[\w-]+)=|^(//|aria/|text/|[#.][a-z][\w-]*$)|>> *\w+=|:(has-text|text|contains)\(|[gG]et_?[bB]y\w+\(|`+
			`^(a|button|input|div|span)[#.\[][\w-]|^(button|link) "`, "looks like a selector", asShown),
		doubtOf(`&(#\d+|#x[\da-fA-F]+|[a-z]{2,8});|%20|â€`, "is still encoded", asShown),
		doubtOf(`^["']`, "has a second pair of quotes, which YAML takes for part of it", "remove one pair"),
		doubtOf(`\.\.\.`, "has an ellipsis, which does not stand for further words", listEach),
	}, patternDoubts)
	// valueDoubts are for the value of a header or a field.
	valueDoubts = slices.Concat([]doubt{
		invisible, doubtOf(`^~$|^'.*'$|\.\.\.$`, "would be compared sign for sign", "write the value as it is sent"),
	}, patternDoubts)
	// keyDoubts are for the name of a header or a field, in which brackets and $ are usual.
	keyDoubts = []doubt{
		invisible, curlyQuotes,
		doubtOf(`[*|\\]|^[/^'"]|\.\+|\{.+\}|<.+>`, "looks like a pattern", nameEach),
		doubtOf(`[^\]]\[\d+\].`, "numbers an item of a list, and items are not told apart", nameEach),
	}

	// After an unquoted text, "#1" is more likely its end than a comment.
	cutOff   = regexp.MustCompile(`^#(\S|\s*(\d|$))`)
	bareList = regexp.MustCompile(`\D,|,\D|,$|;|、`)
)

func doubtAbout(text string, doubts []doubt) *doubt {
	text = norm.NFKC.String(strings.Map(func(r rune) rune {
		if r == '´' { // NFKC would make a space of it.
			return '`'
		}
		return r
	}, text))
	visible := strings.TrimSpace(strings.Map(func(r rune) rune {
		if plaintext.Invisible(r) {
			return -1
		}
		return r
	}, text))
	for i, d := range doubts {
		if d.sign().MatchString(text) || d.sign().MatchString(visible) {
			return &doubts[i]
		}
	}
	return nil
}

// literalIn returns the TEXT of {literal: TEXT}, or else the field as it is.
func literalIn(f field) (_ field, literal bool) {
	if n := f.node; n != nil && n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[0].Value == "literal" {
		return field{f.name, resolved(n.Content[1])}, true
	}
	return f, false
}

// meant reads a text that a rule compares, and refuses one that may not say what its author meant.
func (r *reader) meant(f field, read func(field) string, doubts []doubt) (text string, literal bool) {
	f, literal = literalIn(f)
	text = read(f)
	r.uncut(f)
	if literal {
		return text, true
	}
	if d := doubtAbout(text, doubts); d != nil {
		r.reject(f, "%s %s; %s, or write {literal: %[1]s} if it is just so", shown(text), d.looks, d.do)
	}
	switch n := f.node; {
	case isBare(n) && bareList.MatchString(norm.NFKC.String(text)):
		r.reject(f, "%s has a comma or a semicolon; put it in quotes if it is one text, or in [brackets] if it is a list", shown(text))
	case n.Style&yaml.FoldedStyle != 0 && strings.Contains(text, " "):
		r.reject(f, `YAML joins these lines into %s; put it in quotes if it is one text, or start each line with "- " if it is a list`, shown(text))
	case isBare(n) && n.Anchor != "" && !r.aliased[n]:
		r.reject(f, "YAML takes &%s for an anchor, which leaves only %s; put the whole text in quotes", n.Anchor, shown(text))
	}
	return text, false
}

func isBare(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style&^yaml.TaggedStyle == 0 }

// uncut refuses a value that YAML has ended at a "#".
func (r *reader) uncut(f field) {
	if isBare(f.node) && cutOff.MatchString(f.node.LineComment) {
		r.reject(f, "YAML takes the # for the start of a comment, which leaves only %s; put the value in quotes, with or without the rest", shown(f.node.Value))
	}
}

// unsplit refuses a list such as [Yes, delete it] or [Pay 1,000], which is more likely one text.
func (r *reader) unsplit(f field) {
	if !f.present() || f.node.Kind != yaml.SequenceNode || f.node.Style&yaml.FlowStyle == 0 {
		return
	}
	for i := 1; i < len(f.node.Content); i++ {
		a, b := f.node.Content[i-1], f.node.Content[i]
		first, _ := utf8.DecodeRuneInString(a.Value)
		next, _ := utf8.DecodeRuneInString(b.Value)
		touching := a.Line == b.Line && b.Column == a.Column+utf8.RuneCountInString(a.Value)+1
		if isBare(a) && isBare(b) && (unicode.IsUpper(first) && unicode.IsLower(next) || touching && unicode.IsDigit(next)) {
			r.reject(field{f.name, b}, "YAML ends an entry at each comma, so %s and %s are two; put each whole text in quotes", shown(a.Value), shown(b.Value))
		}
	}
}

func quotedAgainst(doubts []doubt, text string) string {
	if doubtAbout(text, doubts) != nil {
		return asLiteral(text)
	}
	return Quoted(text)
}

func asLiteral(text string) string { return "{literal: " + Quoted(text) + "}" }

// QuotedName is a control's name as a policy writes it.
func QuotedName(name string) string { return quotedAgainst(textDoubts, strings.TrimSpace(name)) }
