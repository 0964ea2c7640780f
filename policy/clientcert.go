package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ClientCertificate is one entry of upstream.client_certificates.
type ClientCertificate struct {
	Host              string // normalised, with its port unless that is 443
	CertFile, KeyFile string // PEM; they may be one file
}

func (r *reader) readClientCertificates(f field) {
	for item := range r.list(f) {
		fields := r.section(item, "host", "cert_file", "key_file")
		r.require(item, fields, "host", "cert_file")
		host := r.declaredSite(fields["host"], assetsRight)
		if err := r.policy.addClientCertificate(host, r.filePath(fields["cert_file"]), r.filePath(fields["key_file"])); err != nil {
			r.reject(fields["host"], "%v", err)
		}
	}
}

// overrideClientCertificate reads HOST=CERT or HOST=CERT,KEY.
func (p *Policy) overrideClientCertificate(text string) error {
	host, files, _ := strings.Cut(text, "=")
	cert, key, twoFiles := strings.Cut(files, ",")
	if cert == "" || twoFiles && key == "" {
		return errors.New("write HOST=CERT,KEY, or HOST=FILE if one PEM file holds both")
	}
	s, _, err := parseEntry(host)
	if err != nil {
		return err
	}
	if p.hosts.right(s) == noRight {
		return fmt.Errorf("%s is not declared, so this could never apply; add --read %s", s, s)
	}
	return p.addClientCertificate(s, cert, key)
}

func (p *Policy) addClientCertificate(s site, cert, key string) error {
	entry := ClientCertificate{Host: s.String(), CertFile: cert, KeyFile: key}
	if key == "" {
		entry.KeyFile = cert
	}
	switch known := p.Upstream.ClientCertificates; {
	case s.wildcard():
		return errors.New("a certificate cannot go to a wildcard; name each host that asks for it")
	case strings.HasPrefix(entry.Host, "http://"):
		return errors.New("plain HTTP has no certificates; name a host that speaks HTTPS")
	case slices.ContainsFunc(known, func(c ClientCertificate) bool { return c.Host == entry.Host }):
		return fmt.Errorf("%s has a client certificate already; keep one", s)
	default:
		p.Upstream.ClientCertificates = append(slices.Clip(known), entry)
		return nil
	}
}

// certificateProxy is how Playwright spells the proxy, inside its own process, by which it presents clientCertificates.
var certificateProxy = regexp.MustCompile(`^socks5://127\.0\.0\.1:(\d{4,5})$`)

// usualSOCKSPorts are those of ssh -D and of Tor, which somebody chose for where the traffic comes out.
var usualSOCKSPorts = []string{"1080", "9050", "9150"}

// judgeCertificateProxy lets a client go on without that proxy where the network gate does its job.
// Through it the browser would pass no gate. found is false for any other proxy.
func (p *Policy) judgeCertificateProxy(asked string) (d Decision, found bool) {
	match := certificateProxy.FindStringSubmatch(asked)
	if match == nil || slices.Contains(usualSOCKSPorts, match[1]) {
		return d, false
	}
	if len(p.Upstream.ClientCertificates) == 0 {
		return refusal(ReasonProxy, "For certificates, give `run` --client-cert HOST=CERT.pem,KEY.pem, or put "+
			"`upstream: {client_certificates: [{host: HOST, cert_file: CERT.pem, key_file: KEY.pem}]}` in the policy; the program can stay as it is. "+
			"For a proxy, name an HTTP one in upstream.proxy.",
			"The client asked for a SOCKS proxy on loopback, as Playwright does for clientCertificates, but only the network gate connects to sites."), true
	}
	var hosts []string
	for _, c := range p.Upstream.ClientCertificates {
		hosts = append(hosts, c.Host)
	}
	return Decision{Verdict: Allow, Message: "The client's SOCKS proxy on loopback is taken for Playwright's clientCertificates, and is not used. " +
		"The network gate presents the policy's certificates, to these hosts only: " + strings.Join(hosts, ", ") + "."}, true
}
