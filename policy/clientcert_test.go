package policy

import (
	"fmt"
	"strings"
	"testing"
)

const certificateHead = "version: 1\nname: p\nhosts: {allow_wildcards: true, allow_ports: [8443], read: [a.test, 'b.test:8443', '*.c.test']}\n"

func TestClientCertificatesComeFromThePolicyAndTheFlag(t *testing.T) {
	base, err := parse("/etc/p.yaml", []byte(certificateHead+`upstream:
  client_certificates:
    - {host: A.test, cert_file: a.pem, key_file: /keys/a.key}
    - {host: "b.test:8443", cert_file: both.pem}`))
	if err != nil {
		t.Fatal(err)
	}
	p, err := Build(base, Overrides{Read: []string{"d.test"}, ClientCertificates: []string{"x.c.test=c.pem,c.key", "d.test:443=d.pem"}})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, fmt.Sprint(p.Upstream.ClientCertificates),
		"[{a.test /etc/a.pem /keys/a.key} {b.test:8443 /etc/both.pem /etc/both.pem} {x.c.test c.pem c.key} {d.test d.pem d.pem}]")
	equal(t, len(base.Upstream.ClientCertificates), 2)
	equal(t, fmt.Sprint(p.Private("b.test"), p.Private("y.c.test")), "true false")

	for flag, want := range map[string]string{
		"a.test": "write HOST=CERT,KEY", "x.c.test=c.pem,": "write HOST=CERT,KEY", "e.test=e.pem": "not declared",
		"*.c.test=c.pem": "wildcard", "a.test=again.pem": "already",
	} {
		if _, err := Build(base, Overrides{ClientCertificates: []string{flag}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("--client-cert %s: %v", flag, err)
		}
	}
	for entry, want := range map[string]string{
		"{host: a.test}": "cert_file", "{host: e.test, cert_file: e.pem}": "not declared", "{host: '*.c.test', cert_file: c.pem}": "wildcard",
	} {
		_, err := parse("p.yaml", []byte(certificateHead+"upstream: {client_certificates: ["+entry+"]}"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", entry, err)
		}
	}
}

func TestOnlyPlaywrightsCertificateProxyIsLeftOut(t *testing.T) {
	with := mustParse(t, certificateHead+"upstream: {client_certificates: [{host: a.test, cert_file: a.pem}]}")
	without := mustParse(t, certificateHead)
	for asked, want := range map[string]bool{
		"socks5://127.0.0.1:41234": true,
		"socks5://127.0.0.1:9050":  false, "socks5://127.0.0.1:1080": false, "socks5://proxy.test:41234": false,
		"http://127.0.0.1:41234": false, "socks5://127.0.0.1:41234,evil.test": false,
	} {
		if d := with.JudgeProxy(asked, ""); (d.Verdict == Allow) != want || d.Message == "" {
			t.Errorf("%q: %+v", asked, d)
		}
		equal(t, without.JudgeProxy(asked, "").Reason, ReasonProxy)
	}
}
