package payload

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"sallyport/internal/gate/dom"
)

var (
	methodHeaders = []string{"x-http-method-override", "x-http-method", "x-method-override"}
	pathHeaders   = []string{"x-original-url", "x-rewrite-url"}

	selectorHeader = regexp.MustCompile(`action$|(^|-)(op|operation|method|command|cmd|function|procedure|target|partial-component)$`)
	// The browser writes these, or they say who sends and not what.
	browserHeader = regexp.MustCompile(`^(accept|content|sec|upgrade|proxy|ping)(-|$)|` +
		`^(authorization|cache-control|connection|cookie|dnt|host|origin|pragma|priority|referer|te|user-agent)$`)
	// These differ between a request and its retry.
	tracingHeader = regexp.MustCompile(`trace|^(baggage|b3|newrelic|x-b3-.*|x-datadog-.*)$|(request|correlation)-id$`)

	asCGI = strings.NewReplacer("_", "-", ".", "-")
)

// headerKey reads "_" and "." in a name as "-", as CGI-style servers do.
func headerKey(name string) string { return asCGI.Replace(strings.ToLower(name)) }

// HeaderValues returns the values of a header, under any spelling of its name.
func HeaderValues(h http.Header, names ...string) (found []string) {
	for key, values := range h {
		if slices.ContainsFunc(names, func(name string) bool { return len(name) == len(key) && headerKey(name) == headerKey(key) }) {
			found = append(found, values...)
		}
	}
	return found
}

// OverridesPath is true if a header may make a server take the request for another path.
func OverridesPath(h http.Header) bool { return len(HeaderValues(h, pathHeaders...)) > 0 }

// IsSelectorHeader is true for a header that picks the function, or overrides the method or the path.
func IsSelectorHeader(name string) bool {
	key := headerKey(name)
	return slices.Contains(methodHeaders, key) || slices.Contains(pathHeaders, key) ||
		selectorHeader.MatchString(key) && key != "hx-target" && !strings.HasPrefix(key, "access-control-") && !strings.HasPrefix(key, ":")
}

func (p *Payload) readHeaders(h http.Header) {
	for _, name := range slices.Sorted(maps.Keys(h)) {
		key := headerKey(name)
		for _, value := range h[name] {
			e := dom.Entry{Name: name, Value: strings.ToValidUTF8(value, "\ufffd")}
			switch {
			case IsSelectorHeader(name):
				p.selectors = append(p.selectors, e)
			case key == "content-type" && strings.Contains(strings.ToLower(value), "action="): // SOAP 1.2
				p.selectors = append(p.selectors, e)
			case !browserHeader.MatchString(key) && !tracingHeader.MatchString(key) && !IsToken(name):
				p.Headers = append(p.Headers, e)
			}
		}
	}
}
