package plaintext

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// What keyboards, word processors and languages put for an apostrophe or a quotation mark.
// « and » are left out, since they also serve as arrows.
const (
	singleQuotes = "'`´ʹʻʼ‘’‚‛′"
	doubleQuotes = `"“”„‟″`
)

// Invisible is true for a character that takes no room, such as a bidirectional mark or a variation selector.
func Invisible(r rune) bool {
	return r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Fold erases the differences between two texts that a reader passes over: case, white space, Unicode form,
// invisible characters, and the shapes of quotes and dashes. The page script's foldName must erase at least as much.
func Fold(text string) string {
	// Twice, since NFKC takes some quotes apart and makes others.
	text = norm.NFKC.String(strings.Map(plainSign, text))
	if utf8.RuneCountInString(text) == len(text) { // ASCII, for which the tables cost much and add nothing
		text = strings.Map(plainSign, strings.ToLower(text))
	} else {
		text = strings.Map(plainSign, norm.NFKC.String(cases.Fold().String(text)))
	}
	return strings.Join(strings.Fields(text), " ")
}

func plainSign(r rune) rune {
	switch {
	case Invisible(r):
		return -1
	case strings.ContainsRune(singleQuotes, r):
		return '\''
	case strings.ContainsRune(doubleQuotes, r):
		return '"'
	case r == '−' || unicode.Is(unicode.Pd, r):
		return '-'
	}
	return r
}
