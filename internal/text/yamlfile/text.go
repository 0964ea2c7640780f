package yamlfile

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var (
	lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
	// The escapes of JSON that the YAML reader lacks: "\/" and surrogate pairs.
	jsonEscape = regexp.MustCompile(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\.`)
)

// decodeText turns a file as some editor saved it into UTF-8 with LF line ends.
func decodeText(data []byte) (string, *Mistake) {
	data, err := encodingOf(data).NewDecoder().Bytes(data)
	if err != nil {
		return "", mistakeAt(1, "the file's encoding cannot be read; save it as UTF-8")
	}
	text := strings.TrimRight(strings.TrimLeft(lineEnds.Replace(string(data)), "\ufeff"), "\x1a")
	for i, line := range strings.Split(text, "\n") {
		content := strings.TrimLeft(line, " \t")
		first, _ := utf8.DecodeRuneInString(content)
		switch {
		case !utf8.ValidString(line) || strings.ContainsRune(line, utf8.RuneError):
			return "", mistakeAt(i+1, "this line is not valid UTF-8; save the file as UTF-8")
		case strings.ContainsFunc(line, isStrayControl):
			return "", mistakeAt(i+1, "this line holds an invisible control character; remove it, and save the file as UTF-8")
		case unicode.IsSpace(first):
			return "", mistakeAt(i+1, "this line is indented with a special space (%U); use ordinary spaces", first)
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

// encodingOf tells UTF-16 without a byte order mark by its first colon: a key may start in any script.
func encodingOf(data []byte) encoding.Encoding {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	colon := bytes.Index(data, []byte(":\x00"))
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM)
	case starts("\xff\xfe"), starts("\xfe\xff"):
		return textunicode.UTF16(textunicode.LittleEndian, textunicode.ExpectBOM)
	case bytes.Count(data, []byte{0}) < 2: // one zero byte is a stray, to be named by its line
		return encoding.Nop
	case colon%2 == 0:
		return textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM)
	case colon%2 == 1:
		return textunicode.UTF16(textunicode.BigEndian, textunicode.UseBOM)
	default:
		return encoding.Nop
	}
}
