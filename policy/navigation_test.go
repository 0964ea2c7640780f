package policy

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestWhatCountsAsANavigation(t *testing.T) {
	p, err := Build(Empty(Usual.Extras), Overrides{Assets: []string{"cdn.test"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, headers      string
		navigates, refused bool // the second, at an assets host
	}{
		{"a page", "Sec-Fetch-Mode=navigate Sec-Fetch-Dest=document", true, true},
		{"a frame", "Sec-Fetch-Mode=navigate Sec-Fetch-Dest=iframe", true, true},
		{"a page that a service worker passes on", "Sec-Fetch-Mode=navigate Sec-Fetch-Dest=empty", true, true},
		{"a page or frame over plain http", "Upgrade-Insecure-Requests=1 Accept=text/html", true, true},
		{"an embed that loads as a frame", "Sec-Fetch-Mode=navigate Sec-Fetch-Dest=embed", true, true},
		{"an embed that loads as an image", "Sec-Fetch-Mode=no-cors Sec-Fetch-Dest=embed", false, true},
		{"an object that loads as an image", "Sec-Fetch-Mode=no-cors Sec-Fetch-Dest=object", false, true},
		{"a destination alone", "Sec-Fetch-Dest=document Upgrade-Insecure-Requests=1", false, true},
		{"a mode that no browser spells so", "Sec-Fetch-Mode=NAVIGATE", false, true},
		{"a script that asks for HTML", "Sec-Fetch-Mode=cors Sec-Fetch-Dest=empty Accept=text/html", false, false},
		{"a script that asks for HTML over plain http", "Accept=text/html", false, false},
		{"a script that poses as a page", "Sec-Fetch-Mode=cors Upgrade-Insecure-Requests=1", false, false},
		{"an image", "Sec-Fetch-Mode=no-cors Sec-Fetch-Dest=image", false, false},
		{"no headers", "", false, false},
	} {
		h := http.Header{}
		for pair := range strings.FieldsSeq(c.headers) {
			name, value, _ := strings.Cut(pair, "=")
			h.Set(name, value)
		}
		d := p.JudgeRequest(Request{Method: http.MethodGet, URL: &url.URL{Scheme: "https", Host: "cdn.test", Path: "/"}, Header: h})
		if Navigates(h) != c.navigates || (d.Verdict == Refuse) != c.refused {
			t.Errorf("%s: navigates is %v, and the verdict %v", c.name, Navigates(h), d.Verdict)
		}
	}
}
