package redirect

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sallyport/internal/box/agent"
)

// systemBundles are where distributions keep the authorities that they trust.
var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// Network adds to an overlay from Browsers what an agent with a network of its own needs, and returns the variables for that.
// authority is the network gate's certificate, in PEM.
func Network(o agent.Overlay, authority []byte) (env []string) {
	useOurResolver(o)
	return trustAuthority(o, authority)
}

// useOurResolver replaces the host's addresses, none of which the agent can reach.
func useOurResolver(o agent.Overlay) {
	host, _ := os.Hostname() // Without one, the line names localhost alone.
	for name, content := range map[string]string{
		"hosts":       "127.0.0.1 localhost " + host + "\n",
		"resolv.conf": "nameserver " + agent.ResolverAddress + "\nsearch .\n",
	} {
		o.Files[name] = agent.OverlayFile{Content: []byte(content), Mode: 0o644}
		o.Replace["/etc/"+name] = name
	}
}

// trustAuthority adds a certificate to what the agent's clients trust, and takes nothing from that.
func trustAuthority(o agent.Overlay, certificate []byte) (env []string) {
	extended := map[string]string{}
	extend := func(base string) (name string) {
		if name = extended[base]; name == "" {
			var theirs []byte
			if isRegular(base) {
				theirs, _ = os.ReadFile(base) // Then the agent could not read it either.
			}
			name = fmt.Sprintf("authorities-%d.pem", len(extended))
			extended[base] = name
			o.Files[name] = agent.OverlayFile{Content: slices.Concat(theirs, []byte("\n"), certificate), Mode: 0o444}
		}
		return name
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
		env = append(env, name+"="+filepath.Join(o.Dir, extend(base)))
	}
	if system != "" {
		o.Replace[system] = extend(system) // For a process that is started without the variables.
	}
	return env
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
