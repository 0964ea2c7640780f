package policy

import (
	"flag"
	"net/url"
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
