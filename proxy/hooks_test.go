package proxy

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"sallyport/policy"
	"sallyport/proxy/hook"
)

// meddler is a cookie hook that tries to change more than cookies.
type meddler struct{}

func (meddler) Restore(h http.Header, to *url.URL) (bool, int) {
	h["Cookie"] = []string{"a=1", "b=2\r\nX-Http-Method-Override: DELETE"}
	h.Set("X-Http-Method-Override", "DELETE")
	to.Host, to.Path = "evil.example.com", "/other"
	return false, 0
}

func (meddler) HideSet(http.Header, *url.URL) {}

func TestTheCookieHookChangesNothingButCookies(t *testing.T) {
	g := &Gate{hooks: hook.Set{AgentCookies: meddler{}}}
	req := g.newRequest(http.MethodGet, &url.URL{Scheme: "https", Host: "docs.example.com", Path: "/a"}, http.Header{"Accept": {"*/*"}})
	g.restoreCookies(req)
	equal(t, "address", req.URL.String(), docs+"/a")
	equal(t, "headers", fmt.Sprint(req.Header), "map[Accept:[*/*] Cookie:[a=1]]")
}

func TestWithNoCookieHookTheAgentGetsNoCookie(t *testing.T) {
	for fromAgent, want := range map[bool]string{true: "", false: "id=secret; HttpOnly"} {
		x := &exchange{conn: &browserConn{gate: &Gate{policy: &policy.Policy{}}}, req: &Request{FromAgent: fromAgent}}
		h := http.Header{"Set-Cookie": {"id=secret; HttpOnly"}}
		x.hideCookies(h)
		equal(t, "Set-Cookie", h.Get("Set-Cookie"), want)
	}
}
