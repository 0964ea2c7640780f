package testenv

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

const ownProcessVariable = "SALLYPORT_TEST_OWN_PROCESS"

// ThisTest returns the command line that runs the calling top-level test again.
func ThisTest(t testing.TB) []string {
	t.Helper()
	self, err := os.Executable()
	Check(t, err)
	name, _, _ := strings.Cut(t.Name(), "/")
	return []string{self, "-test.v", "-test.run=^" + name + "$"}
}

// InOwnProcess runs a test in a process that starts with these variables, for what Go reads only once.
func InOwnProcess(t *testing.T, variables []string, test func()) {
	t.Helper()
	if os.Getenv(ownProcessVariable) == t.Name() {
		test()
		return
	}
	argv := ThisTest(t)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(append(os.Environ(), variables...), ownProcessVariable+"="+t.Name())
	Run(t, cmd, 0, "--- PASS: "+t.Name())
}
