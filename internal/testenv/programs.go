package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait for an event. Only a failing test uses it up.
const Patience = 30 * time.Second

// Full is true under `make test-full`, where a test may take the size or the time that `make test` cannot spare.
func Full() bool { return os.Getenv("SALLYPORT_TEST_FULL") == "1" }

// Missing skips a test that lacks something, or fails it under SALLYPORT_TEST_STRICT=1.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("SALLYPORT_TEST_STRICT") == "1" {
		t.Fatalf("%s is missing; run scripts/setup.sh", what)
	}
	t.Skipf("%s is missing; run scripts/setup.sh", what)
}

// Chromium returns the path of the full browser.
func Chromium(t testing.TB) string {
	t.Helper()
	return onPath(t, "chromium")
}

// HeadlessShell returns the path of the headless shell.
func HeadlessShell(t testing.TB) string {
	t.Helper()
	return onPath(t, "chromium-headless-shell")
}

// AnyBrowser is a policy's line for a test that either browser can run. The shell starts in half the time.
func AnyBrowser(t testing.TB) string {
	t.Helper()
	if Full() {
		return "browser: {path: " + Chromium(t) + "}\n"
	}
	return "browser: {path: " + HeadlessShell(t) + "}\n"
}

func onPath(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Root returns the folder that holds go.mod.
func Root() string {
	dir, _ := os.Getwd()
	for ; len(dir) > 1; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testenv", "programs.go")); err == nil {
			return dir
		}
	}
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Sallyport returns $SALLYPORT_TEST_BINARY, or else builds the program, once
// and without the race detector. Main removes the build.
func Sallyport(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("SALLYPORT_TEST_BINARY"); path != "" {
		return path
	}
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var buildDir string

var build = sync.OnceValues(func() (string, error) {
	var err error
	if buildDir, err = os.MkdirTemp("", "sallyport-build-"); err != nil {
		return "", err
	}
	// The box re-executes the program under another uid.
	if err := os.Chmod(buildDir, 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(buildDir, "sallyport")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/sallyport")
	cmd.Dir = Root()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build sallyport: %w\n%s", err, out)
	}
	return path, nil
})

func removeBuild() {
	if buildDir != "" {
		_ = os.RemoveAll(buildDir)
	}
}
