package standin

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

var secret = bytes.Repeat([]byte{7}, 32)

func address(text string) *url.URL {
	u, _ := url.Parse(text)
	return u
}

func TestAStandInGoesOnlyWhereItsCookieWould(t *testing.T) {
	for _, c := range []struct {
		attributes, to string
		sent           bool
	}{
		{"Path=/", "https://app.shop.test/x", true},
		{"Path=/", "https://x.app.shop.test/", false},
		{"Path=/", "https://other.test/", false},
		{"Path=/; Domain=Shop.test", "https://pay.shop.test/", true},
		{"Path=/; Domain=shop.test", "https://myshop.test/", false},
		{"Path=/; Domain=other.test", "https://other.test/", false},
		{"Secure", "https://app.shop.test/account", true},
		{"Secure", "https://app.shop.test/accounts", false},
		{"Secure", "https://app.shop.test/account/../echo", false},
		{"Path=/; Max-Age=60", "https://app.shop.test/", true},
		{"Path=/; Max-Age=0", "https://app.shop.test/", false},
		{"Path=/; Secure", "https://app.shop.test/", true}, {"Path=/; Secure", "http://app.shop.test/", false}, {"Path=/", "http://app.shop.test/", true},
		{"Path=/; Expires=Thu, 01 Jan 1970 00:00:00 GMT", "https://app.shop.test/", false},
	} {
		reply := http.Header{"Set-Cookie": {`sid={"SECRET": 1}; HttpOnly; ` + c.attributes, "theme=dark"}}
		NewKey(secret).HideSet(reply, address("https://app.shop.test/account/enter"))
		pair, _, _ := strings.Cut(reply["Set-Cookie"][0], ";")
		if strings.Contains(pair, "SECRET") || reply["Set-Cookie"][1] != "theme=dark" {
			t.Errorf("%s: the agent gets %q", c.attributes, reply)
		}
		request, want := http.Header{"Cookie": {"theme=dark; " + pair}}, "theme=dark"
		if c.sent {
			want += `; sid={"SECRET": 1}`
		}
		if saved, dropped := NewKey(secret).Restore(request, address(c.to)); request.Get("Cookie") != want || saved != c.sent || (dropped == 0) != c.sent {
			t.Errorf("%s to %s: sends %q, saved %v, dropped %d", c.attributes, c.to, request.Get("Cookie"), saved, dropped)
		}
	}
}

func TestAStandInOpensOnlyWholeAndUnderItsNameAndKey(t *testing.T) {
	key, cookie := NewKey(secret), Cookie{Name: "sid", Value: "SECRET", Domain: "shop.test", Path: "/"}
	hidden := key.Hide(cookie)
	if got, saved, ok := key.Open("sid", hidden); got != cookie || saved || !ok || key.Hide(cookie) != hidden {
		t.Errorf("it opens as %v, %v, %v", got, saved, ok)
	}
	for what, try := range map[string]func() (Cookie, bool, bool){
		"another name": func() (Cookie, bool, bool) { return key.Open("copy", hidden) },
		"another key":  func() (Cookie, bool, bool) { return NewKey(nil).Open("sid", hidden) },
		"a part":       func() (Cookie, bool, bool) { return key.Open("sid", hidden[:len(hidden)-4]) },
		"a stub":       func() (Cookie, bool, bool) { return key.Open("sid", Prefix+version+"AAAA") },
		"a label":      func() (Cookie, bool, bool) { return key.Open("sid", key.Label("sid", "SECRET")) },
	} {
		if got, _, ok := try(); ok || got.Value != "" {
			t.Errorf("%s opens", what)
		}
	}
}

func TestALongCookieStillFitsInAHeader(t *testing.T) {
	key, site, pair := NewKey(secret), address("https://shop.test/"), "sid="+strings.Repeat("S", 3950)
	reply := http.Header{"Set-Cookie": {pair + "; HttpOnly"}}
	key.HideSet(reply, site)
	hidden, _, _ := strings.Cut(reply.Get("Set-Cookie"), ";")
	request := http.Header{"Cookie": {hidden}}
	if key.Restore(request, site); len(hidden) > len(pair) || hidden == pair || request.Get("Cookie") != pair {
		t.Errorf("the agent gets %d bytes, and the site %d", len(hidden), len(request.Get("Cookie")))
	}
}

// People keep these in files, so the format must stay.
func TestVersion1Opens(t *testing.T) {
	const stored = "sallyport-hidden-1.ULztrgjgAvw95FqHRx7kXN1_oTtEKEjU7PWqFxfr718vo4P8fNCfSj_Pwc6yGKbrPuCKUcUMWEfqnPUciDuq6uQcIv5tKMHBYOZ6qJ8iYOaTyFsrDfygy3Tu70lvwLql8ka9"
	if got, _, ok := NewKey(secret).Open("sid", stored); !ok || got.Value != "SECRET" {
		t.Errorf("it opens as %v", got)
	}
}
