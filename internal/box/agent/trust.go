package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// systemBundles are where distributions keep the authorities that they trust.
var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// trustAuthority adds the gate's certificate to what the agent's clients trust, and takes nothing from that.
func trustAuthority(certificate []byte, scratch string) error {
	extended := map[string]string{}
	extend := func(base string) (path string, err error) {
		if path = extended[base]; path == "" {
			var theirs []byte
			if isRegular(base) {
				theirs, _ = os.ReadFile(base) // Then the agent could not read it either.
			}
			path = filepath.Join(scratch, fmt.Sprintf("authorities-%d.pem", len(extended)))
			extended[base], err = path, os.WriteFile(path, slices.Concat(theirs, []byte("\n"), certificate), 0o444)
		}
		return path, err
	}
	var system string
	if at := slices.IndexFunc(systemBundles, isRegular); at >= 0 {
		system = systemBundles[at]
	}
	// Node adds its file to its own roots. The others use theirs alone, so with no bundle to extend they stay unset.
	bases := map[string]string{"NODE_EXTRA_CA_CERTS": os.Getenv("NODE_EXTRA_CA_CERTS")}
	for name, base := range map[string]string{
		"SSL_CERT_FILE": os.Getenv("SSL_CERT_FILE"), "CURL_CA_BUNDLE": cmp.Or(os.Getenv("CURL_CA_BUNDLE"), os.Getenv("SSL_CERT_FILE")),
		"REQUESTS_CA_BUNDLE": cmp.Or(os.Getenv("REQUESTS_CA_BUNDLE"), os.Getenv("CURL_CA_BUNDLE")),
	} {
		if base = cmp.Or(base, system); isRegular(base) {
			bases[name] = base
		}
	}
	for name, base := range bases {
		path, err := extend(base)
		if err != nil {
			return err
		}
		_ = os.Setenv(name, path) // It cannot fail.
	}
	if system == "" {
		return nil
	}
	path, err := extend(system)
	if err != nil {
		return err
	}
	return cover(path, system) // For a process that is started without the variables.
}
