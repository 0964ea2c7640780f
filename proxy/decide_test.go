package proxy

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"sallyport/policy"
	"sallyport/proxy/hook"
)

func TestRefusedRequestsNeverLeave(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(*rig, http.HandlerFunc) *rig) {
		r := start(&rig{lazy: true}, echo)
		json := http.Header{"Content-Type": {"application/json"}}
		for _, c := range []struct {
			method, url, body string
			header            http.Header
			reason            policy.Reason
		}{
			{"GET", "https://evil.example.com/", "", nil, policy.ReasonHostNotDeclared},
			{"GET", "https://unpinned.example.com/", "", nil, policy.ReasonHostNotDeclared},
			{"GET", r.origin.URL, "", nil, policy.ReasonHostNotDeclared},
			{"GET", "https://[::1]/", "", nil, policy.ReasonHostNotDeclared},
			{"GET", docs + ":8443/", "", nil, policy.ReasonPortNotAllowed},
			{"GET", "http://docs.example.com/a.js", "", nil, policy.ReasonNotHTTPS},
			{"POST", "http://app.example.com/", "a=1", navigation, policy.ReasonNotHTTPS},
			{"GET", "http://evil.example.com/", "", navigation, policy.ReasonHostNotDeclared},
			{"POST", docs, "a=1", nil, policy.ReasonWriteOnReadHost},
			{"GET", docs, "", http.Header{"X-Http-Method-Override": {"DELETE"}}, policy.ReasonWriteOnReadHost},
			{"POST", docs + "/graphql", `{"query":"mutation{a}"}`, json, policy.ReasonWriteOnReadHost},
			{"POST", docs + "/graphql", `{"query":"{a}"}` + strings.Repeat(" ", 2*policy.MaxQueryBody), json, policy.ReasonWriteOnReadHost},
		} {
			res, _ := r.fetch(c.method, c.url, c.body, c.header)
			wantRefusal(t, res, 403, c.reason)
		}
		if res, err := r.client.Do(r.request(t.Context(), "GET", docs, "", http.Header{"Sec-Purpose": {"prefetch"}})); err == nil {
			t.Errorf("a prefetch got an answer: %s", readBody(t, res))
		}
		r.nothingLeft()

		query := `{"query":"{a}"}` + strings.Repeat(" ", 2*memoryBody)
		_, body := r.fetch("POST", docs+"/graphql", query, json)
		equal(t, "a query's body at the origin", body, query)
	})
}

func TestOnlyAllowAllows(t *testing.T) {
	for _, d := range []policy.Decision{{}, {Verdict: policy.Ask, Reason: policy.ReasonUnapprovedWrite}, {Verdict: 99}} {
		r := (&rig{decide: func(context.Context, *Request) policy.Decision { return d }}).start(t, echo)
		res, _ := r.fetch("GET", docs, "", nil)
		if res.StatusCode != 403 || res.Header.Get(hook.ReasonHeader) == "" {
			t.Errorf("%+v gave %d %v", d, res.StatusCode, res.Header)
		}
		r.nothingArrived()
	}
}

func TestNoArbiterCanAdmitAnUndeclaredNameOrPlainHTTP(t *testing.T) {
	r := (&rig{decide: allowAll}).start(t, echo)
	for target, reason := range map[string]policy.Reason{
		"https://evil.example.com/":     policy.ReasonHostNotDeclared,
		"https://unpinned.example.com/": policy.ReasonHostNotDeclared,
		r.origin.URL:                    policy.ReasonHostNotDeclared,
		"http://docs.example.com/":      policy.ReasonNotHTTPS,
	} {
		res, _ := r.fetch("GET", target, "", nil)
		wantRefusal(t, res, 403, reason)
	}
	if _, err := r.gate.upstream.dialer.open(t.Context(), &url.URL{Scheme: "https", Host: "evil.example.com"}, authority{"evil.example.com", "443"}); err == nil {
		t.Error("the dialler opened an undeclared host")
	}
	r.nothingLeft()
	equal(t, "refusals reported", len(r.refused.All()), 4)
}

func TestConnectSNIAndHostMustAgree(t *testing.T) {
	r := (&rig{decide: allowAll}).start(t, echo)
	try := func(connect, sni, target, host string) *http.Response {
		return exchangeRaw(t, tls.Client(r.tunnel(connect), r.trust(sni)), "GET "+target+" HTTP/1.1\r\nHost: "+host+"\r\n\r\n")
	}
	const d, a = "docs.example.com", "app.example.com"
	mismatches := [][4]string{
		{d + ":443", a, "/", d}, {d + ":443", "", "/", d}, {d + ":443", d, "/", a}, {d + ":443", d, "/", d + ":8443"},
		{d + ":8443", d, "/", d}, {a + ":443", d, "/", d}, {d + ":443", d, app + "/", d}, {d + ":443", d, "http://" + d + "/", d},
	}
	for _, c := range mismatches {
		wantRefusal(t, try(c[0], c[1], c[2], c[3]), 421, policy.ReasonHostMismatch)
	}
	overH2 := r.request(t.Context(), "GET", docs, "", nil)
	overH2.Host = a
	res, err := r.client.Do(overH2)
	check(t, err)
	wantRefusal(t, res, 421, policy.ReasonHostMismatch)
	equal(t, "refusals reported", len(r.refused.All()), len(mismatches)+1)
	r.nothingArrived()

	equal(t, "status for other spellings of one name", try("DOCS.example.com.:443", d, "/", "docs.EXAMPLE.com.:443").StatusCode, 200)
}

func TestRequestsThatAnOriginCouldMisreadAreRefused(t *testing.T) {
	r := (&rig{decide: allowAll}).start(t, echo)
	for _, head := range []string{
		"OPTIONS * HTTP/1.1", "GET /a#/../b HTTP/1.1", "CONNECT docs.example.com:443 HTTP/1.1",
		"GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c", "POST / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket",
	} {
		c := tls.Client(r.tunnel("docs.example.com:443"), r.trust("docs.example.com"))
		wantRefusal(t, exchangeRaw(t, c, head+"\r\nHost: docs.example.com\r\n\r\n"), 403, policy.ReasonBadRequest)
	}
	r.nothingArrived()
}

func TestRequestsWithoutConnectAreJudgedToo(t *testing.T) {
	r := (&rig{}).start(t, echo)
	try := func(line string) *http.Response {
		return exchangeRaw(t, r.dial(), line+" HTTP/1.1\r\nHost: docs.example.com\r\n\r\n")
	}
	wantRefusal(t, try("GET https://evil.example.com/"), 403, policy.ReasonHostNotDeclared)
	wantRefusal(t, try("DELETE "+docs+"/"), 403, policy.ReasonWriteOnReadHost)
	wantRefusal(t, try("GET ftp://docs.example.com/"), 403, policy.ReasonBadRequest)
	wantRefusal(t, try("GET /"), 403, policy.ReasonBadRequest)
	r.nothingLeft()
	equal(t, "status", try("GET "+docs+"/").StatusCode, 200)
}

func TestPlainNavigationIsRedirectedToHTTPS(t *testing.T) {
	r := (&rig{}).start(t, echo)
	res, _ := r.fetch("GET", "http://docs.example.com/a%2Fb?x=1;y", "", http.Header{"Upgrade-Insecure-Requests": {"1"}})
	const to = docs + "/a%2Fb?x=1;y"
	equal(t, "status", res.StatusCode, 307)
	equal(t, "Location", res.Header.Get("Location"), to)
	equal(t, "reported", r.await(&r.redirected, anyReport).to, to)
	equal(t, "refusals", len(r.refused.All()), 0)
	r.nothingLeft()
}

func TestBlockPageExplainsAndEscapes(t *testing.T) {
	r := (&rig{}).start(t, echo)
	res, page := r.fetch("GET", "https://evil.example.com/a?token=hunter2", "", navigation)
	wantRefusal(t, res, 403, policy.ReasonHostNotDeclared)
	contains(t, page, "host_not_declared", "does not declare evil.example.com", "hosts: {read: [evil.example.com]}", "--read evil.example.com")
	contains(t, res.Header.Get("Content-Security-Policy"), "default-src 'none'")
	equal(t, "type", res.Header.Get("Content-Type"), "text/html; charset=utf-8")
	equal(t, "caching", res.Header.Get("Cache-Control"), "no-store")
	equal(t, "query shown", strings.Contains(page, "hunter2"), false)

	res, line := r.fetch("GET", "https://evil.example.com/a.js", "", http.Header{"Sec-Fetch-Mode": {"cors"}, "Accept": {"text/html"}})
	equal(t, "a subresource's type", res.Header.Get("Content-Type"), "text/plain; charset=utf-8")
	equal(t, "its lines", strings.Count(line, "\n"), 1)

	const markup = "<script>"
	r = (&rig{decide: func(context.Context, *Request) policy.Decision {
		return policy.Decision{Reason: markup, Message: markup, Fix: markup, Flag: markup, Rule: markup}
	}}).start(t, echo)
	_, page = r.fetch("GET", docs+"/"+markup, "", navigation)
	equal(t, "markup in the page", strings.Contains(page, markup), false)
}
