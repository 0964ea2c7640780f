package payload

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const maxNumberText = 200

var (
	numberInText = regexp.MustCompile(`\d(?:[\d.,'’ ]*\d)?`)
	currency     = regexp.MustCompile(`^(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3}|\p{Sc}[A-Z]{3}|%|kr\.?|zł|Kč|元|円|원|руб\.?)?$`)
	// Groups of three, or of two as in India.
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(?:[.,'’ ]\d{2,3})*[.,'’ ]\d{3}$`)
	maskedDigits  = regexp.MustCompile(`^[+(]?\d[\d ()-]{6,}$`)
)

// amount is the one number in a text.
type amount struct {
	digits string // in one spelling, such as -1200.5
	unit   string // the text around it
}

// parseAmount reads "$1,200.00" and "1.200,00 €". A lone dot is always a decimal
// point: to take 1.200 for 1200 would let a thousandfold amount pass.
func parseAmount(text string) (amount, bool) {
	if len(text) > maxNumberText {
		return amount{}, false
	}
	text = strings.ReplaceAll(norm.NFKC.String(text), "−", "-")
	found := numberInText.FindAllStringIndex(text, 2)
	if len(found) != 1 {
		return amount{}, false
	}
	before, whole, after := text[:found[0][0]], text[found[0][0]:found[0][1]], text[found[0][1]:]
	var fraction string
	if at := strings.LastIndexAny(whole, ".,"); at >= 0 && strings.Count(whole, whole[at:at+1]) == 1 &&
		(whole[at] == '.' || strings.Contains(whole, ".") || !groupedDigits.MatchString(whole)) {
		whole, fraction = whole[:at], whole[at+1:]
	}
	if groupedDigits.MatchString(whole) {
		whole = onlyDigits(whole)
	}
	// Leading zeros belong to a code, and ".5" is not 5.
	if !isDigits(whole+fraction) || len(whole) > 1 && whole[0] == '0' || strings.HasSuffix(before, ".") || strings.HasSuffix(before, ",") {
		return amount{}, false
	}
	if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
		whole += "." + fraction
	}
	if strings.Contains(before, "-") {
		whole, before = "-"+whole, strings.Replace(before, "-", "", 1)
	}
	return amount{whole, strings.Join(strings.Fields(before+after), "")}, true
}

func onlyDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

// reformatted reports whether two texts are one value, written out differently.
func reformatted(a, b string) bool {
	if a == b {
		return true
	}
	a, b = strings.Join(strings.Fields(a), " "), strings.Join(strings.Fields(b), " ")
	if a == b {
		return true
	}
	x, isAmount := parseAmount(a)
	y, alsoAmount := parseAmount(b)
	if isAmount && alsoAmount && x.digits == y.digits {
		return x.unit == y.unit || (x.unit == "" || y.unit == "") && currency.MatchString(x.unit+y.unit)
	}
	// A card or telephone number, with and without its mask.
	return maskedDigits.MatchString(a) && maskedDigits.MatchString(b) && onlyDigits(a) == onlyDigits(b) && (isDigits(a) || isDigits(b))
}

// states reports whether a fact such as "Total: $1,200.00" gives this bare number.
func states(fact, value string) bool {
	x, isAmount := parseAmount(fact)
	y, alsoAmount := parseAmount(value)
	return isAmount && alsoAmount && x.digits == y.digits && y.unit == ""
}

var (
	yesValues   = []string{"on", "true", "1", "yes", "y", "checked"}
	emptyValues = []string{"", "null", "[]", "{}"}
	noValues    = append([]string{"off", "false", "0", "no", "n", "unchecked"}, emptyValues...)
)

// agrees is the lenient comparison, for what a page's own script has made of a value.
func agrees(shown, sent string) bool {
	shown, sent = strings.TrimSpace(shown), strings.TrimSpace(sent)
	both := func(values ...string) bool {
		return slices.Contains(values, strings.ToLower(shown)) && slices.Contains(values, strings.ToLower(sent))
	}
	return strings.EqualFold(shown, sent) || reformatted(shown, sent) ||
		both("on", "true", "yes") || both("off", "false", "no") || both(emptyValues...)
}
