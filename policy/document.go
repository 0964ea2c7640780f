package policy

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxExpandedSize bounds a document with its aliases written out.
const maxExpandedSize = 2 * MaxFileSize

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
}

// document returns the root of the file's one YAML document.
func (r *reader) document(text string) *yaml.Node {
	var root *yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for r.err == nil {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			r.failAt(1, "the policy is empty; `sallyport init` writes a starter")
		case errors.Is(err, io.EOF):
			r.measure(root, map[*yaml.Node]int{})
			return root
		case err != nil:
			r.failSyntax(err, text)
		case len(document.Content) == 0 || isNull(document.Content[0]): // a stray "---"
		case root != nil:
			r.failAt(document.Line, "a second YAML document starts here; keep one policy in each file")
		default:
			root = document.Content[0]
		}
	}
	return nil
}

// failSyntax never quotes the line, which may hold the proxy's password.
func (r *reader) failSyntax(err error, text string) {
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
	fix := "check the indentation (spaces, not tabs), brackets and quotes from this line on"
	for _, slip := range commonSlips {
		if at := slip.pattern.FindStringIndex(text); at != nil {
			if slipLine := 1 + strings.Count(text[:at[0]], "\n"); slipLine <= line {
				line, fix = slipLine, slip.fix
			}
		}
	}
	if alias := unknownAlias.FindStringSubmatch(problem); alias != nil {
		before, _, _ := strings.Cut(text, "*"+alias[1])
		line, problem = 1+strings.Count(before, "\n"), "an alias without an anchor"
		fix = "put a value that starts with * in quotes"
	} else if strings.Contains(problem, "alphabetic or numeric") {
		fix = `put a value that starts with * or & in quotes, as in "*.example.com" (a wildcard also needs hosts.allow_wildcards)`
	}
	r.failAt(line, "not valid YAML (%s); %s", problem, fix)
}

// measure returns a node's size with aliases written out, and refuses what
// would grow without bound or be read in some special way.
func (r *reader) measure(n *yaml.Node, anchored map[*yaml.Node]int) int {
	size := 1 + len(n.Value)
	if n.Kind == yaml.AliasNode {
		var finished bool
		if size, finished = anchored[n.Alias]; !finished {
			r.fail(n, "this alias refers to itself; write the value out")
		}
	}
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" {
		r.fail(n, "a YAML tag (!) has no meaning in a policy; remove it, or put the value in quotes")
	}
	for _, child := range n.Content {
		if size += r.measure(child, anchored); size > maxExpandedSize {
			r.fail(child, "aliases expand to more than %d MB; write the values out", maxExpandedSize>>20)
			return 0
		}
	}
	if n.Anchor != "" {
		anchored[n] = size
	}
	return size
}
