package proxy

import (
	"mime"
	"net/http"
	"strings"

	"sallyport/internal/guard/placeholders"
	"sallyport/policy"
)

// plainReplies has no password to remove, so it only decodes.
var plainReplies placeholders.Replies

// PageEditor may replace the headers and the body of a tab's HTML page. The body is decoded and
// scrubbed, and its length is not announced. An error fails the request.
type PageEditor func(r *Request, res *http.Response) error

// editorFor is nil for anything but a tab's own document.
func (g *Gate) editorFor(req *Request) PageEditor {
	if g.editPage == nil || policy.Destination(req.Header) != "document" {
		return nil
	}
	return g.editPage
}

// askForWholePage keeps the origin from answering with a part, or with "not modified".
func askForWholePage(h http.Header) {
	plainReplies.Ask(h)
	h.Del("If-None-Match")
	h.Del("If-Modified-Since")
}

// editPage passes on unchanged what is no page, or cannot be decoded.
func (x *exchange) editPage(res *http.Response) error {
	kind, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
	saved := strings.HasPrefix(strings.ToLower(res.Header.Get("Content-Disposition")), "attachment")
	if res.StatusCode == http.StatusOK && kind == "text/html" && !saved && plainReplies.Body(res) == nil {
		// An edited page must not outlive its run in a kept profile.
		res.Header.Set("Cache-Control", "no-store")
		res.Header.Del("ETag")
		res.Header.Del("Last-Modified")
		return x.editor(x.req, res)
	}
	return nil
}
