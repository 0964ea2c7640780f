package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	// superviseVariable makes the test binary a supervisor.
	superviseVariable = "SANDBOX_TEST_SUPERVISE"
	ordinaryID        = 4242
)

func TestMain(m *testing.M) {
	Init()
	if os.Getenv(superviseVariable) != "" {
		if err := superviseForever(); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func startAndWait() error {
	box, err := Start(context.Background(), shell("true"))
	if err != nil {
		return err
	}
	return box.Wait()
}

// shell is a box that runs a bash script with the host's programs.
func shell(script string, mounts ...Mount) Spec {
	spec := Spec{Path: "/bin/bash", Args: []string{"-ec", script}, Env: []string{"PATH=/usr/bin:/bin"}}
	for _, path := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		if _, err := os.Stat(path); err == nil {
			spec.Mounts = append(spec.Mounts, Mount{Source: path, Target: path})
		}
	}
	spec.Mounts = append(spec.Mounts, mounts...)
	return spec
}

func mustStart(t testing.TB, spec Spec) *Box {
	t.Helper()
	box, err := Start(t.Context(), spec)
	must(t, err)
	t.Cleanup(box.Kill)
	return box
}

// output runs a box to its successful end.
func output(t testing.TB, spec Spec) string {
	t.Helper()
	var out bytes.Buffer
	spec.Stdout, spec.Stderr = &out, &out
	if err := mustStart(t, spec).Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	return strings.TrimSpace(out.String())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this is about what root's box does")
	}
}

// rerun prepares the tests of what a box is like, for another kind of caller.
func rerun(t *testing.T) *exec.Cmd {
	folder, err := os.MkdirTemp("", "sandbox-test")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	must(t, os.Chmod(folder, 0o755))
	binary, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(folder, "test"), binary, 0o755))
	cmd := exec.Command(filepath.Join(folder, "test"), "-test.v", "-test.run=^TestBox")
	cmd.Dir = folder
	return cmd
}

func expectPass(t *testing.T, out []byte, err error) {
	t.Helper()
	if err != nil || !bytes.Contains(out, []byte("--- PASS: TestBoxWritesAsTheOwner")) {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestAsOrdinaryUser(t *testing.T) {
	needRoot(t)
	cmd := rerun(t)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryID, Gid: ordinaryID}}
	out, err := cmd.CombinedOutput()
	expectPass(t, out, err)
}

func TestAsRootWithGroups(t *testing.T) {
	needRoot(t)
	cmd := rerun(t)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Groups: []uint32{0, 6}}}
	out, err := cmd.CombinedOutput()
	expectPass(t, out, err)
}

// A container's root can make no id-mapped mount.
func TestAsRootWithoutSysAdmin(t *testing.T) {
	needRoot(t)
	runtime.LockOSThread() // never unlocked, so the weakened thread ends with the test
	must(t, unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_SYS_ADMIN, 0, 0, 0))
	out, err := rerun(t).CombinedOutput()
	expectPass(t, out, err)
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		must(b, startAndWait())
	}
}
