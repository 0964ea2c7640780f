// Package yamlfile reads a hand-written YAML or JSON file, however an editor
// saved it, and explains a mistake by its line.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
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

// Explainer words the YAML reader's error about a text, or a [SecondDocument].
type Explainer func(err error, text string) Mistake

// SecondDocument is the error for a file that has more than one.
type SecondDocument struct{ Line int }

func (SecondDocument) Error() string { return "a second YAML document starts here" }

// Parse returns the root of the file's one document, or nil if it has none.
// The caller bounds the file's size, and decides about aliases and tags.
func Parse(data []byte, explain Explainer) (*yaml.Node, *Mistake) {
	text, mistake := decodeText(data)
	if mistake != nil {
		return nil, mistake
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, joinedItem(root, strings.Split(text, "\n"), map[int]int{})
		case err != nil:
			return nil, new(explain(err, text))
		case isBlank(&document): // a stray "---"
		case root != nil:
			return nil, new(explain(SecondDocument{document.Line}, text))
		default:
			root = document.Content[0]
		}
	}
}

// joinedItem finds an item of a list that YAML has joined to the text above it.
// Any other bare text of several lines gets the folded style, so that the caller can tell.
// passed says how far each line has been searched, so that a long one is not read again for each of its values.
func joinedItem(n *yaml.Node, lines []string, passed map[int]int) *Mistake {
	if n == nil {
		return nil
	}
	if n.Kind == yaml.ScalarNode && n.Style == 0 && n.Line < len(lines) && strings.Contains(n.Value, " ") {
		if at := strings.Index(lines[n.Line-1][passed[n.Line]:], n.Value); at >= 0 {
			passed[n.Line] += at + len(n.Value)
		} else if !strings.Contains(lines[n.Line-1], n.Value) {
			next, _, _ := strings.Cut(strings.TrimSpace(lines[n.Line]), " #")
			if strings.HasPrefix(next, "-") && strings.Contains(n.Value, " "+strings.TrimSpace(next)) {
				return mistakeAt(n.Line+1, `YAML joins this line to the one above; start each item of a list with "- ", at the same indentation`)
			}
			n.Style = yaml.FoldedStyle
		}
	}
	for _, child := range n.Content {
		if mistake := joinedItem(child, lines, passed); mistake != nil {
			return mistake
		}
	}
	return nil
}

func isBlank(document *yaml.Node) bool {
	return len(document.Content) == 0 || document.Content[0].Kind == yaml.ScalarNode && document.Content[0].Tag == "!!null"
}
