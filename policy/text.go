package policy

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var (
	lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
	// The escapes of JSON that the YAML reader lacks: "\/" and surrogate pairs.
	jsonEscape = regexp.MustCompile(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\.`)
)

// decodeText turns a file as some editor saved it into UTF-8 with LF line ends.
func (r *reader) decodeText(data []byte) string {
	data, err := toUTF8(data)
	if err != nil {
		r.failAt(1, "the file's encoding cannot be read; save it as UTF-8")
		return ""
	}
	text := strings.TrimRight(strings.TrimLeft(lineEnds.Replace(string(data)), "\ufeff"), "\x1a")
	for i, line := range strings.Split(text, "\n") {
		content := strings.TrimLeft(line, " \t")
		first, _ := utf8.DecodeRuneInString(content)
		switch {
		case !utf8.ValidString(line) || strings.ContainsRune(line, utf8.RuneError):
			r.failAt(i+1, "this line is not valid UTF-8; save the file as UTF-8")
		case strings.ContainsFunc(line, isStrayControl):
			r.failAt(i+1, "this line holds an invisible control character; remove it, and save the file as UTF-8")
		case unicode.IsSpace(first):
			r.failAt(i+1, "this line is indented with a special space (%U); use ordinary spaces", first)
		}
	}
	if json.Valid([]byte(text)) {
		return jsonEscape.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), yamlEscape)
	}
	return text
}

// isStrayControl includes the characters that end a comment for YAML but not in an editor.
func isStrayControl(c rune) bool {
	return unicode.IsControl(c) && c != '\t' || c == '\u2028' || c == '\u2029'
}

func yamlEscape(code string) string {
	var decoded string
	if (code == `\/` || len(code) > 2) && json.Unmarshal([]byte(`"`+code+`"`), &decoded) == nil {
		return decoded
	}
	return code
}

// toUTF8 tells UTF-16 without a byte order mark by its zero byte, since a policy starts in ASCII.
func toUTF8(data []byte) ([]byte, error) {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	switch {
	case len(data) < 2:
		return data, nil
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM).NewDecoder().Bytes(data)
	case starts("\xfe\xff"), data[0] == 0:
		return textunicode.UTF16(textunicode.BigEndian, textunicode.UseBOM).NewDecoder().Bytes(data)
	case starts("\xff\xfe"), data[1] == 0:
		return textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM).NewDecoder().Bytes(data)
	default:
		return data, nil
	}
}
