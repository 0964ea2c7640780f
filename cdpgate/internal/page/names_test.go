package page_test

import (
	"testing"
	"unicode"

	"sallyport/internal/text/plaintext"
)

// The script picks the presses that the policy gets to judge, so it must take for one name whatever the policy does.
func TestTheScriptFoldsAllThatThePolicyDoes(t *testing.T) {
	pairs := [][2]string{{"HESABI SİL", "hesabı sil"}, {`a "b" c`, "a « b » c"}, {"a'b'c", "a‹b›c"}, {"Go", "→ Go…"}}
	for r := range rune(0x1ffff) {
		text := "a" + string(r) + "b"
		if folded := plaintext.Fold(text); folded != text && !unicode.Is(unicode.Cs, r) {
			pairs = append(pairs, [2]string{text, folded})
		}
	}
	var apart [][2]string
	openTab(t).must(t, &apart, literal(pairs)+".filter(([a, b]) => coreName(a) !== coreName(b))")
	if len(apart) > 0 {
		t.Errorf("%d of %d pairs are told apart: %+q", len(apart), len(pairs), apart[:min(len(apart), 20)])
	}
}
