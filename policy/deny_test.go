package policy

import (
	"net/url"
	"strings"
	"testing"
)

func TestTheDenyListOutranksEveryPolicy(t *testing.T) {
	base, err := parse("p.yaml", []byte(`
version: 1
name: p
hosts: {read: ["*.example.com", example.com, "paste.test:8443", notpaste.test, bücher.test, a.zip], allow_wildcards: true, allow_ports: [8443]}
commits: {mode: allow}
allow: {websockets: [x.bad.example.com]}
agent: {hosts: [model.test, other.test]}`))
	if err != nil {
		t.Fatal(err)
	}
	list, err := ParseDenyList("deny", []byte("\ufeff# ours\r\nBad.Example.com.  # and below\r\n\r\n*.cdn.example.com\rpaste.test\nBÜCHER.test\n*.zip\nmodel.test"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := Build(base, Overrides{Deny: []*DenyList{list}, Write: []string{"bad.example.com"}})
	if err != nil {
		t.Fatal(err)
	}
	for host, denied := range map[string]bool{
		"bad.example.com": true, "x.y.BAD.example.com.": true, "a.cdn.example.com": true, "paste.test:8443": true,
		"xn--bcher-kva.test": true, "a.zip": true, "undeclared.paste.test": true,
		"example.com": false, "cdn.example.com": false, "notbad.example.com": false, "notpaste.test": false,
	} {
		request := Request{Method: "GET", URL: &url.URL{Scheme: "https", Host: host}}
		d := p.JudgeRequest(request)
		if (d.Reason == ReasonHostDenied) != denied || (d.Verdict == Allow) == denied || d.Flag != "" || p.Declares(request.URL.Hostname()) == denied {
			t.Errorf("%s: %+v", host, d)
		}
	}
	if d := p.JudgeWebSocket(&url.URL{Scheme: "wss", Host: "x.bad.example.com"}); d.Reason != ReasonHostDenied {
		t.Errorf("a WebSocket: %+v", d)
	}
	if p.JudgeTunnel("model.test", 443).Reason != ReasonHostDenied || p.JudgeTunnel("other.test", 443).Verdict != Allow {
		t.Error("the list must bind the agent's own hosts, and only those on it")
	}
	if !base.Declares("bad.example.com") {
		t.Error("Build changed its base")
	}
}

func TestADenyListsMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"a.test\nhttps://b.test/x": "deny:2: \"https://b.test/x\" is a URL, not a host; write b.test",
		"a.test:8443":              "deny:1: a host is denied on every port",
		"0.0.0.0 a.test":           "deny:1:",
		"192.0.2.1":                "is an IP address",
		"\xff\xfea\x00":            "not UTF-8",
	} {
		if _, err := ParseDenyList("deny", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}
