package audit

import (
	"errors"
	"net/http"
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
		if got := RedactURL(raw); got != raw {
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
		if got := RedactURL(raw); got != want {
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
		for _, got := range []string{RedactURL(raw), RedactText("Get \"" + raw + "\": failed.")} {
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
		if got := RedactURL("https://a.test/kept?" + raw); !strings.HasPrefix(got, "https://a.test/kept?") {
			t.Fatal(got)
		}
		if got := RedactText("kept " + raw); !strings.HasPrefix(got, "kept ") {
			t.Fatal(got)
		}
	})
}

func TestNoSecretReachesTheRecord(t *testing.T) {
	const secretURL = "https://ann:hunter@a.test/kept?token=hunter"
	parsed, err := url.Parse(secretURL)
	must(t, err)
	event := Event{
		Type: "cdp", Method: "Input.dispatchKeyEvent", URL: secretURL, Page: secretURL,
		Message: "could not load (" + secretURL + "), with Bearer hunterhunterhunter, nor data:text/html,<b> hunter",
		Header: http.Header{
			"Cookie": {"a=hunter"}, "set-cookie": {"a=hunter"}, "Authorization": {"Basic hunter"}, "Proxy-Authorization": {"hunter"},
			"X-Api-Key": {"hunter"}, "X-Csrf-Token": {"hunter"}, "Referer": {secretURL}, "Location": {"/a?code=hunter"},
			"Link": {"<" + secretURL + ">; rel=next"}, "Refresh": {"0; url=/a?code=hunter"}, "X-Custom": {"hunter7Kp2Lzbw9RtY4vB1nE"},
			"Accept": {"text/html"},
		},
		Detail: map[string]any{
			"url": parsed, "error": errors.New(secretURL), "list": []string{secretURL}, "password": "hunter", "exit_code": 3,
			"nested": struct{ To string }{secretURL}, "params": map[string]any{"text": "hunter", "key": "hunter"},
		},
	}
	state := t.TempDir()
	_, err = create(t, state, "r").Commit(event)
	must(t, err)
	record := contents(t, recordPath(state, "r"))
	if strings.Contains(record, "hunter") || strings.Contains(record, "ann") {
		t.Error(record)
	}
	for _, kept := range []string{"a.test/kept?token=REDACTED), with", `"Accept":["text/html"]`, `"exit_code":3`} {
		if !strings.Contains(record, kept) {
			t.Errorf("%s is not in %s", kept, record)
		}
	}
	if event.Header.Get("Cookie") != "a=hunter" || event.Detail["password"] != "hunter" {
		t.Error("the caller's event was changed")
	}
}
