package proxy

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"sallyport/proxy/pages"
)

func TestOnlyATabsPageIsEdited(t *testing.T) {
	edit := func(_ url.URL, res *http.Response) error {
		page, err := io.ReadAll(res.Body)
		_ = res.Body.Close()
		res.Body = io.NopCloser(strings.NewReader("edited " + string(page)))
		return err
	}
	r := (&rig{wire: func(g *Gate) { g.hooks.EditPage = pages.Editor(edit) }}).start(t, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "text/"+req.URL.RawQuery)
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Cache-Control", "max-age=600")
		packed := gzip.NewWriter(w)
		send(t, packed, "page"+req.Header.Get("If-None-Match"))
		_ = packed.Close()
	})
	fetch := func(kind, dest string) (*http.Response, string) {
		return r.fetch("GET", app+"/?"+kind, "", http.Header{"Sec-Fetch-Dest": {dest}, "Accept-Encoding": {"gzip"}, "If-None-Match": {`"old"`}})
	}
	res, body := fetch("html", "document")
	equal(t, "the page", body, "edited page")
	equal(t, "its caching", res.Header.Get("Cache-Control"), "no-store")
	for kind, dest := range map[string]string{"plain": "document", "html": "iframe"} {
		res, _ := fetch(kind, dest)
		equal(t, "the coding of "+kind+" for "+dest, res.Header.Get("Content-Encoding"), "gzip")
	}
}
