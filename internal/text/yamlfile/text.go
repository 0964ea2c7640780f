package yamlfile

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
	// The escapes of JSON that the YAML reader lacks: "\/" and surrogate pairs.
	jsonEscape = regexp.MustCompile(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\.`)
)

// decodeText turns UTF-8, or UTF-16 with a byte order mark, into UTF-8 with LF line ends.
func decodeText(data []byte) (string, *Mistake) {
	data, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", mistakeAt(1, "the file's encoding cannot be read; save it as UTF-8")
	}
	text := strings.TrimRight(strings.TrimLeft(lineEnds.Replace(string(data)), "\ufeff"), "\x1a")
	number := 0
	for line := range strings.SplitSeq(text, "\n") {
		number++
		content := strings.TrimLeft(line, " \t")
		first, _ := utf8.DecodeRuneInString(content)
		switch {
		case strings.ContainsRune(line, 0):
			return "", mistakeAt(number, "this line holds an invisible control character: a zero byte, as UTF-32 has, "+
				"or UTF-16 without a byte order mark; save the file as UTF-8, without that character")
		case !utf8.ValidString(line) || strings.ContainsRune(line, utf8.RuneError):
			return "", mistakeAt(number, "this line is not valid UTF-8; save the file as UTF-8")
		case strings.ContainsFunc(line, isStrayControl):
			return "", mistakeAt(number, "this line holds an invisible control character; remove it, and save the file as UTF-8")
		case unicode.IsSpace(first):
			return "", mistakeAt(number, "this line is indented with a special space (%U); use ordinary spaces", first)
		}
	}
	if json.Valid([]byte(text)) {
		return jsonEscape.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), yamlEscape), nil
	}
	return text, nil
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
