package proxy

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"sallyport/policy/policyfile"
)

func TestAnAssetsHostsAnswerIsSavedOrRefused(t *testing.T) {
	p, err := policyfile.Parse("p.yaml", []byte("version: 1\nname: p\nhosts: {assets: [cdn.test]}\nallow: {downloads: [cdn.test]}"))
	if err != nil {
		t.Fatal(err)
	}
	const refused = ""
	for _, c := range []struct {
		status                  int
		kind, disposition, want string
	}{
		{200, "application/zip", "", "attachment"},
		{200, "image/svg+xml", "inline; filename=a.svg", "attachment; filename=a.svg"},
		{200, "application/pdf", "filename=a.pdf", "attachment;filename=a.pdf"},
		{200, "text/html", "Attachment; filename=a.html", "attachment; filename=a.html"},
		{200, "Text/HTML; charset=utf-8", "", refused},
		{200, "", "", refused},
		{302, "image/svg+xml", "", refused}, // With no Location, its body is shown.
		{304, "application/zip", "attachment", refused},
		{403, "application/xml", "", refused},
	} {
		g := &Gate{policy: p}
		req := g.newRequest("GET", &url.URL{Scheme: "https", Host: "cdn.test"}, http.Header{"Sec-Fetch-Mode": {"navigate"}})
		res := &http.Response{StatusCode: c.status, Header: http.Header{"Content-Type": {c.kind}, "Content-Disposition": {c.disposition}}}
		got := refused
		if g.inspectDownload(req, res) == nil {
			got = res.Header.Get("Content-Disposition")
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestOnlyTheLatestRedirectsAreRemembered(t *testing.T) {
	var g Gate
	for n := range 2*maxRedirects + 1 {
		g.redirects.note(&url.URL{Host: "cdn.test", Path: fmt.Sprint("/", n), RawQuery: `name="a b"`}, &url.URL{Scheme: "https", Host: "app.test", Path: "/x"})
	}
	for n, want := range map[int]string{0: "", maxRedirects: "https://app.test", 2 * maxRedirects: "https://app.test"} {
		if got := g.DownloadSource(fmt.Sprintf("https://cdn.test/%d?name=%%22a%%20b%%22", n)); got != want {
			t.Errorf("the source of %d is %q", n, got)
		}
	}
}
