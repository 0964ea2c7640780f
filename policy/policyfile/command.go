package policyfile

import (
	"path/filepath"
	"strings"

	"github.com/mattn/go-shellwords"
	"go.yaml.in/yaml/v3"

	"sallyport/policy/internal/syntax"
)

// ReadReviewer implements [policy.Extras]. The command is a list, or one string split as a shell would.
func (Extras) ReadReviewer(r *syntax.Reader, f syntax.Field) []string {
	if !f.Present() {
		return nil
	}
	var words []string
	if f.Node().Kind == yaml.ScalarNode {
		words = shellWords(r, f)
	} else {
		for item := range r.List(f) {
			words = append(words, r.Text(item))
		}
	}
	if len(words) == 0 || words[0] == "" {
		r.Reject(f, "this names no program; write one such as [./review.sh, --strict], or remove the key")
		return nil
	}
	if strings.HasPrefix(words[0], "~") || strings.HasPrefix(words[0], "$") {
		r.Reject(f, "~ and $ are not expanded in %s; write the path in full, or relative to this file", syntax.Shown(words[0]))
	}
	for i, word := range words {
		isPath := i == 0 && strings.Contains(word, "/") || strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../")
		if !isPath || filepath.IsAbs(word) {
			continue
		}
		// Join drops "./", and a bare name would be looked for in PATH.
		if words[i] = filepath.Join(r.Folder(), word); !strings.Contains(words[i], "/") {
			words[i] = "./" + words[i]
		}
	}
	return words
}

func shellWords(r *syntax.Reader, f syntax.Field) []string {
	if f.Node().Tag == "!!bool" {
		r.Reject(f, "expected a command; write one such as ./review.sh, or remove the key")
	}
	var splitter shellwords.Parser
	words, err := splitter.Parse(r.Text(f))
	switch {
	case err != nil:
		r.Reject(f, "the command has an open quote or an unquoted bracket; write it as a list, such as [./review.sh, --strict]")
	case splitter.Position >= 0:
		r.Reject(f, `no shell runs the command, so | ; & < and > do not work; put it in a script, or write [sh, -c, "..."]`)
	}
	return words
}
