package payload

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
)

// charsetField is the hidden field in which a browser names the form's encoding.
const charsetField = "_charset_"

// legacyCharsets are tried for a form that does not name its encoding.
var legacyCharsets = []string{
	"windows-1252", "windows-1251", "windows-1250", "iso-8859-2", "iso-8859-15", "windows-1254", "windows-1256",
	"shift_jis", "euc-jp", "euc-kr", "gbk", "big5",
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func isUTF8Label(label string) bool {
	return label == "" || strings.EqualFold(label, "utf-8") || strings.EqualFold(label, "utf8")
}

// charsetNamed returns nil for an unknown encoding, and for one in which ASCII bytes may mean something else.
func charsetNamed(label string) encoding.Encoding {
	e, err := htmlindex.Get(label)
	if err != nil {
		return nil
	}
	if name, _ := htmlindex.Name(e); slices.Contains([]string{"utf-16le", "utf-16be", "iso-2022-jp", "replacement"}, name) {
		return nil
	}
	return e
}

// textDecoder settles the request's charset, and returns what turns its bytes into UTF-8.
func (p *Payload) textDecoder() func(string) string {
	for _, e := range slices.Concat(p.query, p.body) {
		if e.Name == charsetField && e.Value != "" && p.format != jsonText {
			p.Partial = p.Partial || p.charset != "" && charsetNamed(p.charset) != charsetNamed(e.Value)
			p.charset = e.Value
		}
	}
	var declared encoding.Encoding
	if !isUTF8Label(p.charset) {
		declared = charsetNamed(p.charset)
		p.Partial = p.Partial || declared == nil
	}
	return func(raw string) string {
		from := declared
		if isASCII(raw) || from == nil && utf8.ValidString(raw) {
			return raw
		}
		if from == nil {
			from = charmap.Windows1252
		}
		text, err := from.NewDecoder().String(raw)
		if err != nil {
			return strings.ToValidUTF8(raw, "\ufffd")
		}
		return text
	}
}

// encoders lists the ways in which a browser may have turned a form's text into this request's bytes.
func (p Payload) encoders() []func(string) string {
	labels := []string{p.charset}
	if p.charset == "" && p.format != jsonText {
		labels = append(labels, legacyCharsets...)
	}
	var all []func(string) string
	for _, label := range labels {
		all = append(all, func(text string) string {
			if isUTF8Label(label) || isASCII(text) {
				return text
			}
			if e := charsetNamed(label); e != nil {
				if raw, err := encoding.HTMLEscapeUnsupported(e.NewEncoder()).String(text); err == nil {
					return raw
				}
			}
			return text
		})
	}
	return all
}
