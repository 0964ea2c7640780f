package report

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"sallyport/internal/state/smallfile"
	"sallyport/internal/text/plaintext"
	"sallyport/internal/text/yamlfile"
	"sallyport/internal/text/yamlhelp"
)

const (
	maxExpectFile = 1 << 20 //limit:expect-file
	maxExpected   = 2000    // labels //limit:expect-labels
	example       = "write one `Label: value` a line"
)

var yamlFixes = yamlhelp.Fixes{
	Syntax:         example + ", and put in quotes a text that holds a colon or starts with a sign",
	BareSign:       "put a value that starts with * or & in quotes",
	SecondDocument: "remove the ---",
}

// lineError is a mistake on a line of an --expect file. It never quotes a value, which may be a card number.
type lineError struct {
	line int
	text string
}

func errorAt(line int, format string, args ...any) *lineError {
	return &lineError{line, fmt.Sprintf(format, args...)}
}

// LoadExpect reads an --expect file, in YAML or JSON. Its errors read "file:line: problem; fix".
func LoadExpect(path string) ([]Expectation, error) {
	data, err := smallfile.Read(path, maxExpectFile+1)
	if err != nil {
		return nil, fmt.Errorf("--expect: %w", err)
	}
	expect, s := parseExpect(data)
	if s != nil {
		return nil, fmt.Errorf("%s:%d: %s", path, s.line, plaintext.Line(s.text, maxText))
	}
	return expect, nil
}

func parseExpect(data []byte) ([]Expectation, *lineError) {
	if len(data) > maxExpectFile {
		return nil, errorAt(1, "the file is larger than %d MiB; check fewer fields", maxExpectFile>>20)
	}
	root, mistake := yamlfile.Parse(data, yamlFixes.Explain)
	if mistake == nil && root != nil {
		mistake = yamlfile.Merge(root)
	}
	switch {
	case mistake != nil:
		return nil, &lineError{mistake.Line, mistake.Text}
	case root == nil || root.Tag == "!!null" || root.Kind == yaml.MappingNode && len(root.Content) == 0:
		return nil, errorAt(1, "nothing is expected; %s", example)
	case root.Kind != yaml.MappingNode:
		return nil, errorAt(root.Line, "expected labels with values; %s, with a space after the colon", example)
	case len(root.Content) > 2*maxExpected:
		return nil, errorAt(root.Content[2*maxExpected].Line, "more than %d labels; check fewer fields", maxExpected)
	}
	var expect []Expectation
	lines := map[string]int{}
	for i := 0; i < len(root.Content); i += 2 {
		label, value := root.Content[i], root.Content[i+1]
		key := labelKey(label.Value)
		if label.Kind != yaml.ScalarNode || key == "" {
			return nil, errorAt(label.Line, "a label must be plain text; %s", example)
		}
		if first, repeated := lines[key]; repeated {
			return nil, errorAt(label.Line, "the label %q is repeated (first on line %d); keep one", plaintext.Line(label.Value, maxLabel), first)
		}
		lines[key] = label.Line
		if label.LineComment != "" && value.Value == "" {
			return nil, errorAt(label.Line, `a comment stands in place of the value; put a value that starts with # in quotes, or write "" for none`)
		}
		if root.Style&yaml.FlowStyle != 0 && value.Tag == "!!null" && value.Value == "" {
			return nil, errorAt(label.Line, "a label has no value; put a space after each colon, and quote a value that holds a comma")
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
func readValues(n *yaml.Node) (values []string, _ *lineError) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	for _, item := range items {
		switch {
		case item.Kind == yaml.AliasNode, item.Anchor != "", item.Style&yaml.TaggedStyle != 0 && item.Tag != "!!str":
			return nil, errorAt(item.Line, "put a value that starts with *, & or ! in quotes")
		case item.Kind != yaml.ScalarNode:
			return nil, errorAt(item.Line, "a value must be text, or a list of texts; %s, without indentation", example)
		case item.Tag == "!!null":
			values = append(values, "")
		default:
			values = append(values, item.Value)
		}
	}
	return values, nil
}
