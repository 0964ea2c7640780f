// Package pages reads the pages that pass the network gate: it has them edited, and keeps those that answer a form.
package pages

import (
	"mime"
	"net/http"
	"net/url"
	"strings"

	"sallyport/internal/guard/placeholders"
)

// decoder has no password to remove, so it only decodes.
var decoder placeholders.Replies

// Editor makes the gate's EditPage hook. edit gets only HTML, decoded and with no announced length.
// What is no page, or cannot be decoded, passes unchanged.
func Editor(edit func(url.URL, *http.Response) error) func(url.URL, *http.Response) error {
	return func(at url.URL, res *http.Response) error {
		kind, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
		saved := strings.HasPrefix(strings.ToLower(res.Header.Get("Content-Disposition")), "attachment")
		if res.StatusCode != http.StatusOK || kind != "text/html" || saved || decoder.Body(res) != nil {
			return nil //nolint:nilerr // It passes unchanged.
		}
		// An edited page must not outlive its run in a kept profile.
		res.Header.Set("Cache-Control", "no-store")
		res.Header.Del("ETag")
		res.Header.Del("Last-Modified")
		return edit(at, res)
	}
}
