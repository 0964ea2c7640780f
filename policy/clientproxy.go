package policy

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
)

var proxyHost = regexp.MustCompile(`^[\w.:-]{1,253}$`)

// JudgeProxy decides on a proxy that a client asks for, written as for Chromium's --proxy-server.
// A proxy is a way out, so only upstream.proxy is allowed, which all traffic takes anyway.
// So is tunnel, the agent's own way out of its box, which clients take from the environment and pass on.
// An allowing decision with a Message is one of which the person must hear.
func (p *Policy) JudgeProxy(asked, tunnel string) Decision {
	if d, found := p.judgeCertificateProxy(asked); found {
		return d
	}
	own := parseProxy(tunnel)
	for rule := range strings.SplitSeq(asked, ";") {
		if scheme, rest, ok := strings.Cut(rule, "="); ok && !strings.ContainsAny(scheme, ":@") {
			rule = rest // the proxy for one scheme
		}
		for server := range strings.SplitSeq(rule, ",") {
			if u := parseProxy(server); !sameProxy(u, own) && !sameProxy(u, p.Upstream.Proxy) {
				return proxyRefusal(u)
			}
		}
	}
	return Decision{Verdict: Allow}
}

func proxyRefusal(u *url.URL) Decision {
	if u == nil {
		return refusal(ReasonProxy, "Remove the option from the agent, or give it the http:// or https:// address that is in the policy's upstream.proxy.",
			"The client asked for a kind of proxy that the network gate cannot use.")
	}
	address := u.Scheme + "://" + proxyAddress(u)
	return refusal(ReasonProxy, fmt.Sprintf("upstream: {proxy: %q}", address),
		"The client asked for the proxy %s, but the browser uses only the policy's, with the user and password that are written there.", address)
}

// parseProxy returns nil for all that upstream.proxy could not name.
func parseProxy(text string) *url.URL {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || !usableProxy(u) || !proxyHost.MatchString(u.Hostname()) {
		return nil
	}
	return u
}

func sameProxy(asked, known *url.URL) bool {
	return asked != nil && known != nil && asked.Scheme == known.Scheme && proxyAddress(asked) == proxyAddress(known) &&
		(asked.User == nil || asked.User.String() == known.User.String())
}

func proxyAddress(u *url.URL) string {
	usual := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), usual))
}

func usableProxy(u *url.URL) bool {
	if _, err := parsePort(cmp.Or(u.Port(), "80")); err != nil {
		return false
	}
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" &&
		strings.Trim(u.Path, "/") == "" && u.RawQuery == "" && u.Fragment == ""
}
