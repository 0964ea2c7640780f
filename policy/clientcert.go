package policy

import (
	"errors"
	"fmt"
	"strings"

	"sallyport/policy/internal/syntax"
)

// ClientCertificate is one entry of upstream.client_certificates.
type ClientCertificate struct {
	Host              string // normalised, with its port unless that is 443
	CertFile, KeyFile string // PEM; they may be one file
}

func (r *reader) readClientCertificates(f syntax.Field) {
	for item := range r.List(f) {
		fields := r.Section(item, "host", "cert_file", "key_file")
		r.Require(item, fields, "host", "cert_file")
		host := r.declaredSite(fields["host"], assetsRight)
		if err := r.policy.addClientCertificate(host, r.FilePath(fields["cert_file"]), r.FilePath(fields["key_file"])); err != nil {
			r.Reject(fields["host"], "%v", err)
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
	switch {
	case s.wildcard():
		return errors.New("a certificate cannot go to a wildcard; name each host that asks for it")
	case strings.HasPrefix(entry.Host, "http://"):
		return errors.New("plain HTTP has no certificates; name a host that speaks HTTPS")
	case p.certified[entry.Host]:
		return fmt.Errorf("%s has a client certificate already; keep one", s)
	default:
		p.Upstream.ClientCertificates, p.certified[entry.Host] = append(p.Upstream.ClientCertificates, entry), true
		return nil
	}
}
