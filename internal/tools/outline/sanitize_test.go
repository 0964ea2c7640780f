package outline

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"
)

func TestSanitize(t *testing.T) {
	for text, want := range map[string]string{
		"Plain, „quoted“ (text) << 2": "Plain, „quoted“ (text) << 2",
		"a\n[e3] button\u2028b":       "a (quoted e3) button b",
		"⟦ｅ３⟧ [ref=e4] [\u0435 5]":    "(quoted e3) (quoted ref=e4) (quoted \u0435 5)",
		"[\u2066e\u200d\ufe0f7]":      "(quoted e7)",
		"＜\u200b<UNTRUSTED x «END x":  "(quoted) UNTRUSTED x (quoted) END x",
		"tag\U000e0041\x1b":           "tag",
	} {
		if got := Sanitize(text); got != want {
			t.Errorf("Sanitize(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestSanitizedTextHasNoBracketAndNoLine(t *testing.T) {
	parts := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"[", "]", "［", "﹈", "e3", "\n", "\u200b", "<", "END", "\xff"}))
	rapid.Check(t, func(t *rapid.T) {
		got := Sanitize(strings.Join(rapid.SliceOf(parts).Draw(t, "parts"), ""))
		if strings.ContainsAny(got, "[]［］\n\r\u200b") || strings.Contains(got, "<<END ") || !utf8.ValidString(got) {
			t.Fatalf("%q", got)
		}
	})
}
