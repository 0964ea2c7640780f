package supervisor

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
)

// certificateFiles are those of upstream.client_certificates. With a key, the agent could sign in from anywhere, and for good.
func (s *Setup) certificateFiles() (files []string) {
	for _, c := range s.Policy.Upstream.ClientCertificates {
		files = append(files, c.CertFile, c.KeyFile)
	}
	return files
}

// certificateStandIns gives what the agent finds in each of those files: a certificate that nobody trusts, and its key.
// A program that names the files loads them itself, and would stop at an empty one or at a pair that does not match.
func (s *Setup) certificateStandIns() (map[string]string, error) {
	files := s.certificateFiles()
	if len(files) == 0 {
		return nil, nil
	}
	pair, err := untrustedPair()
	if err != nil {
		return nil, fmt.Errorf("cannot make a stand-in for the client certificates: %w", err)
	}
	standIns := map[string]string{}
	for _, file := range files {
		standIns[file] = pair
	}
	return standIns, nil
}

func untrustedPair() (string, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", err
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "Sallyport stand-in"}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return "", err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), err
}
