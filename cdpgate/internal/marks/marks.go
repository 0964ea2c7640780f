// Package marks tells commands apart by their method, or by a few bytes of their parameters.
package marks

import (
	"bytes"
	"slices"
	"strings"

	"sallyport/cdpgate"
)

// maxSearched is how many bytes of a command are searched.
const maxSearched = 16 << 10

// Marks that several features look for.
const (
	Puppeteer     = `pptr:` // in the source address of its scripts
	MouseReleased = `"mouseReleased"`
)

// Closing lists the methods that close pages.
const Closing = "Browser.close Page.close Target.closeTarget Target.disposeBrowserContext"

// Has is true if the start of a command's parameters holds any of the marks.
func Has(cmd *cdpgate.Command, marks ...string) bool {
	start := cmd.Params()[:min(len(cmd.Params()), maxSearched)]
	return slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(start, []byte(mark)) })
}

// Set makes a set of the words of a text.
func Set(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}
