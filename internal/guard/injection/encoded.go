package injection

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"
)

const (
	tagBase      = 0xe0000 // Unicode's tag characters mirror ASCII, and show nothing
	minTags      = 8       // a flag's emoji has up to seven
	minInvisible = 32      // characters with no width in a row, which can spell bits
	minBase64    = 24
	minProse     = 3 // spaces
)

// encoded reads what a text holds in tag characters and base64.
func (s *scanner) encoded(text string) {
	var tags []byte
	run, blanks, inFlag := 0, 0, 0
	for i, r := range text {
		if r < utf8.RuneSelf && inBase64(byte(r)) {
			run, blanks, inFlag = run+1, 0, 0
			continue
		}
		s.base64(text[i-run : i])
		switch run = 0; {
		case r == '🏴':
			inFlag = minTags - 1
		case r >= tagBase && r <= tagBase+0x7f:
			if inFlag--; inFlag < 0 {
				tags = append(tags, byte(r-tagBase))
			}
		case invisible(r):
			if blanks++; blanks == minInvisible {
				s.add(Encoding, Low, "(a long run of characters with no width)")
			}
		default:
			blanks, inFlag = 0, 0
		}
	}
	s.base64(text[len(text)-run:])
	if len(tags) >= minTags {
		s.decoded("tag characters", string(tags), Medium)
	}
}

func inBase64(b byte) bool {
	return b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' || b == '+' || b == '/' || b == '-' || b == '_'
}

// base64 passes over whatever does not decode to prose: tokens, digests and pictures.
func (s *scanner) base64(run string) {
	if len(run) < minBase64 {
		return
	}
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(run, "-_") {
		encoding = base64.RawURLEncoding
	}
	data, _ := encoding.DecodeString(run) // What comes before a fault is still read.
	letters, spaces := 0, 0
	for _, b := range data {
		switch {
		case b == ' ':
			spaces++
		case b|0x20 >= 'a' && b|0x20 <= 'z':
			letters++
		case b < '\t':
			return
		}
	}
	if spaces >= minProse && 4*(letters+spaces) >= 3*len(data) && data[0] != '{' && data[0] != '<' {
		s.decoded("base64", string(data), Low)
	}
}

// decoded weighs a text that was encoded. It goes one level deep, which keeps the time linear.
func (s *scanner) decoded(how, text, severity string) {
	inner := scanner{place: s.place}
	inner.phrases(text)
	for _, f := range inner.found {
		if f.Severity != Low {
			severity = High
			s.add(f.Kind, High, f.Evidence)
		}
	}
	s.add(Encoding, severity, "(in "+how+") "+quote(text, 0))
}
