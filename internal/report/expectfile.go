package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"sallyport/internal/plaintext"
)

const (
	maxExpectFile = 1 << 20
	maxExpected   = 2000 // labels
	example       = "write one `Label: value` a line"
)

var (
	lineEnds    = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
	syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	// The YAML reader counts these errors' lines from zero.
	grammarError = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)
	// The escapes of JSON that the YAML reader lacks: "\/" and surrogate pairs.
	jsonEscape = regexp.MustCompile(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\.`)
)

// commonSlips explain a syntax error better than the YAML reader does.
var commonSlips = []struct {
	pattern *regexp.Regexp
	fix     string
}{
	{regexp.MustCompile("(?m)^ *```"), "remove the Markdown fence (```)"},
	{regexp.MustCompile(`(?m)^[ \t]*/[/*]`), "start a comment with #"},
	{regexp.MustCompile(`:[\x{a0}\x{202f}\x{3000}]`), "the colon is followed by a special space; use an ordinary one"},
	{regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, not tabs"},
}

// slip is a mistake on a line of an --expect file. It never quotes a value, which may be a card number.
type slip struct {
	line int
	text string
}

func slipAt(line int, format string, args ...any) *slip {
	return &slip{line, fmt.Sprintf(format, args...)}
}

// LoadExpect reads an --expect file, in YAML or JSON. Its errors read "file:line: problem; fix".
func LoadExpect(path string) ([]Expectation, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--expect: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxExpectFile+1))
	if err != nil {
		return nil, fmt.Errorf("--expect: %w", err)
	}
	expect, s := parseExpect(data)
	if s != nil {
		return nil, fmt.Errorf("%s:%d: %s", path, s.line, plaintext.Line(s.text, maxText))
	}
	return expect, nil
}

func parseExpect(data []byte) ([]Expectation, *slip) {
	if len(data) > maxExpectFile {
		return nil, slipAt(1, "the file is larger than %d MiB; check fewer fields", maxExpectFile>>20)
	}
	text, s := decodeText(data)
	if s != nil {
		return nil, s
	}
	root, s := document(text)
	switch {
	case s != nil:
		return nil, s
	case root == nil || root.Kind == yaml.MappingNode && len(root.Content) == 0:
		return nil, slipAt(1, "nothing is expected; %s", example)
	case root.Kind != yaml.MappingNode:
		return nil, slipAt(root.Line, "expected labels with values; %s, with a space after the colon", example)
	case len(root.Content) > 2*maxExpected:
		return nil, slipAt(root.Content[2*maxExpected].Line, "more than %d labels; check fewer fields", maxExpected)
	}
	var expect []Expectation
	lines := map[string]int{}
	for i := 0; i < len(root.Content); i += 2 {
		label, value := root.Content[i], root.Content[i+1]
		key := labelKey(label.Value)
		if label.Kind != yaml.ScalarNode || key == "" {
			return nil, slipAt(label.Line, "a label must be plain text; %s", example)
		}
		if first, repeated := lines[key]; repeated {
			return nil, slipAt(label.Line, "the label %q is repeated (first on line %d); keep one", plaintext.Line(label.Value, maxLabel), first)
		}
		lines[key] = label.Line
		if label.LineComment != "" && value.Value == "" {
			return nil, slipAt(label.Line, `a comment stands in place of the value; put a value that starts with # in quotes, or write "" for none`)
		}
		if root.Style&yaml.FlowStyle != 0 && value.Tag == "!!null" && value.Value == "" {
			return nil, slipAt(label.Line, "a label has no value; put a space after each colon, and quote a value that holds a comma")
		}
		values, s := readValues(value)
		if s != nil {
			return nil, s
		}
		expect = append(expect, Expectation{Label: label.Value, Values: values})
	}
	return expect, nil
}

// readValues takes each value as it is written, so that 007 and 1.10 are not turned into numbers.
func readValues(n *yaml.Node) (values []string, _ *slip) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	for _, item := range items {
		switch {
		case item.Kind == yaml.AliasNode, item.Anchor != "", item.Style&yaml.TaggedStyle != 0 && item.Tag != "!!str":
			return nil, slipAt(item.Line, "put a value that starts with *, & or ! in quotes")
		case item.Kind != yaml.ScalarNode:
			return nil, slipAt(item.Line, "a value must be text, or a list of texts; %s, without indentation", example)
		case item.Tag == "!!null":
			values = append(values, "")
		default:
			values = append(values, item.Value)
		}
	}
	return values, nil
}

// document returns the root of the file's one YAML document, or nil if it has none.
func document(text string) (root *yaml.Node, _ *slip) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var d yaml.Node
		switch err := decoder.Decode(&d); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxSlip(err, text)
		case len(d.Content) == 0 || d.Content[0].Tag == "!!null": // a stray "---"
		case root != nil:
			return nil, slipAt(d.Line, "a second YAML document starts here; remove the ---")
		default:
			root = d.Content[0]
		}
	}
}

func syntaxSlip(err error, text string) *slip {
	for _, common := range commonSlips {
		if at := common.pattern.FindStringIndex(text); at != nil {
			return slipAt(1+strings.Count(text[:at[0]], "\n"), "not valid YAML or JSON; %s", common.fix)
		}
	}
	line, problem := 1, "unreadable"
	if parts := syntaxError.FindStringSubmatch(err.Error()); parts != nil {
		problem = parts[2]
		if n, err := strconv.Atoi(parts[1]); err == nil {
			if line = n; grammarError.MatchString(problem) {
				line++
			}
		}
	}
	if strings.HasPrefix(problem, "unknown anchor") {
		before, _, _ := strings.Cut(text, " *")
		return slipAt(1+strings.Count(before, "\n"), "put a value that starts with * in quotes")
	}
	return slipAt(line, "not valid YAML or JSON (%s); %s, and put in quotes a text that holds a colon or starts with a sign", problem, example)
}

// decodeText turns a file as some editor saved it into UTF-8 with LF line ends.
func decodeText(data []byte) (string, *slip) {
	data, err := encodingOf(data).NewDecoder().Bytes(data)
	if err != nil {
		return "", slipAt(1, "the file's encoding cannot be read; save it as UTF-8")
	}
	text := strings.TrimRight(strings.TrimLeft(lineEnds.Replace(string(data)), "\ufeff"), "\x1a")
	for i, line := range strings.Split(text, "\n") {
		if strings.ContainsFunc(line, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && r != '\t' }) {
			return "", slipAt(i+1, "this line is not valid UTF-8 text; save the file as UTF-8")
		}
	}
	if !json.Valid([]byte(text)) {
		return text, nil
	}
	return jsonEscape.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), func(code string) string {
		var decoded string
		if (code == `\/` || len(code) > 2) && json.Unmarshal([]byte(`"`+code+`"`), &decoded) == nil {
			return decoded
		}
		return code
	}), nil
}

// encodingOf tells UTF-16 without a byte order mark by its first colon: a label may start in any script.
func encodingOf(data []byte) encoding.Encoding {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	colon := bytes.Index(data, []byte(":\x00"))
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM)
	case starts("\xff\xfe"), starts("\xfe\xff"), colon%2 == 0:
		return textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM)
	case colon%2 == 1:
		return textunicode.UTF16(textunicode.BigEndian, textunicode.UseBOM)
	default:
		return textunicode.UTF8
	}
}
