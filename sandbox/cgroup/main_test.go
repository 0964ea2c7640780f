package cgroup

import (
	"context"
	"fmt"
	"os"
	"testing"

	"sallyport/sandbox"
)

const (
	// unprivilegedVariable makes the test binary try to start boxes as a user who has no cgroups.
	unprivilegedVariable = "CGROUP_TEST_UNPRIVILEGED"
	ordinaryID           = 4242
)

func TestMain(m *testing.M) {
	sandbox.Init()
	if os.Getenv(unprivilegedVariable) != "" {
		if err := startWithoutCgroups(); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	_, _ = CheckLimits() // On v2 it needs this process alone in its cgroup. Tests ask again.
	os.Exit(m.Run())
}

type limitedSpec struct {
	sandbox.Spec
	limits Limits
}

// limited is a box that runs a bash script with the host's programs.
func limited(l Limits, script string) limitedSpec {
	spec := sandbox.Spec{Path: "/bin/bash", Args: []string{"-ec", script}, Env: []string{"PATH=/usr/bin:/bin"}}
	for _, path := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		if _, err := os.Stat(path); err == nil {
			spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: path, Target: path})
		}
	}
	return limitedSpec{spec, l}
}

func startBox(ctx context.Context, spec limitedSpec) (*Box, error) {
	return Start(spec.limits, func(enter func(*os.Process) error) (*sandbox.Box, error) {
		spec.BeforeSetUp = enter
		return sandbox.Start(ctx, spec.Spec)
	})
}

func mustStart(t testing.TB, spec limitedSpec) *Box {
	t.Helper()
	box, err := startBox(t.Context(), spec)
	must(t, err)
	t.Cleanup(box.Kill)
	return box
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
