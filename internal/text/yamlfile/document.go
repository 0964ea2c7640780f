// Package yamlfile reads a hand-written YAML or JSON file, however an editor
// saved it, and explains a mistake by its line.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Mistake is a problem on a line, with its fix. It never quotes the line,
// which may hold a password or a card number.
type Mistake struct {
	Line int
	Text string
}

func mistakeAt(line int, format string, args ...any) *Mistake {
	return &Mistake{line, fmt.Sprintf(format, args...)}
}

// Fixes holds the advice that depends on the kind of file.
type Fixes struct {
	Syntax         string // for a syntax error with no better explanation
	BareSign       string // for an unquoted * or & that starts no name
	SecondDocument string
}

var (
	syntaxError  = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAlias = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	// The reader counts these errors' lines from zero.
	grammarError = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)
)

// commonSlips explain a syntax error better than the YAML reader does.
var commonSlips = []struct {
	pattern *regexp.Regexp
	fix     string
}{
	{regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile("(?m)^ *```"), "remove the Markdown fence (```)"},
	{regexp.MustCompile(`(?m)^[ \t]*/[/*]`), "start a comment with #"},
	{regexp.MustCompile(`:[\x{a0}\x{202f}\x{3000}]`), "the colon is followed by a special space; use an ordinary one"},
	{regexp.MustCompile(`(?m)^[^#\n]*[\[{][^#\n\]}"']* #.*[\]}]`), "a # starts a comment, even inside brackets; put a value that holds one in quotes"},
	{regexp.MustCompile(`(?m)^[^#\n"']*\{[^#\n"']*/[\[{]`), "inside {braces}, put a value that holds a bracket in quotes"},
}

// Parse returns the root of the file's one document, or nil if it has none.
// The caller bounds the file's size, and decides about aliases and tags.
func Parse(data []byte, fixes Fixes) (*yaml.Node, *Mistake) {
	text, mistake := decodeText(data)
	if mistake != nil {
		return nil, mistake
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, swallowedItem(root, strings.Split(text, "\n"))
		case err != nil:
			return nil, explainSyntax(err, text, fixes)
		case isBlank(&document): // a stray "---"
		case root != nil:
			return nil, mistakeAt(document.Line, "a second YAML document starts here; %s", fixes.SecondDocument)
		default:
			root = document.Content[0]
		}
	}
}

// swallowedItem finds an item of a list that YAML has joined to the text above it.
// Any other bare text of several lines gets the folded style, so that the caller can tell.
func swallowedItem(n *yaml.Node, lines []string) *Mistake {
	if n == nil {
		return nil
	}
	if n.Kind == yaml.ScalarNode && n.Style == 0 && n.Line < len(lines) && strings.Contains(n.Value, " -") {
		next, _, _ := strings.Cut(strings.TrimSpace(lines[n.Line]), " #")
		if strings.HasPrefix(next, "-") && strings.Contains(n.Value, " "+strings.TrimSpace(next)) && !strings.Contains(lines[n.Line-1], n.Value) {
			return mistakeAt(n.Line+1, `YAML joins this line to the one above; start each item of a list with "- ", at the same indentation`)
		}
	}
	if n.Kind == yaml.ScalarNode && n.Style == 0 && n.Line < len(lines) && strings.Contains(n.Value, " ") && !strings.Contains(lines[n.Line-1], n.Value) {
		n.Style = yaml.FoldedStyle
	}
	for _, child := range n.Content {
		if mistake := swallowedItem(child, lines); mistake != nil {
			return mistake
		}
	}
	return nil
}

func isBlank(document *yaml.Node) bool {
	return len(document.Content) == 0 || document.Content[0].Kind == yaml.ScalarNode && document.Content[0].Tag == "!!null"
}

func explainSyntax(err error, text string, fixes Fixes) *Mistake {
	line, problem := 1, "unreadable"
	if parts := syntaxError.FindStringSubmatch(err.Error()); parts != nil {
		problem = parts[2]
		if n, err := strconv.Atoi(parts[1]); err == nil {
			line = n
			if grammarError.MatchString(problem) {
				line++
			}
		}
	}
	if alias := unknownAlias.FindStringSubmatch(problem); alias != nil {
		before, _, _ := strings.Cut(text, "*"+alias[1])
		return mistakeAt(1+strings.Count(before, "\n"), "put a value that starts with * in quotes; this one reads as an alias without an anchor")
	}
	if strings.Contains(problem, "alphabetic or numeric") {
		return mistakeAt(line, "not valid YAML or JSON (%s); %s", problem, fixes.BareSign)
	}
	earliest := mistakeAt(line, "not valid YAML or JSON (%s); %s", problem, fixes.Syntax)
	for _, slip := range commonSlips {
		if at := slip.pattern.FindStringIndex(text); at != nil {
			if slipLine := 1 + strings.Count(text[:at[0]], "\n"); slipLine <= earliest.Line {
				earliest = mistakeAt(slipLine, "not valid YAML or JSON; %s", slip.fix)
			}
		}
	}
	return earliest
}
