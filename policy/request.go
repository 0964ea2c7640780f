package policy

import (
	"maps"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"sallyport/internal/gate/payload"
)

const formType = "application/x-www-form-urlencoded"

var knownMethods = []string{
	"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "QUERY", "MERGE", "SEARCH", "REPORT",
	"PROPFIND", "PROPPATCH", "MKCOL", "MKCALENDAR", "COPY", "MOVE", "LOCK", "UNLOCK", "PURGE", "LINK", "UNLINK", payload.Message,
}

// Reads is true for a method that changes nothing.
func Reads(method string) bool {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, "QUERY", "PROPFIND":
		return true
	}
	return false
}

// marked says why a request with a reading method counts as a write, or returns "".
func (r Request) marked() string {
	dest := r.Header.Get("Sec-Fetch-Dest")
	switch {
	case !Reads(r.Method) || r.Method == http.MethodOptions || len(r.Header.Values("Upgrade")) > 0:
		return ""
	case r.Pressed:
		return "a press that is named like a commit behind it"
	case dest != "" && dest != "empty" && !mayShowPage(r.Header):
		return ""
	}
	return payload.Marked(r.URL)
}

// Head is the request without its body.
func (r Request) Head() payload.Head {
	return payload.Head{Method: r.Method, URL: r.URL, Header: r.Header}
}

// content decodes the request unless the caller has. A body that is not all there cannot be read.
func (r Request) content() *payload.Payload {
	if r.Content != nil {
		return r.Content
	}
	head := r.Head()
	if r.isCut() {
		head.Header = http.Header{"Content-Encoding": {"unknown"}}
		maps.Copy(head.Header, r.Header)
		r.Body = []byte("cut")
	}
	return new(payload.DecodeBytes(head, r.Body))
}

func (r Request) isCut() bool {
	length := r.Header.Get("Content-Length")
	return len(r.Body) > MaxQueryBody || length != "" && length != strconv.Itoa(len(r.Body))
}

// Methods lists the request's own method, then each override that a server may obey.
// The body is searched only if Content is set.
func (r Request) Methods() []string {
	overrides := payload.HeadOverrides(r.Head())
	if r.Method == payload.Message {
		overrides = nil
	} else if r.Content != nil && payload.MayOverride(r.Head()) {
		overrides = append(overrides, r.Content.BodyOverrides()...)
	}
	for i, override := range overrides {
		if overrides[i] = strings.ToUpper(strings.TrimSpace(override)); !IsKnownMethod(overrides[i]) {
			overrides[i] = payload.UnknownMethod
		}
	}
	slices.Sort(overrides)
	return append([]string{r.Method}, slices.Compact(overrides)...)
}

// bodyType returns the media type of a body that is whole, uncompressed and in UTF-8.
func bodyType(r Request) (mediaType string, readable bool) {
	if r.isCut() || len(r.Header.Values("Content-Encoding")) > 0 || len(r.Header.Values("Content-Type")) > 1 {
		return "", false
	}
	if r.Header.Get("Content-Type") == "" {
		return "", true
	}
	mediaType, params, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	charset := strings.ToLower(params["charset"])
	return mediaType, err == nil && slices.Contains([]string{"", "utf-8", "utf8", "us-ascii", "iso-8859-1"}, charset)
}

// IsKnownMethod is true for a method that a rule may name.
func IsKnownMethod(method string) bool { return slices.Contains(knownMethods, method) }
