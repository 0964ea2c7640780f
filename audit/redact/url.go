// Package redact removes credentials from addresses, headers and values. Questions pass through it, as the record does.
package redact

import (
	"encoding/hex"
	"net/url"
	"regexp"
	"strings"
)

const (
	// Mark stands for what was redacted.
	Mark = "REDACTED"
	// CutMark ends what was cut.
	CutMark = "…[cut]"
	// maxRedacted bounds the work that one value can cause; what lies past it is dropped unread.
	maxRedacted = 16 << 10
	// maxNesting is how many URLs deep a value is searched; one that goes deeper is redacted whole.
	maxNesting = 4
)

var (
	inlineURL     = regexp.MustCompile(`(?i)^\s*(data:([\w.+-]{1,40}/[\w.+-]{1,80})?(;charset=[\w-]{1,20})?(;base64)?,?|javascript:)`)
	urlInText     = regexp.MustCompile(`(?i)\bdata:[\w/+.;=-]*,[^"]*|[a-z][a-z0-9+.-]*://[^\s"<>]+|[?#;][^\s"<>=]+=[^\s"<>]*`)
	schemeInText  = regexp.MustCompile(`(?i)\b(bearer) +[\w.~+/=-]{12,}`)
	pathParameter = regexp.MustCompile(`;[^/;=]+=[^/;]*`)
	jsonMember    = regexp.MustCompile(`"([^"\\]{1,64})\\*"\s*:`)

	// The browser fills these with nothing secret; most lines hold little else, so they skip the search.
	plainHeaders = wordSet(`Accept Accept-Encoding Accept-Language Cache-Control Content-Length Content-Type Etag
		If-Modified-Since If-None-Match Priority Range Sec-Ch-Ua Sec-Ch-Ua-Mobile Sec-Ch-Ua-Platform Sec-Fetch-Dest
		Sec-Fetch-Mode Sec-Fetch-Site Sec-Fetch-User Traceparent Upgrade-Insecure-Requests User-Agent X-Request-Id`)
	urlHeaders = wordSet("referer location content-location origin ping-from ping-to")
)

// URL returns an absolute or relative URL without its credentials: user information, and parameters
// whose name or value is like a secret's, in nested URLs too. The host and the path stay, and so does the
// spelling of all that is kept. A data: or javascript: URL loses its content. The URL need not be valid.
func URL(raw string) string {
	if len(raw) > maxRedacted {
		return redactURL(cutBeforeRedacting(raw), 0) + CutMark
	}
	return redactURL(raw, 0)
}

// Text applies [URL] to every URL in a sentence, and removes bearer tokens.
func Text(text string) string {
	if len(text) > maxRedacted {
		return redactText(cutBeforeRedacting(text), 0) + CutMark
	}
	return redactText(text, 0)
}

func redactText(text string, depth int) string {
	if strings.Contains(text, "earer ") || strings.Contains(text, "EARER ") {
		text = schemeInText.ReplaceAllString(text, "$1 "+Mark)
	}
	if !strings.ContainsAny(text, ":=") {
		return text
	}
	return urlInText.ReplaceAllStringFunc(text, func(match string) string {
		address := strings.TrimRight(match, ".,;:)'`") // the sentence's own punctuation
		return redactURL(address, depth) + match[len(address):]
	})
}

// cutBeforeRedacting also drops a host that the cut leaves unfinished: its "@" may lie past the cut.
func cutBeforeRedacting(s string) string {
	s = s[:maxRedacted]
	if i := strings.LastIndex(s, "://"); i >= 0 && !strings.ContainsAny(s[i+3:], "/?# ") {
		return s[:i+3]
	}
	return s
}

// Header returns a header's value, unless its name or its looks are a secret's.
func Header(name, value string) string {
	switch {
	case plainHeaders[name]:
		return value
	case urlHeaders[strings.ToLower(name)]:
		return URL(value)
	case secretName(name):
		return Mark
	}
	value = Text(value)
	if !strings.Contains(value, "://") && looksSecret(value) {
		return Mark
	}
	return value
}

func redactURL(raw string, depth int) string {
	if raw == "" || strings.HasPrefix(raw, "https://") && !strings.ContainsAny(raw, "@;?#") {
		return raw // as most are
	}
	if start := inlineURL.FindString(raw); start != "" {
		return start + CutMark
	}
	rest, fragment, hasFragment := strings.Cut(raw, "#")
	rest, query, hasQuery := strings.Cut(rest, "?")
	out := redactUserinfo(rest)
	if strings.Contains(out, ";") {
		out = pathParameter.ReplaceAllStringFunc(out, func(match string) string { return ";" + redactParameter(match[1:], depth) })
	}
	if hasQuery {
		out += "?" + redactParameters(query, depth)
	}
	if hasFragment {
		out += "#" + redactParameters(fragment, depth)
	}
	return out
}

func redactUserinfo(address string) string {
	before, after, found := strings.Cut(address, "//")
	if !found {
		return address
	}
	authority, _, _ := strings.Cut(after, "/")
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return address
	}
	return before + "//" + Mark + after[at:]
}

func redactParameters(list string, depth int) string {
	parameters := strings.Split(list, "&")
	for i, parameter := range parameters {
		parameters[i] = redactParameter(parameter, depth)
	}
	return strings.Join(parameters, "&")
}

func redactParameter(parameter string, depth int) string {
	name, value, named := strings.Cut(parameter, "=")
	// A bare value, or a route in a fragment ("#/reset?token=..."), has no name of its own.
	if !named || strings.ContainsAny(name, "?#") || strings.Contains(name, "://") {
		return redactValue(parameter, depth)
	}
	decodedName := unescape(name)
	switch {
	case strings.Trim(value, "=") == "" && looksSecret(decodedName): // base64 with its padding
		return Mark
	case secretByName(decodedName, value):
		return name + "=" + Mark
	}
	return name + "=" + redactValue(value, depth)
}

func secretByName(name, value string) bool {
	return value != "" && (secretName(name) || isOAuthState(name, value))
}

// isOAuthState spares "state=open" and "state=CA".
func isOAuthState(name, value string) bool {
	return strings.EqualFold(name, "state") && (len(value) > 16 || strings.ContainsFunc(value, isDigit))
}

// redactValue judges a value by what it holds, since its name gave nothing away.
func redactValue(value string, depth int) string {
	decoded := unescape(value)
	if !strings.ContainsAny(decoded, `:/=%"?#`) {
		return redactIfSecret(value, decoded)
	}
	if depth >= maxNesting || holdsSecretMember(decoded) {
		return Mark
	}
	var inner string
	switch {
	case isAddress(decoded):
		inner = redactURL(decoded, depth+1)
	case strings.HasPrefix(decoded, "{") || strings.HasPrefix(decoded, "["):
		inner = redactIfSecret(redactText(decoded, depth+1), decoded)
	case unescape(decoded) != decoded && !strings.Contains(decoded, "="): // encoded twice
		inner = redactValue(decoded, depth+1)
	case strings.Contains(strings.TrimRight(decoded, "="), "="): // parameters of its own, or "a=1;b=2"
		parts := strings.Split(redactUserinfo(decoded), ";") // a password may hold ";" or "&"
		for i, part := range parts {
			parts[i] = redactParameters(part, depth+1)
		}
		inner = strings.Join(parts, ";")
	default:
		return redactIfSecret(value, decoded)
	}
	switch {
	case inner == decoded:
		return value
	case decoded == value:
		return inner
	}
	return url.QueryEscape(inner)
}

func redactIfSecret(value, decoded string) string {
	if looksSecret(decoded) {
		return Mark
	}
	return value
}

// isAddress tells a nested URL, whose path is kept, from base64 that happens to start with a slash.
func isAddress(s string) bool {
	if strings.HasPrefix(s, "{") || strings.HasPrefix(s, "[") {
		return false
	}
	if at := strings.IndexAny(s, "=:/?#"); at >= 0 && s[at] == '=' { // parameters, of which a later one may be an address
		return false
	}
	return strings.Contains(s, "://") || strings.ContainsAny(s, "?#") || inlineURL.MatchString(s) ||
		strings.HasPrefix(s, "/") && !looksSecret(s)
}

// holdsSecretMember finds {"password": ...} in a value that is JSON, such as GraphQL's variables.
func holdsSecretMember(s string) bool {
	for _, match := range jsonMember.FindAllStringSubmatch(s, -1) {
		if secretName(match[1]) {
			return true
		}
	}
	return false
}

// unescape decodes %XX and, unlike net/url, keeps a stray "%": a bad escape must not hide what follows it.
func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+2 < len(s) {
			if decoded, err := hex.AppendDecode(out, []byte(s[i+1:i+3])); err == nil {
				out = decoded
				i += 2
				continue
			}
		}
		out = append(out, s[i])
	}
	return string(out)
}

// Parameter returns the value of a query's parameter, unless [URL] would redact any of it.
func Parameter(name, value string) string {
	if secretByName(name, value) || redactValue(value, 0) != value {
		return Mark
	}
	return value
}
