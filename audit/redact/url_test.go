package redact

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"
)

func TestRedactURLKeepsOrdinaryURLs(t *testing.T) {
	for _, raw := range []string{
		"", "about:blank", "https://a.test/users/@me/keys/550e8400-e29b-41d4-a716-446655440000",
		"https://a.test/s?q=reset+password+token&page=2&sort=-date&state=open#section-2",
		"https://a.test/s?q=iphone+15+pro+max+256gb+case&keyword=x&author=ann&country_code=DE&sortKey=name",
		"https://a.test/s?q=%E4%BF%9D%E5%AD%98&q=100%&q=a%3Db&&=&x&token=",
		"https://a.test/s?slug=how-to-install-python-3-on-ubuntu-24-04&q=getElementsByTagNameNS&t=1735689600000",
		"https://a.test/s?q=Donaudampfschifffahrtsgesellschaft&from=2026-01-02T03:04:05Z",
		"https://a.test/login?next=%2Fdocs%2Fv2%3Fpage%3D3&u=https://b.test/x",
		"https://a.test/#/orders/12?page=4", "blob:https://a.test/550e8400-e29b-41d4-a716-446655440000",
	} {
		if got := URL(raw); got != raw {
			t.Errorf("%s\nbecame %s", raw, got)
		}
	}
}

func TestRedactURL(t *testing.T) {
	for raw, want := range map[string]string{
		"https://ann:p@ss@a.test/x":                                    "https://REDACTED@a.test/x",
		"https://a.test/cb?code=abc&state=x1&page=2":                   "https://a.test/cb?code=REDACTED&state=REDACTED&page=2",
		"/x?X-Amz-Signature=a&apiKey=b&%74oken=c&user[password]=d":     "/x?X-Amz-Signature=REDACTED&apiKey=REDACTED&%74oken=REDACTED&user[password]=REDACTED",
		"/x#access_token=abc&expires_in=60":                            "/x#access_token=REDACTED&expires_in=60",
		"/#/reset?token=abc&page=1":                                    "/#/reset?token=REDACTED&page=1",
		"/cart;jsessionid=A1/items;color=red?p=1":                      "/cart;jsessionid=REDACTED/items;color=red?p=1",
		"/x?a=1;sid=abc":                                               "/x?a=1;sid=REDACTED",
		"/x?t=eyJhbGciOiJIUzI1NiJ9.e30.abc":                            "/x?t=REDACTED",
		"/x?t=9f86d081884c7d65&u=550e8400-e29b-41d4-a716-4466554400aa": "/x?t=REDACTED&u=REDACTED",
		"/x?v=Qm9%2Fx7Kp2Lz%2Bw9RtY4vB1nE%3D":                          "/x?v=REDACTED",
		"/x?Qm9ax7Kp2Lzbw9RtY4vB1nE=#Qm9ax7Kp2Lzbw9RtY4vB1nE":          "/x?REDACTED#REDACTED",
		"/x?next=%2Fa%3Ftoken%3Dabc%26p%3D1":                           "/x?next=%2Fa%3Ftoken%3DREDACTED%26p%3D1",
		"/x?redirect_uri=https://u:p@b.test/cb?code=abc":               "/x?redirect_uri=https://REDACTED@b.test/cb?code=REDACTED",
		"/x?variables=%7B%22password%22%3A%22a%22%7D":                  "/x?variables=REDACTED",
		"/x" + strings.Repeat("?a=[", 3000):                            "/x?a=[?a=[?a=[?a=[?a=REDACTED",
		"data:text/html;base64,PGgxPg==":                               "data:text/html;base64,…[cut]",
		"javascript:login('pw')":                                       "javascript:…[cut]",
		"https://" + strings.Repeat("p", 3*maxRedacted) + "@a.test":    "https://…[cut]",
	} {
		if got := URL(raw); got != want {
			t.Errorf("%.200s\n got %.200s\nwant %s", raw, got, want)
		}
	}
}

func TestNamedSecretSurvivesNoNesting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"code", "access_token", "sig", "Password", "PHPSESSID", "api-key"}).Draw(t, "name")
		raw := "https://a.test/p" + rapid.SampledFrom([]string{"?", "#", "?p=1&", "#/r?", ";", "?q=100%&"}).Draw(t, "place") + name + "=hunter"
		for range rapid.IntRange(0, 6).Draw(t, "depth") {
			for range rapid.IntRange(0, 2).Draw(t, "escapes") {
				raw = url.QueryEscape(raw)
			}
			raw = rapid.SampledFrom([]string{"https://b.test/?next=", "/login?x=1&to=", "/#u="}).Draw(t, "outer") + raw
		}
		for _, got := range []string{URL(raw), Text("Get \"" + raw + "\": failed.")} {
			if strings.Contains(got, "hunter") {
				t.Fatalf("%s\nbecame %s", raw, got)
			}
		}
	})
}

func TestAnyTextIsRedactedWithoutPanic(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Fields(`? # & = ; % %2 %25 %3F / // :// @ a token data: , { " \ é`))
	rapid.Check(t, func(t *rapid.T) {
		raw := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		if got := URL("https://a.test/kept?" + raw); !strings.HasPrefix(got, "https://a.test/kept?") {
			t.Fatal(got)
		}
		if got := Text("kept " + raw); !strings.HasPrefix(got, "kept ") {
			t.Fatal(got)
		}
	})
}

// FuzzRedactURL checks that what net/url takes for a password, or for a parameter named so, is gone.
func FuzzRedactURL(f *testing.F) {
	const secret = "hunter2"
	for _, seed := range [][2]string{
		{"https://ann:", "@a.test/x"}, {"https://a.test/?a=1&password=", "&b=2"}, {"/x?next=%2Fy%3Fpassword%3D", ""}, {"https://a.test/#password=", ""},
		{"?#password%3D", "##\x03"}, {"/x?data=a%3D%2F%2Fann:", "%3Bx@a.test"}, {"/x?data=password%3D", "%26next%3Dhttps%3A%2F%2Fa.test"},
	} {
		f.Add(seed[0], seed[1])
	}
	listExposes := func(list string) bool {
		parameters, _ := url.ParseQuery(list)
		return strings.HasPrefix(list, "password=") && strings.Contains(parameters.Get("password"), secret)
	}
	var exposes func(address string, depth int) bool
	exposes = func(address string, depth int) bool {
		u, err := url.Parse(address)
		if err != nil || depth > 2 {
			return false
		}
		found := strings.Contains(u.User.String(), secret)
		for _, list := range []string{u.RawQuery, u.EscapedFragment()} {
			parameters, _ := url.ParseQuery(list)
			for name, values := range parameters {
				for _, value := range values {
					found = found || name == "password" && strings.Contains(value, secret) || exposes(value, depth+1) || listExposes(value)
				}
			}
		}
		return found
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		address := before + secret + after
		if clean := URL(address); strings.Count(address, secret) == 1 && exposes(address, 0) && strings.Contains(clean, secret) {
			t.Fatalf("%q became %q", address, clean)
		}
	})
}
