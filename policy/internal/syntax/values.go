package syntax

import (
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// MaxTextLength bounds a scalar, in bytes.
const MaxTextLength = 4096 //limit:policy-value

// Text reads a scalar that is not empty. An absent key gives "".
func (r *Reader) Text(f Field) string {
	if !f.Present() {
		return ""
	}
	text := strings.TrimSpace(f.node.Value)
	switch {
	case f.node.Kind != yaml.ScalarNode:
		r.Reject(f, "expected a single value; remove the brackets, or put the value in quotes")
	case isNull(f.node) && text != "":
		r.Reject(f, "YAML reads %s as no value; put it in quotes, or remove the entry", text)
	case text == "":
		r.Reject(f, "the value is empty; give one (in quotes if it starts with #), or remove the entry")
	case len(text) > MaxTextLength || strings.ContainsFunc(text, unicode.IsControl):
		r.Reject(f, "the value is not one line of at most %d bytes; shorten it", MaxTextLength)
	default:
		return text
	}
	return ""
}

// WholeNumber drops the ".0" that some JSON writers add.
func (r *Reader) WholeNumber(f Field) string { return strings.TrimSuffix(r.Text(f), ".0") }

// Choice reads one of a few words. An absent key gives the first.
func (r *Reader) Choice(f Field, choices ...string) string {
	if !f.Present() {
		return choices[0]
	}
	word := strings.ToLower(r.Text(f))
	if !slices.Contains(choices, word) {
		r.Reject(f, "unknown value %s; %s", Shown(word), Suggest(word, choices))
	}
	return word
}

// Boolean stores a value if its key is present, and reports whether it was.
func (r *Reader) Boolean(f Field, into *bool) bool {
	if !f.Present() {
		return false
	}
	word := strings.ToLower(r.Text(f))
	if word != "true" && word != "false" {
		r.Reject(f, "%s is not a boolean; write true or false", Shown(word))
	}
	*into = word == "true"
	return true
}

// Duration is as Boolean.
func (r *Reader) Duration(f Field, least time.Duration, into *time.Duration) bool {
	if !f.Present() {
		return false
	}
	text := r.Text(f)
	d, err := time.ParseDuration(text)
	if err != nil || d < least {
		r.Reject(f, "%s is not a usable duration; write at least %s, with a unit, such as 2.5s, 5m or 1h", Shown(text), least)
	}
	*into = d
	return true
}

// FilePath reads a path, which is relative to the policy file.
func (r *Reader) FilePath(f Field) string {
	path := r.Text(f)
	switch {
	case path == "":
		return ""
	case strings.HasPrefix(path, "~") || strings.HasPrefix(path, "$") || strings.Contains(path, "*"):
		r.Reject(f, "~, $ and * are not expanded in %s; write the path in full, or relative to this file", Shown(path))
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(r.Folder(), path)
}

// ExactText reads a scalar as it is written, so 007, true and "" are themselves.
func (r *Reader) ExactText(f Field) string {
	switch {
	case f.node.Kind != yaml.ScalarNode:
		r.Reject(f, `expected a single value; name a nested field by its path, as in "order.type"`)
	case isNull(f.node) && f.node.Value == "":
		r.Reject(f, `the value is missing; give one, or "" for an empty one`)
	case len(f.node.Value) > MaxTextLength:
		r.Reject(f, "the value is longer than %d bytes; write sha256: and its digest", MaxTextLength)
	}
	return f.node.Value
}

// Folder is where the file is.
func (r *Reader) Folder() string { return filepath.Dir(r.filename) }
