package weburl

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"
)

func spelled(u *url.URL, err error) string {
	if err != nil {
		return ""
	}
	return u.String()
}

func TestParse(t *testing.T) {
	for address, want := range map[string]string{
		"https://shop.test/sale/50%-off?q=100%#50%": "https://shop.test/sale/50%25-off?q=100%",
		"https://a%:b@c@SHOP.test.:0443":            "https://shop.test/",
		" HTTP://shop.test:/a\tb\n":                 "http://shop.test/ab",
		`https:\\shop.test\@evil.test\a?\`:          `https://shop.test/@evil.test/a?\`,
		"https:shop.test:8443?":                     "https://shop.test:8443/?",
		"wss://bücher。test/ü |^[]%2f%?ü '":          "wss://xn--bcher-kva.test/%C3%BC%20%7C%5E[]%2f%25?%C3%BC%20%27",
		"https://%73hop.test//a/./b/%2E%2e/c/..":    "https://shop.test//a/./b/%2E%2e/c/..",
		"http://[0::1]:80/":                         "http://[::1]/",
		"http://0x7F.01:3000":                       "http://127.0.0.1:3000/",
		"blob:https://shop.test/1%#x":               "blob:https://shop.test/1%",

		"": "", "/a": "", "shop.test": "", "https://": "", "https://a b/": "", "https://a%/": "", "https://a%2Fb/": "", "https://a../": "",
		"https://a:65536/": "", "https://a:+1/": "", "https://a:1:2/": "", "https://[a]/": "", "https://a／b/": "", "http://a.1/": "", "http://1.2.3.4.5.6/": "",
	} {
		if got := spelled(Parse(address)); got != want {
			t.Errorf("%q: got %q, want %q", address, got, want)
		}
	}
}

func TestResolve(t *testing.T) {
	base, _ := Parse("https://shop.test/a%2Fb/50%/c?q")
	for address, want := range map[string]string{
		"#%": "https://shop.test/a%2Fb/50%25/c?q", "?r": "https://shop.test/a%2Fb/50%25/c?r", "9%": "https://shop.test/a%2Fb/50%25/9%25",
		"./d/%2E%2e/e/..": "https://shop.test/a%2Fb/50%25/", "../../../d": "https://shop.test/d", "https:/d": "https://shop.test/d", `/\evil.test`: "https://evil.test/", "http:evil.test": "http://evil.test/",
	} {
		if got := spelled(Resolve(base, address)); got != want {
			t.Errorf("%q: got %q, want %q", address, got, want)
		}
	}
}

// A URL goes to the record and to the other gate as text, and is read again there.
func TestAParsedAddressReadsBackTheSame(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom(strings.Fields(`a B . .. / \ % %2e %2F %41 2 5 : 443 @ ? # ; | ^ [ ] ' " ü * ( ! `+"\x7f \xff")), 0, 12)
	rapid.Check(t, func(t *rapid.T) {
		u, err := Parse("https://" + rapid.SampledFrom([]string{"", "a.test", "a.test/"}).Draw(t, "start") + strings.Join(pieces.Draw(t, "rest"), ""))
		if err != nil || strings.Contains(u.Host, `"`) { // net/url takes a quote, but no policy declares one.
			return
		}
		for _, parse := range []func(string) (*url.URL, error){Parse, url.Parse} {
			if again, err := parse(u.String()); err != nil || *again != *u {
				t.Fatalf("%#v, then %#v, %v", u, again, err)
			}
		}
	})
}
