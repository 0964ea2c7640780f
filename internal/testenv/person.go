package testenv

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// Person is a browser at the console. See playwright-console.js for the names that its scripts may use.
type Person struct {
	scripts *json.Encoder
	replies *json.Decoder
}

// NewPerson starts Chromium, with any further flags, until the test ends.
func NewPerson(t testing.TB, flags ...string) *Person {
	argv := append(Node(t, "playwright-console.js", HeadlessShell(t)), flags...)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	Check(t, err)
	stdout, err := cmd.StdoutPipe()
	Check(t, err)
	Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = cmd.Wait()
	})
	return &Person{json.NewEncoder(stdin), json.NewDecoder(stdout)}
}

// Does runs a Playwright script, which finds the values in args, and returns what it returns.
func (p *Person) Does(t testing.TB, script string, args ...any) any {
	t.Helper()
	encoded, err := json.Marshal(args)
	Check(t, err)
	Check(t, p.scripts.Encode(fmt.Sprintf("const args = %s;\n%s", encoded, script)))
	var reply struct {
		Value any
		Error string
	}
	Check(t, p.replies.Decode(&reply))
	if reply.Error != "" {
		t.Fatal(reply.Error)
	}
	return reply.Value
}

// TrustKey is the flag with which Chromium accepts the certificate in a PEM file, under any name.
func TrustKey(t testing.TB, certFile string) string {
	t.Helper()
	block, _ := pem.Decode([]byte(ReadFile(t, certFile)))
	certificate, err := x509.ParseCertificate(block.Bytes)
	Check(t, err)
	return "--ignore-certificate-errors-spki-list=" + (&authority{root: certificate}).spki()
}
