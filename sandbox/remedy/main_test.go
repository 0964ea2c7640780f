package remedy

import (
	"context"
	"fmt"
	"os"
	"testing"

	"sallyport/sandbox"
)

const (
	// setupVariable makes the test binary start a box on a system that is set up in the named way.
	setupVariable = "REMEDY_TEST_SETUP"
	ordinaryID    = 4242
)

var setups = map[string]func() error{
	"no namespaces": startWithNoNamespacesLeft,
	"masked proc":   startWithMaskedProc,
	"seccomp":       startUnderSeccomp,
	"plain":         startAndWait,
}

func TestMain(m *testing.M) {
	sandbox.Init()
	if setup := os.Getenv(setupVariable); setup != "" {
		if err := setups[setup](); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func startAndWait() error {
	spec := sandbox.Spec{Path: "/bin/true"}
	for _, path := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		if _, err := os.Stat(path); err == nil {
			spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: path, Target: path})
		}
	}
	box, err := sandbox.Start(context.Background(), spec)
	if err != nil {
		return Explain(err)
	}
	return box.Wait()
}
