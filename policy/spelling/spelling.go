// Package spelling checks how the texts in a policy's rules are written, and writes rules that pass those checks.
// It can refuse a policy and suggest a line, and decides nothing.
package spelling

import (
	"sallyport/policy"
	"sallyport/policy/internal/syntax"
)

// Check rejects a text that would load and never match.
func Check(r *syntax.Reader, f syntax.Field, kind policy.TextKind) {
	switch kind {
	case policy.PageText:
		checkText(r, f, r.Text, textMistakes)
	case policy.PageTexts:
		checkCommas(r, f)
	case policy.Role:
		checkRole(r, f)
	case policy.Selector:
		checkSelector(r, f)
	case policy.AnyPath:
		checkPath(r, f)
	case policy.HeldPath:
		checkPlaceholders(r, f)
	case policy.GraphQLName:
		checkText(r, f, r.Text, graphQLMistakes)
	case policy.FieldName:
		checkText(r, f, r.ExactText, keyMistakes)
	case policy.FieldValue:
		checkText(r, f, r.ExactText, valueMistakes)
	}
}
