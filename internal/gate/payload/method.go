package payload

import (
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// UnknownMethod stands for an override that content which cannot be read may hold.
const UnknownMethod = "?"

var percentEscape = regexp.MustCompile(`%[uU][0-9a-fA-F]{4}|%[0-9a-fA-F]{2}`)

// HeadOverrides lists the methods that a request's headers and query ask a server to take it for.
func HeadOverrides(h Head) []string {
	return append(HeaderValues(h.Header, methodHeaders...), methodFields(h.URL.RawQuery)...)
}

// MayOverride is true if a server could look for a method in a request's body.
func MayOverride(h Head) bool {
	kind := strings.ToLower(strings.Join(h.Header.Values("Content-Type"), ","))
	return h.Method == http.MethodPost && (kind == "" || strings.Contains(kind, formType) ||
		strings.Contains(kind, "multipart/") || strings.Contains(kind, "json") || strings.Contains(kind, "text/plain"))
}

// BodyOverrides lists the methods that the body asks for, in whatever encoding.
func (p Payload) BodyOverrides() []string {
	if p.Partial && !p.searched {
		return []string{UnknownMethod}
	}
	found := append([]string{}, p.formOverrides...)
	for _, e := range p.body {
		if isMethodField(e.Name) {
			found = append(found, e.Value)
		}
	}
	for _, a := range p.Attachments {
		if isMethodField(a.Field) {
			found = append(found, UnknownMethod)
		}
	}
	return found
}

// searchForMethod covers the whole text, also where not all of its fields can be listed.
func (p *Payload) searchForMethod(text, mediaType string) {
	if mediaType == "" || mediaType == formType {
		p.formOverrides = methodFields(text)
	}
	readAlike := !p.compressed && !strings.HasPrefix(mediaType, "multipart/") && (isUTF8Label(p.charset) || charsetNamed(p.charset) != nil)
	p.searched = readAlike && (!strings.Contains(mediaType, "json") || !strings.Contains(text, "\x00")) &&
		!strings.Contains(strings.ToLower(text), `_method"`) && !strings.Contains(text, `\u00`)
}

func methodFields(encoded string) (values []string) {
	for name, value := range LooseFields(encoded) {
		if isMethodField(name) {
			values = append(values, value)
		}
	}
	return values
}

// LooseFields yields the fields of a URL-encoded text as the most lenient server finds them.
func LooseFields(encoded string) func(yield func(name, value string) bool) {
	return func(yield func(name, value string) bool) {
		for pair := range strings.FieldsFuncSeq(encoded, func(r rune) bool { return r == '&' || r == ';' }) {
			name, value, _ := strings.Cut(pair, "=")
			if !yield(unescapeField(name), unescapeField(value)) {
				return
			}
		}
	}
}

// isMethodField also knows the spellings that PHP and Rack turn into _method.
func isMethodField(name string) bool {
	name, _, _ = strings.Cut(strings.ToLower(strings.TrimSpace(name)), "\x00")
	name, _, _ = strings.Cut(strings.TrimLeft(name, "[]"), "[")
	name = strings.TrimRight(name, "]")
	return name == "_method" || name == ".method"
}

// unescapeField keeps a broken escape and decodes the rest, as most servers do.
func unescapeField(text string) string {
	if decoded, err := url.QueryUnescape(text); err == nil {
		return decoded
	}
	return Unescape(strings.ReplaceAll(text, "+", " "))
}

// Unescape undoes each %XX and %uXXXX, and leaves any other "%".
func Unescape(text string) string {
	return percentEscape.ReplaceAllStringFunc(text, func(code string) string {
		n, _ := strconv.ParseUint(strings.TrimLeft(code, "%uU"), 16, 16) // the pattern matched, so it is hex
		if len(code) == len("%00") {
			return string([]byte{byte(n)})
		}
		return string(rune(n))
	})
}
