package plaintext

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"
)

func TestLine(t *testing.T) {
	for _, c := range []struct {
		in   string
		max  int
		want string
	}{
		{"保存草稿", 4, "保存草稿"}, {"保存草稿", 3, "保存…"}, {"ab", 1, "…"}, {"ab", 0, ""},
		{"a\r\nb\tc", 9, "a  b c"},
		{"\x1b[2J\u009b\x7f\xff", 9, "�[2J���"},
		{"a\u202eb\u2066\u2028\u200b\U000e0041", 9, "a�b����"},
		{"می\u200cروم", 9, "می\u200cروم"},
	} {
		if got := Line(c.in, c.max); got != c.want {
			t.Errorf("Line(%q, %d) = %q, want %q", c.in, c.max, got, c.want)
		}
	}
}

func TestAnyTextComesOutSafe(t *testing.T) {
	steers := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
	rapid.Check(t, func(t *rapid.T) {
		in, max := rapid.String().Draw(t, "in")+"\u202e\U000e0041\u009b", rapid.IntRange(0, 40).Draw(t, "max")
		if got := Line(in, max); strings.ContainsFunc(got, steers) || utf8.RuneCountInString(got) > max {
			t.Fatalf("%q", got)
		}
		data, _ := json.Marshal(in)
		var back string
		if data = JSON(data); json.Unmarshal(data, &back) != nil || back != in || strings.ContainsFunc(string(data), steers) {
			t.Fatalf("%q", data)
		}
	})
}
