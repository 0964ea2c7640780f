// Package yamlhelp explains why a hand-written file is not valid YAML, and says what to do.
package yamlhelp

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"sallyport/internal/text/yamlfile"
)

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

// commonMistakes explain a syntax error better than the YAML reader does.
var commonMistakes = []struct {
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

// Explain is a [yamlfile.Explainer].
func (fixes Fixes) Explain(err error, text string) yamlfile.Mistake {
	if second, ok := errors.AsType[yamlfile.SecondDocument](err); ok {
		return mistakeAt(second.Line, "%v; %s", second, fixes.SecondDocument)
	}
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
	for _, slip := range commonMistakes {
		if at := slip.pattern.FindStringIndex(text); at != nil {
			if slipLine := 1 + strings.Count(text[:at[0]], "\n"); slipLine <= earliest.Line {
				earliest = mistakeAt(slipLine, "not valid YAML or JSON; %s", slip.fix)
			}
		}
	}
	return earliest
}

func mistakeAt(line int, format string, args ...any) yamlfile.Mistake {
	return yamlfile.Mistake{Line: line, Text: fmt.Sprintf(format, args...)}
}
