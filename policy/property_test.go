package policy

import (
	"flag"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"
)

// These properties are quick, so they get more than the usual 100 tries.
func init() { _ = flag.Set("rapid.checks", "3000") }

func TestNormalHost(t *testing.T) {
	for host, want := range map[string]string{
		" Docs.Example.COM. ": "docs.example.com", "faß.test": "xn--fa-hia.test", "ａ。test": "a.test", "r3---sn.a_b.test": "r3---sn.a_b.test", "1.2.3.test": "1.2.3.test",
		"": "", ".": "", "a..test": "", "a.test..": "", "-x.test": "", "a.test:443": "", "*.a.test": "", "a\n.test": "", "xn--a.test": "", strings.Repeat("a", 64) + ".test": "",
		"127.0.0.1.": "", "127.1": "", "0177.0.0.1": "", "0X7F000001": "", "１２７。０。０。１": "", "::1": "", "[::ffff:1.2.3.4]": "", "%31.1": "",
	} {
		if got, err := NormalHost(host); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", host, got, err, want)
		}
	}
}

func TestNormalHostIsAFixedPoint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		host := rapid.StringOf(rapid.RuneFrom([]rune("aZx09-_..。ßÜ１ \u00ad"))).Draw(t, "host")
		if once, err := NormalHost(host); err == nil {
			if twice, err := NormalHost(once); twice != once {
				t.Fatalf("%q, then %q, %v", once, twice, err)
			}
		}
	})
}

// Each step is something that one server or another does to a path.
var serverSteps = []func(string) string{
	func(p string) string {
		if decoded, err := url.PathUnescape(p); err == nil {
			return decoded
		}
		return p
	},
	func(p string) string { return strings.ReplaceAll(p, `\`, "/") },
	func(p string) string { return regexp.MustCompile(`;[^/]*`).ReplaceAllString(p, "") },
	strings.ToLower,
	path.Clean,
}

func TestRulesHoldUnderAnyServersReading(t *testing.T) {
	segments := rapid.SliceOfN(rapid.SampledFrom([]string{"/a", "/b", "/*", "/**"}), 1, 3)
	pieces := rapid.SliceOfN(rapid.SampledFrom(strings.Fields(`/a /b /c /a /b /A /%61 /%2562 / /. /.. /%2e%2e %2Fa %252Fb \a ;a ;`)), 0, 5)
	rapid.Check(t, func(rt *rapid.T) {
		glob := strings.Join(segments.Draw(rt, "pattern"), "")
		oracle := regexp.MustCompile("^" + strings.NewReplacer("/**", "(/[^/]*)*", "*", "[^/]+").Replace(glob) + "$")
		sent := "/" + strings.TrimPrefix(strings.Join(pieces.Draw(rt, "path"), ""), "/")
		seen := sent
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, len(serverSteps)-1), 0, 6).Draw(rt, "server") {
			seen = serverSteps[step](seen)
		}
		judge := func(verdict string) Decision {
			p := mustParse(t, twoHosts+fmt.Sprintf("actions: [{name: r, verdict: %s, request: {path: %s}}]", verdict, glob))
			return p.JudgeRequest(request("PUT https://app.test" + sent))
		}
		reached := oracle.MatchString(seen)
		if reached && (judge("deny").Rule == "" || judge("ask").Rule == "") {
			rt.Fatalf("%s, read as %s, dodges %s", sent, seen, glob)
		}
		if !reached && judge("allow").Verdict == Allow {
			rt.Fatalf("%s, read as %s, stretches %s", sent, seen, glob)
		}
	})
}

func FuzzJudgeRequest(f *testing.F) {
	f.Add("POST", "https://docs.test/graphql", "application/json", []byte(`[{"query":"{a}"}]`))
	f.Add("POST", "https://docs.test/search?_method=%", "multipart/form-data; boundary=b", []byte("--b\r\n"))
	f.Add("GET", "https://app.test/settings/..%2f;/%25u0062ank", "", []byte{})
	p, err := Build(mustParse(f, fullText(f)), Overrides{ReadOnly: true})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, method, address, contentType string, body []byte) {
		u, err := url.Parse(address)
		if err != nil {
			return
		}
		d := p.JudgeRequest(Request{Method: method, URL: u, Header: map[string][]string{"Content-Type": {contentType}}, Body: body})
		if d.Verdict == Allow && (d.Write || u.Scheme != "https" || !p.Declares(u.Hostname())) ||
			d.Verdict != Allow && (d.Reason == "" || d.Fix == "" || strings.ContainsAny(d.Message+d.Fix, "\n\x1b")) {
			t.Fatalf("%+v", d)
		}
	})
}
