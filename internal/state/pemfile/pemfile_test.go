package pemfile

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"sallyport/internal/testenv"
	"sallyport/policy"
)

func TestABadFileIsNamedWithItsKey(t *testing.T) {
	notPEM := filepath.Join(t.TempDir(), "ca.der")
	testenv.Check(t, os.WriteFile(notPEM, []byte("0\x82"), 0o600))
	cert, _, _ := testenv.Certificate(t, t.TempDir())
	for _, c := range []struct {
		upstream policy.Upstream
		want     []string
	}{
		{policy.Upstream{CAFile: notPEM}, []string{"upstream.ca_file", notPEM, "no PEM certificate"}},
		{policy.Upstream{CAFile: notPEM + ".missing"}, []string{"upstream.ca_file", notPEM + ".missing"}},
		{policy.Upstream{CAFile: "/dev/zero"}, []string{"upstream.ca_file", "/dev/zero is larger than 16 MB"}},
		{
			policy.Upstream{ClientCertificates: []policy.ClientCertificate{{Host: "a.test", CertFile: cert, KeyFile: "/dev/zero"}}},
			[]string{"upstream.client_certificates: a.test", "/dev/zero is larger than 16 MB"},
		},
	} {
		_, _, err := Upstream(c.upstream)
		if err == nil {
			t.Fatalf("%+v was accepted", c.upstream)
		}
		testenv.Contains(t, err.Error(), c.want...)
	}
}

func TestAByteOrderMarkHidesNoBlock(t *testing.T) {
	cert, key, _ := testenv.Certificate(t, t.TempDir())
	text := testenv.ReadFile(t, cert)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	testenv.Check(t, err)
	for _, saved := range []string{"\ufeff" + text, wide} {
		testenv.Check(t, os.WriteFile(cert, []byte(saved), 0o600))
		if pair, err := KeyPair(cert, key); err != nil || len(pair.Certificate) != 2 {
			t.Errorf("the chain of two was not read from a file that starts with %q: %v", saved[:3], err)
		}
	}
}
