package spelling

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
	"sallyport/policy/internal/syntax"
)

// A rule compares texts whole and knows no patterns. A text that looks as if its author meant something else
// would load and never match, so it is refused. Written as {literal: TEXT}, it is taken as it is.

// mistake is one way in which a text may look like something else.
type mistake struct {
	sign      func() *regexp.Regexp
	looks, do string
	inWords   bool // it can show in a text of only ASCII letters, digits and spaces
}

func mistakeOf(sign, looks, do string) mistake {
	return mistake{sign: onDemand(sign), looks: looks, do: do}
}

// onDemand spares the many processes that read no rule some milliseconds at their start.
func onDemand(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

const (
	listEach = "write each text in full, in a list such as [Delete, Delete all]"
	asShown  = "write the text as the page shows it"
	nameEach = `name each field in full, as in "order.type" or "items[].type"`
)

var (
	curlyQuotes = mistakeOf("^[`ʻʼ‘’‚‛“”„‟′]|^[«»‹›「『].+[«»‹›」』]$", "is in quotes that YAML takes for part of it", `use straight quotes (")`)
	invisible   = mistakeOf(`[\p{Cc}\x{ad}\x{200b}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2060}-\x{2069}\x{feff}]`, "holds an invisible character or a line break", "type it again")

	patternMistakes = []mistake{
		mistakeOf(`^/.+/[dgimsuvxy]*$|^\^|[^\d ]\$$|\.[+?]|\(\?|\\|\||(?i:^(re|regexp?)[:(]|^r["'])`, "looks like a regular expression", listEach),
		mistakeOf(`\*|\?[?\pL]|^%|\pL%$`, "has a wildcard, and only paths take those", listEach),
		mistakeOf(`\[.+\]|\{.+\}|<.+>|\$[A-Za-z_(]|%[sdv]\b|(^| ):[a-z]`, "looks like a placeholder or a pattern", listEach),
		curlyQuotes,
	}
	// textMistakes are for what is looked for in a page.
	textMistakes = slices.Concat([]mistake{
		mistakeOf(`^(text|css|xpath|role|id|name|label|aria-label|data-[\w-]+)=|^(//|aria/|text/|[#.][a-z][\w-]*$)|>> *\w+=|:(has-text|text|contains)\(|[gG]et_?[bB]y\w+\(|`+
			`^(a|button|input|div|span)[#.\[][\w-]|^(button|link) "`, "looks like a selector", asShown),
		mistakeOf(`&(#\d+|#x[\da-fA-F]+|[a-z]{2,8});|%20|â€`, "is still encoded", asShown),
		mistakeOf(`^["']`, "has a second pair of quotes, which YAML takes for part of it", "remove one pair"),
		mistakeOf(`\.\.\.`, "has an ellipsis, which does not stand for further words", listEach),
	}, patternMistakes)
	// valueMistakes are for the value of a header or a field.
	valueMistakes = slices.Concat([]mistake{
		invisible, mistakeOf(`^~$|^'.*'$|\.\.\.$`, "would be compared sign for sign", "write the value as it is sent"),
	}, patternMistakes)
	// keyMistakes are for the name of a header or a field, in which brackets and $ are usual.
	keyMistakes = []mistake{
		invisible, curlyQuotes,
		mistakeOf(`[*|\\]|^[/^'"]|\.\+|\{.+\}|<.+>`, "looks like a pattern", nameEach),
		mistakeOf(`[^\]]\[\d+\].`, "numbers an item of a list, and items are not told apart", nameEach),
	}
	graphQLMistakes = []mistake{
		invisible,
		{sign: onDemand(`^persisted +(HASH$|.*[^\w:./=+ -])`), looks: "does not look like a hash", do: "write the one that the page sends", inWords: true},
	}

	// After an unquoted text, "#1" is more likely its end than a comment.
	cutOff   = regexp.MustCompile(`^#(\S|\s*(\d|$))`)
	bareList = regexp.MustCompile(`\D,|,\D|,$|;|、`)
)

func mistakeIn(text string, mistakes []mistake) *mistake {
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
	onlyWords := !strings.ContainsFunc(text, func(r rune) bool {
		return r != ' ' && (r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r))
	})
	for i, d := range mistakes {
		if onlyWords && !d.inWords { // Most texts are such, and the patterns are slow.
			continue
		}
		if d.sign().MatchString(text) || visible != text && d.sign().MatchString(visible) {
			return &mistakes[i]
		}
	}
	return nil
}

// checkText refuses a text that a rule compares if it may not say what its author meant.
func checkText(r *syntax.Reader, f syntax.Field, read func(syntax.Field) string, mistakes []mistake) {
	f, literal := f.Literal()
	text := read(f)
	checkComment(r, f)
	if literal {
		return
	}
	if d := mistakeIn(text, mistakes); d != nil {
		r.Reject(f, "%s %s; %s, or write {literal: %[1]s} if it is just so", syntax.Shown(text), d.looks, d.do)
	}
	switch n := f.Node(); {
	case isBare(n) && bareList.MatchString(norm.NFKC.String(text)):
		r.Reject(f, "%s has a comma or a semicolon; put it in quotes if it is one text, or in [brackets] if it is a list", syntax.Shown(text))
	case n.Style&yaml.FoldedStyle != 0 && strings.Contains(text, " "):
		r.Reject(f, `YAML joins these lines into %s; put it in quotes if it is one text, or start each line with "- " if it is a list`, syntax.Shown(text))
	case isBare(n) && n.Anchor != "" && !r.Aliased(f):
		r.Reject(f, "YAML takes &%s for an anchor, which leaves only %s; put the whole text in quotes", n.Anchor, syntax.Shown(text))
	}
}

func isBare(n yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style&^yaml.TaggedStyle == 0 }

// checkComment refuses a value that YAML has ended at a "#".
func checkComment(r *syntax.Reader, f syntax.Field) {
	if isBare(f.Node()) && cutOff.MatchString(f.Node().LineComment) {
		r.Reject(f, "YAML takes the # for the start of a comment, which leaves only %s; put the value in quotes, with or without the rest", syntax.Shown(f.Node().Value))
	}
}

// checkCommas refuses a list such as [Yes, delete it] or [Pay 1,000], which is more likely one text.
func checkCommas(r *syntax.Reader, f syntax.Field) {
	if f.Node().Kind != yaml.SequenceNode || f.Node().Style&yaml.FlowStyle == 0 {
		return
	}
	for items, i := f.Content(), 1; i < len(items); i++ {
		a, b := items[i-1].Node(), items[i].Node()
		first, _ := utf8.DecodeRuneInString(a.Value)
		next, _ := utf8.DecodeRuneInString(b.Value)
		touching := a.Line == b.Line && b.Column == a.Column+utf8.RuneCountInString(a.Value)+1
		if isBare(a) && isBare(b) && (unicode.IsUpper(first) && unicode.IsLower(next) || touching && unicode.IsDigit(next)) {
			r.Reject(items[i], "YAML ends an entry at each comma, so %s and %s are two; put each whole text in quotes", syntax.Shown(a.Value), syntax.Shown(b.Value))
		}
	}
}

func quotedAgainst(mistakes []mistake, text string) string {
	if mistakeIn(text, mistakes) != nil {
		return asLiteral(text)
	}
	return Quoted(text)
}

func asLiteral(text string) string { return "{literal: " + Quoted(text) + "}" }

// QuotedName is a control's name as a policy writes it.
func QuotedName(name string) string { return quotedAgainst(textMistakes, strings.TrimSpace(name)) }
