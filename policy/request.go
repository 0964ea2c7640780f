package policy

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// unknownMethod stands for an override that cannot be read.
const unknownMethod = "?"

const formType = "application/x-www-form-urlencoded"

var (
	methodOverrideHeaders = []string{"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override"}
	pathOverrideHeaders   = []string{"X-Original-URL", "X-Rewrite-URL"}
	purposeHeaders        = []string{"Sec-Purpose", "Purpose"}

	knownMethods = []string{
		"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "QUERY", "MERGE", "SEARCH", "REPORT",
		"PROPFIND", "PROPPATCH", "MKCOL", "MKCALENDAR", "COPY", "MOVE", "LOCK", "UNLOCK", "PURGE", "LINK", "UNLINK",
	}
	pageDestinations = []string{"document", "iframe", "frame", "fencedframe", "embed", "object"}
)

func isReading(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions
}

// headerValues reads "_" and "." in a name as "-", as CGI-style servers do.
func headerValues(h http.Header, names []string) []string {
	var found []string
	for key, values := range h {
		key = strings.ReplaceAll(strings.ReplaceAll(key, "_", "-"), ".", "-")
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, key) }) {
			found = append(found, values...)
		}
	}
	return found
}

func isNavigation(h http.Header) bool {
	return slices.Contains(pageDestinations, strings.ToLower(h.Get("Sec-Fetch-Dest"))) ||
		strings.EqualFold(h.Get("Sec-Fetch-Mode"), "navigate")
}

func isSubresource(h http.Header) bool { return h.Get("Sec-Fetch-Dest") != "" && !isNavigation(h) }

func isPrefetch(h http.Header) bool {
	purpose := strings.ToLower(strings.Join(headerValues(h, purposeHeaders), ","))
	return strings.Contains(purpose, "prefetch") || strings.Contains(purpose, "prerender")
}

// methods lists the request's own method, then each override that a server may obey.
func (m matched) methods() []string {
	overrides := append(headerValues(m.Header, methodOverrideHeaders), methodFields(m.URL.RawQuery)...)
	if m.inspectsForm() {
		overrides = append(overrides, formOverrides(m.Request)...)
	}
	for i, override := range overrides {
		if overrides[i] = strings.ToUpper(strings.TrimSpace(override)); !slices.Contains(knownMethods, overrides[i]) {
			overrides[i] = unknownMethod
		}
	}
	slices.Sort(overrides)
	return append([]string{m.Method}, slices.Compact(overrides)...)
}

// inspectsForm reports whether a _method field in the body could change the
// decision. Rules leave multipart bodies unread, so that uploads can stream.
func (m matched) inspectsForm() bool {
	if m.Method != http.MethodPost {
		return false
	}
	contentType := strings.ToLower(strings.Join(m.Header.Values("Content-Type"), ","))
	encoded := contentType == "" || strings.Contains(contentType, formType)
	if m.queryPath {
		return encoded || strings.Contains(contentType, "multipart/")
	}
	return encoded && slices.ContainsFunc(m.rules, func(r *rule) bool { return r.Verdict != Refuse && len(r.Request.Methods) > 0 })
}

// bodyType returns the media type of a body that is whole, uncompressed and in UTF-8.
func bodyType(r Request) (mediaType string, params map[string]string, readable bool) {
	length := r.Header.Get("Content-Length")
	if len(r.Body) > MaxQueryBody || length != "" && length != strconv.Itoa(len(r.Body)) ||
		len(r.Header.Values("Content-Encoding")) > 0 || len(r.Header.Values("Content-Type")) > 1 {
		return "", nil, false
	}
	if r.Header.Get("Content-Type") == "" {
		return "", nil, true
	}
	mediaType, params, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	charset := strings.ToLower(params["charset"])
	return mediaType, params, err == nil && slices.Contains([]string{"", "utf-8", "utf8", "us-ascii", "iso-8859-1"}, charset)
}

func formOverrides(r Request) []string {
	mediaType, params, readable := bodyType(r)
	if !readable {
		return []string{unknownMethod}
	}
	if !strings.HasPrefix(mediaType, "multipart/") {
		return methodFields(string(r.Body))
	}
	parts := multipart.NewReader(bytes.NewReader(r.Body), params["boundary"])
	for {
		part, err := parts.NextRawPart()
		if err == io.EOF { // a wrapped EOF is a broken form
			return nil
		}
		if err != nil || part.FormName() == "" || isMethodField(part.FormName()) ||
			strings.Contains(strings.ToLower(strings.Join(part.Header.Values("Content-Disposition"), ",")), `"_method`) {
			return []string{unknownMethod}
		}
	}
}

func methodFields(encoded string) []string {
	var values []string
	for pair := range strings.FieldsFuncSeq(encoded, isFieldSeparator) {
		name, value, _ := strings.Cut(pair, "=")
		if isMethodField(unescapeField(name)) {
			values = append(values, unescapeField(value))
		}
	}
	return values
}

func isFieldSeparator(r rune) bool { return r == '&' || r == ';' }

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
	return escape.ReplaceAllStringFunc(strings.ReplaceAll(text, "+", " "), unescape)
}
