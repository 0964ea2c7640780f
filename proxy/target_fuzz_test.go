package proxy

import (
	"bufio"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"sallyport/policy"
	"sallyport/proxy/internal/message"
)

// FuzzAuthority checks that the host which is judged is the one which is dialled.
func FuzzAuthority(f *testing.F) {
	for _, seed := range []string{"Docs.Example.com.:0443", "a.test", "[::ffff:1.2.3.4]:80", "[fe80::1%25lo]", "a.test:443@b.test", "1.2.3.4:", "xn--fa-hia.test"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, ok := parseAuthority(text, "443")
		if !ok {
			return
		}
		if again, ok := parseAuthority(a.String(), ""); !ok || again != a {
			t.Fatalf("%q is read as %s, and that as %s", text, a, again)
		}
		judged := a.root("https")
		if judged.Hostname() != a.host || judged.Port() != a.port && (judged.Port() != "" || a.port != "443") {
			t.Fatalf("%s is judged as %s", a, judged)
		}
		if name, err := policy.NormalHost(judged.Hostname()); err == nil && name != a.host {
			t.Fatalf("%s is judged as %s", a, name)
		}
		if u, err := url.Parse("https://" + text); err == nil && !strings.HasPrefix(text, "[") && !strings.EqualFold(strings.TrimSuffix(u.Hostname(), "."), a.host) {
			t.Fatalf("%q is %s, and for net/url %s", text, a, u.Host)
		}
	})
}

// FuzzRequestTarget checks that an origin reads the path and query which were judged.
func FuzzRequestTarget(f *testing.F) {
	for _, seed := range []string{"/a%2Fb|c?x=1", "//a/^%2f", `/é\%2F`, "https://b.test", "/?", "*", "/a[%2f]", "/50%-off%2F%"} {
		f.Add(seed)
	}
	read := func(target string) (*http.Request, error) {
		return http.ReadRequest(bufio.NewReader(strings.NewReader("GET " + target + " HTTP/1.1\r\nHost: a.test\r\n\r\n")))
	}
	f.Fuzz(func(t *testing.T, target string) {
		if !message.IsTarget(target) || !isPath(target) {
			return
		}
		judged := authority{"a.test", "443"}.locate("https", target)
		path, _, _ := strings.Cut(target, "?")
		slashes := strings.Count(strings.ToUpper(path), "%2F")
		sendings := []string{judged.RequestURI()}
		if _, err := url.PathUnescape(path); err == nil { // Go's server takes no stray %.
			sendings = append(sendings, sentTarget(target))
		}
		for _, sent := range sendings {
			arrived, err := read(sent)
			if err != nil || arrived.Host != "a.test" || arrived.URL.Path != judged.Path || arrived.URL.RawQuery != judged.RawQuery ||
				strings.Count(strings.ToUpper(strings.Split(sent, "?")[0]), "%2F") != slashes {
				t.Fatalf("%q is judged as %s and sent as %q: %v", target, judged, sent, err)
			}
		}
	})
}
