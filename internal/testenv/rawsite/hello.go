package rawsite

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
)

// Hello is what a connection's handshake showed. It is empty for plain HTTP.
type Hello struct {
	ServerName, JA4 string
	Resumed         bool
}

// ja4 is the JA4 fingerprint of a hello over TCP, with a server name, whose first protocol is spelled in letters and digits.
func ja4(hello *tls.ClientHelloInfo) string {
	const serverName, alpn = "0000", "0010"
	ciphers, extensions := hexes(hello.CipherSuites), hexes(hello.Extensions)
	version := map[string]string{"0304": "13", "0303": "12"}[slices.Max(hexes(hello.SupportedVersions))]
	protocol := "00"
	if len(hello.SupportedProtos) > 0 {
		first := hello.SupportedProtos[0]
		protocol = first[:1] + first[len(first)-1:]
	}
	counts := fmt.Sprintf("t%sd%02d%02d%s", version, len(ciphers), len(extensions), protocol)
	extensions = slices.DeleteFunc(extensions, func(e string) bool { return e == serverName || e == alpn })
	slices.Sort(ciphers)
	slices.Sort(extensions)
	second := sha256.Sum256([]byte(strings.Join(ciphers, ",")))
	third := sha256.Sum256([]byte(strings.Join(extensions, ",") + "_" + strings.Join(hexes(hello.SignatureSchemes), ",")))
	return fmt.Sprintf("%s_%x_%x", counts, second[:6], third[:6])
}

// hexes leaves out GREASE values.
func hexes[T ~uint16](values []T) (texts []string) {
	for _, v := range values {
		if v&0x0f0f != 0x0a0a || v>>8 != v&0xff {
			texts = append(texts, fmt.Sprintf("%04x", uint16(v)))
		}
	}
	return texts
}
