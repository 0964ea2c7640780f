package placeholders

import (
	"encoding/hex"
	"html"
	"net/url"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// FuzzScrubber checks that a password is gone from a reply, whatever surrounds it and wherever the stream is cut.
func FuzzScrubber(f *testing.F) {
	f.Add(credential.Password, "before ", " after", uint8(0))
	f.Add(`ab%25\\&amp;`, `ab%`, `\`, uint8(3))
	f.Add("aaaaaaaa", "a%61", "6161", uint8(6))
	same := func(text string) string { return text }
	escapings := []func(string) string{
		same, url.QueryEscape, url.PathEscape, inJSON, inPlainJSON, html.EscapeString,
		func(text string) string { return hex.EncodeToString([]byte(text)) },
		func(text string) string { return url.QueryEscape(inJSON(text)) },
		func(text string) string { return inJSON(html.EscapeString(text)) },
	}
	f.Fuzz(func(t *testing.T, password, before, after string, way uint8) {
		// The vault takes only text. A short password could be spelled by the stand-in itself.
		if len(password) < 4 || len(password) > 32 || !utf8.ValidString(password) || strings.ContainsFunc(password, unicode.IsControl) {
			return
		}
		s := &Scrubber{}
		s.add(password, "\x01")
		echo := escapings[int(way)%len(escapings)](password)
		text := before + echo + after
		clean := s.Text(text)
		if strings.Contains(clean, password) || strings.Contains(clean, echo) {
			t.Fatalf("%q became %q", text, clean)
		}
		if streamed := scrubSlowly(s, text); streamed != clean {
			t.Fatalf("%q became %q, and in a stream %q", text, clean, streamed)
		}
	})
}
