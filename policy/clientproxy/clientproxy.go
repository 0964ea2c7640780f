// Package clientproxy answers a client that asks for a proxy. The browser gets that proxy in no case,
// so the answer only says whether the client may go on without it.
package clientproxy

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"sallyport/policy"
)

var proxyHost = regexp.MustCompile(`^[\w.:-]+$`)

// Judge decides on a proxy that a client asks for, written as for Chromium's --proxy-server.
// A proxy is a way out, so only upstream.proxy is allowed, which all traffic takes anyway.
// So is tunnel, the agent's own way out of its box, which clients take from the environment and pass on.
// An allowing decision with a Message is one of which the person must hear.
func Judge(asked, tunnel string, upstream *url.URL, certificateHosts []string) policy.Decision {
	if d, found := judgeCertificateProxy(asked, certificateHosts); found {
		return d
	}
	own := parseProxy(tunnel)
	for rule := range strings.SplitSeq(asked, ";") {
		if scheme, rest, ok := strings.Cut(rule, "="); ok && !strings.ContainsAny(scheme, ":@") {
			rule = rest // the proxy for one scheme
		}
		for server := range strings.SplitSeq(rule, ",") {
			if u := parseProxy(server); !sameProxy(u, own) && !sameProxy(u, upstream) {
				return proxyRefusal(u)
			}
		}
	}
	return policy.Decision{Verdict: policy.Allow}
}

func proxyRefusal(u *url.URL) policy.Decision {
	if u == nil {
		return refusal("Remove the option from the agent, or give it the http:// or https:// address that is in the policy's upstream.proxy.",
			"The client asked for a kind of proxy that the network gate cannot use.")
	}
	address := u.Scheme + "://" + proxyAddress(u)
	return refusal(fmt.Sprintf("upstream: {proxy: %q}", address),
		"The client asked for the proxy %s, but the browser uses only the policy's, with the user and password that are written there.", address)
}

// parseProxy returns nil for all that upstream.proxy could not name.
func parseProxy(text string) *url.URL {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || !policy.UsableProxy(u) || len(u.Hostname()) > 253 || !proxyHost.MatchString(u.Hostname()) {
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

// certificateProxy is how Playwright spells the proxy, inside its own process, by which it presents clientCertificates.
var certificateProxy = regexp.MustCompile(`^socks5://127\.0\.0\.1:(\d{4,5})$`)

// usualSOCKSPorts are those of ssh -D and of Tor, which somebody chose for where the traffic comes out.
var usualSOCKSPorts = []string{"1080", "9050", "9150"}

// judgeCertificateProxy lets a client go on without that proxy where the network gate does its job.
// Through it the browser would pass no gate. found is false for any other proxy.
func judgeCertificateProxy(asked string, hosts []string) (d policy.Decision, found bool) {
	match := certificateProxy.FindStringSubmatch(asked)
	if match == nil || slices.Contains(usualSOCKSPorts, match[1]) {
		return d, false
	}
	if len(hosts) == 0 {
		return refusal("For certificates, give `run` --client-cert HOST=CERT.pem,KEY.pem, or put "+
			"`upstream: {client_certificates: [{host: HOST, cert_file: CERT.pem, key_file: KEY.pem}]}` in the policy; the program can stay as it is. "+
			"For a proxy, name an HTTP one in upstream.proxy.",
			"The client asked for a SOCKS proxy on loopback, as Playwright does for clientCertificates, but only the network gate connects to sites."), true
	}
	return policy.Decision{Verdict: policy.Allow, Message: "The client's SOCKS proxy on loopback is taken for Playwright's clientCertificates, and is not used. " +
		"The network gate presents the policy's certificates, to these hosts only: " + strings.Join(hosts, ", ") + "."}, true
}

func refusal(fix, format string, args ...any) policy.Decision {
	return policy.Decision{Reason: policy.ReasonProxy, Fix: fix, Message: fmt.Sprintf(format, args...)}
}
