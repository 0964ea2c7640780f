package parity_test

import (
	"fmt"
	"strings"

	"sallyport/internal/testenv/rawsite"
)

var addressParts = []string{
	"a", "Shop", "/", "/", "//", "/./", "/../", "%2e%2e", "%2F", "%2f", "%", "50%-off", "%zz", "%4", "%00", "%0d%0a", "%25", "%41", "%ff", "%C0%AF",
	"é", "日本", "😀", " ", "+", ";", ";v=1", ":", "@", "&", "=", ",", "*", "!", "$", "'", `"`, "(", ")", "[", "]", "{", "}", "|", "^", "`", "<", ">", "~", `\`,
	"\x7f", "\x01", "?", "?", "http://other.test/",
}

func (s *suite) target() string { return "/" + strings.Join(some(s, 7, addressParts...), "") }

func (s *suite) addAddresses() {
	fixed := []string{"/sale/50%-off", "/100%", "/?", "/a??b", "//", "//other.test/a", "/a;b=c/d", "/*", "/?a=%&b=%zz;c", "/" + strings.Repeat("long/", 12000)}
	for _, target := range append(fixed, "/"+strings.Join(addressParts[1:], "x")) {
		for _, p := range []protocol{pick(s, textProtocols...), http2} {
			s.fetch(fmt.Sprintf("address %.60q", target), s.host(p, hello), step{URL: target}).shows("hello")
		}
	}
	for range times(30) {
		target := s.target()
		s.fetch(fmt.Sprintf("address %q", target), s.host(pick(s, allProtocols...), hello), step{URL: target})
	}
	for i := range times(4) {
		target := []string{fixed[0], s.target()}[min(i, 1)]
		h := s.host(pick(s, allProtocols...), hello)
		s.visit(fmt.Sprintf("address %q", target), h, h.url+target)
	}
	h := s.host(plainHTTP, hello)
	s.fetch("a host with a trailing dot", h, step{URL: strings.Replace(h.url, ".test", ".test.", 1)}).shows("hello")
	for _, p := range []protocol{http1, http2} {
		h := s.host(p, hello)
		s.fetch("a host in upper case, with its default port", h, step{URL: strings.ToUpper(h.url) + ":443/a"}).shows("hello")
		h = s.host(p, hello)
		h.url += fmt.Sprint(":", otherPort)
		s.fetch("another port", h, step{URL: "/a"}).shows("hello")
	}
}

var (
	methods = []string{"GET", "GET", "HEAD", "POST", "POST", "PUT", "DELETE", "PATCH", "patch", "OPTIONS", "PROPFIND", "QUERY", "M-SEARCH", "x.y"}

	requestNames = []string{
		"SOAPAction", "x-lower", "X-UPPER", "X-MiXeD-cAsE", "x_under_score", "X.Dot", "1", "!#$%&'*+-.^_`|~", "Authorization", "content-type", "ACCEPT",
		"Accept-Language", "Cache-Control", "Pragma", "If-Match", "Idempotency-Key", "X-Forwarded-For", "Forwarded", "X-Requested-With", "Priority", "Content-MD5",
	}
	requestValues = []string{"", "a", "a b", "a\tb", `"quoted, text"`, "a,b;c=d", "é\u00ff", "\x01\x7f", "%zz", ":", "no-cache", strings.Repeat("v", 20000)}
)

func (s *suite) request(p protocol) step {
	r := step{URL: "/request", Method: pick(s, methods...)}
	for _, name := range some(s, 5, requestNames...) {
		r.Headers = append(r.Headers, rawsite.Field{name, pick(s, requestValues...)})
	}
	if r.Method != "GET" && r.Method != "HEAD" {
		r.Body, r.Size = pick(s, "", "text", "form", "bytes", "blob"), pick(s, 0, 1, 600, 600, 70_000)
		if p == http2 && s.IntN(3) == 0 {
			r.Body = "stream"
		}
	}
	return r
}

func (r step) String() string {
	return fmt.Sprintf("%s with %.20q and a body %q of %d", r.Method, r.Headers, r.Body, r.Size)
}

func (s *suite) addRequests() {
	add := func(p protocol, r step) *scenario {
		answer := hello
		if r.Method == "HEAD" {
			answer = rawsite.Reply(200, "")
		}
		return s.fetch(fmt.Sprint("request ", r), s.host(p, answer), r)
	}
	for _, p := range []protocol{pick(s, textProtocols...), http2} {
		add(p, step{Method: "POST", Headers: []rawsite.Field{{"SOAPAction", `"urn:get"`}, {"b", "1"}, {"A", "2"}, {"B", "3"}}, Body: "text", Size: 60}).shows("hello")
		add(p, step{Method: "PUT", Body: "blob", Size: 3 << 20}).shows("hello")
		add(p, step{Method: "POST"}).shows("hello")
		add(p, step{Method: "POST", Body: "stream", Size: 200_000})
	}
	for range times(50) {
		p := pick(s, allProtocols...)
		add(p, s.request(p))
	}
	early := rawsite.Reply(413, "too large")
	early.Early = true
	s.fetch("an answer before the body is read", s.host(http1, early), step{Method: "POST", Body: "bytes", Size: 2 << 20}).shows("too large")
}

func redirect(status int, location string) rawsite.Answer {
	return rawsite.Reply(status, "", rawsite.Field{"Location", location})
}

var (
	redirectCodes = []int{301, 302, 303, 307, 308}
	locations     = []string{
		"next", "../up", "?query", "/50%-off", "/a b", "/é", "/\xe9", "/a#part", `\back\slash`, "/a\tb", "", "https:relative", "https://", "https://[",
		"data:text/plain,hi", "about:blank", "/" + strings.Repeat("l", 30000),
	}
)

func (s *suite) addRedirects() {
	for _, status := range append([]int{201, 300, 304, 305, 306, 399}, redirectCodes...) {
		s.fetch(fmt.Sprint("a write answered by ", status), s.host(pick(s, allProtocols...), redirect(status, "/next"), hello), step{Method: "POST", Body: "text", Size: 60})
	}
	for _, location := range locations {
		status, p := pick(s, redirectCodes...), pick(s, allProtocols...)
		if p == plainHTTP { // With the other scheme, "relative" would be a host.
			location = strings.Replace(location, "https:", "http:", 1)
		}
		s.fetch(fmt.Sprintf("%d to %.40q", status, location), s.host(p, redirect(status, location), hello), step{URL: "/a/b/c"})
	}
	for _, p := range []protocol{pick(s, textProtocols...), http2} {
		s.fetch("a loop", s.host(p, redirect(302, "/loop")), step{}).shows("ERR_TOO_MANY_REDIRECTS")
		s.fetch("a redirect without Location", s.host(p, rawsite.Reply(302, "hello")), step{}).shows("hello")
		s.fetch("a redirect that is not followed", s.host(p, redirect(302, "/next")), step{Redirect: "manual"}).shows("opaqueredirect")
		for _, second := range []string{"/one", "/two"} {
			twice := rawsite.Reply(302, "", rawsite.Field{"Location", "/one"}, rawsite.Field{"Location", second})
			s.fetch("Location /one and "+second, s.host(p, twice, hello), step{})
		}
	}
	for i := range times(20) {
		status := pick(s, redirectCodes...)
		to := s.host(pick(s, allProtocols...), hello)
		location := to.url + s.target()
		from := s.host(pick(s, allProtocols...), redirect(status, location))
		var c *scenario
		if name := fmt.Sprintf("%d to %q", status, location); i%7 == 0 {
			c = s.visit(name, from, "/")
		} else {
			r := step{Method: pick(s, "GET", "POST", "PUT"), Headers: some(s, 1, rawsite.Field{"Authorization", "Bearer a"}, rawsite.Field{"SOAPAction", "b"})}
			if r.Method != "GET" {
				r.Body, r.Size = pick(s, "text", "blob"), 600
			}
			c = s.fetch(fmt.Sprint(r, ": ", name), from, r)
		}
		c.hosts = append(c.hosts, to)
	}
}
