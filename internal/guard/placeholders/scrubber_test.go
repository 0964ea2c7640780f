package placeholders

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"html"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"
)

var credential = Credential{Name: "app", Host: "app.test", User: "ann", Password: `p4 ss"&<é/+'😀\end`}

func scrubSlowly(s *Scrubber, text string) string {
	clean, _ := io.ReadAll(s.Reader(iotest.OneByteReader(strings.NewReader(text))))
	return string(clean)
}

func TestEveryEscapingBecomesThePlaceholder(t *testing.T) {
	s, password := PasswordScrubber(credential), credential.Password
	for _, echo := range []string{
		password, url.QueryEscape(password), url.PathEscape(password), url.QueryEscape(url.QueryEscape(password)),
		strings.ToLower(url.QueryEscape(password)), inJSON(password), inJSON(inJSON(password)), html.EscapeString(password),
		html.EscapeString(inPlainJSON(password)), inJSON(html.EscapeString(password)), url.QueryEscape(inJSON(password)),
		`p4 ss\"&<\u00e9\/+'\ud83d\ude00\\end`, `p4\x20ss\x22\x26\x3C\xE9/+\'\u{1F600}\\end`,
		`p4 ss&quot;&amp;&lt;&eacute;&#x2F;&plus;&#039;&#128512;&bsol;end`,
	} {
		want := "pp p4 (sallyport-app-password) p4 s"
		if text := "pp p4 (" + echo + ") p4 s"; s.Text(text) != want || scrubSlowly(s, text) != want {
			t.Errorf("%s became %s, and in a stream %s", text, s.Text(text), scrubSlowly(s, text))
		}
	}
	for name, encode := range map[string]func(string) string{
		"UTF-16LE": func(text string) string { return wide(text, binary.LittleEndian) },
		"UTF-16BE": func(text string) string { return wide(text, binary.BigEndian) },
		"hex":      func(text string) string { return hex.EncodeToString([]byte(text)) },
	} {
		if got := scrubSlowly(s, encode("a "+password+" b")); got != encode("a sallyport-app-password b") {
			t.Errorf("%s became %q", name, got)
		}
	}
}

func TestBase64StillDecodesAtEachAlignment(t *testing.T) {
	s := PasswordScrubber(credential)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, before := range []string{"ann", "ann:", "anna:"} {
			got, err := encoding.DecodeString(scrubSlowly(s, encoding.EncodeToString([]byte(before+credential.Password+" after"))))
			if text := string(got); err != nil || !strings.HasPrefix(text, before) || !strings.Contains(text, "allyport-app-passwor") || !strings.HasSuffix(text, " after") {
				t.Errorf("after %q: %q, %v", before, got, err)
			}
		}
	}
}

func TestChunkBordersChangeNothing(t *testing.T) {
	s := NewScrubber("abab%", `b\"a`)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "abab", "%", "25", `\`, `"`, "%61", "\x00", "x"})).Draw(t, "text"), "")
		if whole := s.Text(text); scrubSlowly(s, text) != whole || strings.Contains(whole, "abab%") {
			t.Fatalf("%q, and in a stream %q", whole, scrubSlowly(s, text))
		}
	})
}

func TestACredentialPrintsNoValue(t *testing.T) {
	if text := fmt.Sprintf("%v %+v %#v", credential, &credential, []Credential{credential}); strings.Contains(text, "p4") {
		t.Error(text)
	}
}

func BenchmarkScrub(b *testing.B) {
	s, page := PasswordScrubber(credential), bytes.Repeat([]byte(`<p class="price">Please pay the 12 open items &amp; <a href="/x?p=1">go on</a></p>`), 1<<13)
	b.SetBytes(int64(len(page)))
	for b.Loop() {
		s.Bytes(page)
	}
}
