// Package pemfile reads the certificates and keys that a policy or a flag names.
package pemfile

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sallyport/internal/state/smallfile"
	"sallyport/policy"
)

// maxFile holds some thousands of certificates, where a system's bundle has 150.
const maxFile = 16 << 20 //limit:pem-file

// Read returns a file's text without a byte order mark, which would hide its first block.
func Read(path string) ([]byte, error) {
	data, err := smallfile.Read(path, maxFile+1)
	if err != nil {
		return nil, err
	}
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s is larger than %d MB; name a PEM file with only what is needed", path, maxFile>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// KeyPair reads a certificate chain and its key, which may be in one file.
func KeyPair(certFile, keyFile string) (*tls.Certificate, error) {
	chain, err := Read(certFile)
	key := chain
	if err == nil && keyFile != certFile {
		key, err = Read(keyFile)
	}
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, err
	}
	return &pair, nil
}

// Authorities returns the text of upstream.ca_file, or nil if the policy names none.
func Authorities(u policy.Upstream) ([]byte, error) {
	if u.CAFile == "" {
		return nil, nil
	}
	text, err := Read(u.CAFile)
	if err != nil {
		return nil, fmt.Errorf("upstream.ca_file: %w", err)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("upstream.ca_file: %s holds no PEM certificate; convert a DER file with `openssl x509 -inform der`", u.CAFile)
	}
	return text, nil
}

// Upstream reads all that the network gate needs: the [Authorities], and the client certificates by host as in a URL.
func Upstream(u policy.Upstream) (authorities []byte, byHost map[string]*tls.Certificate, err error) {
	if authorities, err = Authorities(u); err != nil {
		return nil, nil, err
	}
	byHost = map[string]*tls.Certificate{}
	for _, entry := range u.ClientCertificates {
		if byHost[policy.EntryURL(entry.Host).Host], err = KeyPair(entry.CertFile, entry.KeyFile); err != nil {
			return nil, nil, fmt.Errorf("upstream.client_certificates: %s needs a certificate and its unencrypted key, in PEM: %w", entry.Host, err)
		}
	}
	return authorities, byHost, nil
}
