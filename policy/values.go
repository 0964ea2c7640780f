package policy

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"sallyport/internal/text/plaintext"
)

const (
	maxTextLength = 4096
	maxCount      = 1_000_000_000
	minMemory     = 1 << 20
	maxMemory     = 1 << 50
	minCPUs       = 0.01
	maxCPUs       = 4096
)

var (
	// Names turn up in URLs, folder names and metric labels.
	nameSyntax   = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_.-]*$`)
	memorySyntax = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) ?([a-z]*)$`)
	memoryUnits  = map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	}
)

// text reads a scalar that is not empty. An absent key gives "".
func (r *reader) text(f field) string {
	if !f.present() {
		return ""
	}
	text := strings.TrimSpace(f.node.Value)
	switch {
	case f.node.Kind != yaml.ScalarNode:
		r.reject(f, "expected a single value; remove the brackets, or put the value in quotes")
	case isNull(f.node) && text != "":
		r.reject(f, "YAML reads %s as no value; put it in quotes, or remove the entry", text)
	case text == "":
		r.reject(f, "the value is empty; give one (in quotes if it starts with #), or remove the entry")
	case len(text) > maxTextLength || strings.ContainsFunc(text, unicode.IsControl):
		r.reject(f, "the value is not one line of at most %d bytes; shorten it", maxTextLength)
	default:
		return text
	}
	return ""
}

// wholeNumber drops the ".0" that some JSON writers add.
func (r *reader) wholeNumber(f field) string { return strings.TrimSuffix(r.text(f), ".0") }

// visibleTexts reads texts that are looked for in a page, and tells which are written as literals.
func (r *reader) visibleTexts(f field) (texts []string, literal []bool) {
	r.unsplit(f)
	for item := range r.oneOrMore(f) {
		text, exact := r.meant(item, r.text, textDoubts)
		if plaintext.Fold(text) == "" {
			r.reject(item, "the value holds only invisible characters; write the text as the page shows it")
		}
		texts, literal = append(texts, text), append(literal, exact)
	}
	return texts, literal
}

func (r *reader) name(f field) string {
	name := r.text(f)
	// Not a counted repeat in the pattern: with Unicode classes that compiles to megabytes.
	if !nameSyntax.MatchString(name) || utf8.RuneCountInString(name) > 64 {
		r.reject(f, `%s is not a usable name; use up to 64 letters, digits, "_", "-" and ".", starting with a letter or digit`, shown(name))
	}
	return name
}

// choice reads one of a few words. An absent key gives the first.
func (r *reader) choice(f field, choices ...string) string {
	if !f.present() {
		return choices[0]
	}
	word := strings.ToLower(r.text(f))
	if !slices.Contains(choices, word) {
		r.reject(f, "unknown value %s; %s", shown(word), suggest(word, choices))
	}
	return word
}

// The methods below store a value when its key is present, and report whether it was.

func (r *reader) boolean(f field, into *bool) bool {
	if !f.present() {
		return false
	}
	word := strings.ToLower(r.text(f))
	if word != "true" && word != "false" {
		r.reject(f, "%s is not a boolean; write true or false", shown(word))
	}
	*into = word == "true"
	return true
}

func (r *reader) count(f field, least int, into *int) bool {
	if !f.present() {
		return false
	}
	text := r.wholeNumber(f)
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > maxCount || strconv.Itoa(n) != text {
		r.reject(f, "%s is not usable; write a whole number from %d to %d", shown(text), least, maxCount)
	}
	*into = n
	return true
}

func (r *reader) duration(f field, least time.Duration, into *time.Duration) bool {
	if !f.present() {
		return false
	}
	text := r.text(f)
	d, err := time.ParseDuration(text)
	if err != nil || d < least {
		r.reject(f, "%s is not a usable duration; write at least %s, with a unit, such as 2.5s, 5m or 1h", shown(text), least)
	}
	*into = d
	return true
}

func (r *reader) memory(f field, into *int64) bool {
	if !f.present() {
		return false
	}
	text, size := r.text(f), 0.0
	if parts := memorySyntax.FindStringSubmatch(strings.ToLower(text)); parts != nil {
		if n, err := strconv.ParseFloat(parts[1], 64); err == nil {
			size = n * memoryUnits[parts[2]]
		}
	}
	if size >= minMemory && size <= maxMemory {
		*into = int64(size)
	} else {
		r.reject(f, "%s is not a usable size; write at least 1MiB, with a unit, such as 512MiB or 2GiB", shown(text))
	}
	return true
}

func (r *reader) cpus(f field, into *float64) bool {
	if !f.present() {
		return false
	}
	text := r.text(f)
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= minCPUs && n <= maxCPUs {
		*into = n
	} else {
		r.reject(f, "%s is not usable; write a number of cores from %v to %v, such as 2 or 0.5", shown(text), minCPUs, maxCPUs)
	}
	return true
}

// filePath reads a path, which is relative to the policy file.
func (r *reader) filePath(f field) string {
	path := r.text(f)
	switch {
	case path == "":
		return ""
	case strings.HasPrefix(path, "~") || strings.HasPrefix(path, "$") || strings.Contains(path, "*"):
		r.reject(f, "~, $ and * are not expanded in %s; write the path in full, or relative to this file", shown(path))
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(r.filename), path)
}

// site reads a host, whether or not it is declared.
func (r *reader) hostText(f field) string {
	if f.present() && f.node.Tag == "!!bool" {
		r.reject(f, "expected a host name; write one such as docs.example.com")
	}
	return r.text(f)
}

// declaredSite reads a host that must be declared with at least the given right.
func (r *reader) declaredSite(f field, needs right) site {
	hosts := &r.policy.hosts
	s, _, err := parseEntry(r.hostText(f))
	if err == nil {
		err = hosts.admits(site{name: s.name})
	}
	switch granted := hosts.right(s); {
	case err != nil:
		r.reject(f, "%v", err)
	case granted == noRight && hosts.right(s.otherScheme()) != noRight:
		r.reject(f, "%s is not declared, but %s is; write that", s, s.otherScheme())
	case granted == noRight:
		r.reject(f, "%s is not declared, so this could never apply; add it to hosts.read or hosts.write", s)
	case granted < needs:
		r.reject(f, "%s is only in hosts.%s, so this could never apply; move it to hosts.%s", s, granted, needs)
	}
	return s
}
