// Package apps runs ordinary Playwright programs against real web applications.
// `make test-apps` runs it; other runs check only that the docs agree with it.
package apps

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/webapp"
)

const taskTimeout = 3 * time.Minute

func TestMain(m *testing.M) { testenv.Main(m) }

// eachTask runs a test once for every task, on a fresh application.
func eachTask(t *testing.T, test func(*testing.T, task, *webapp.App)) {
	eachOf(t, func(task) bool { return true }, test)
}

func eachOf(t *testing.T, wanted func(task) bool, test func(*testing.T, task, *webapp.App)) {
	if os.Getenv("SALLYPORT_TEST_APPS") != "1" {
		t.Skip("run by make test-apps")
	}
	for _, task := range tasks {
		if wanted(task) {
			t.Run(task.name, func(t *testing.T) { test(t, task, task.start(t)) })
		}
	}
}

func (k task) policy(t *testing.T) string {
	return testenv.ReadFile(t, filepath.Join(testenv.Root(), "testdata/apps", k.name+".yaml"))
}

func program(name string) []string {
	root := testenv.Root()
	return []string{root + "/.tools/venv/bin/python", "-B", root + "/testdata/apps/" + name + ".py"}
}

func (k task) command() []string { return program(k.name + "_task") }

func (k task) finalState() string { return k.commits[len(k.commits)-1].state }

// launch starts a command that has to succeed, and returns a channel that closes when it has ended.
func launch(t *testing.T, home *testenv.Home, command []string, env ...string) <-chan struct{} {
	t.Helper()
	cmd := home.Command(t, command...)
	cmd.Env = slices.Concat(cmd.Env, []string{"APP_USER=" + webapp.User, "APP_PASSWORD=" + webapp.Password}, env)
	started := testenv.Start(t, cmd)
	timeout := time.AfterFunc(taskTimeout, started.End)
	t.Cleanup(func() {
		// A page may throw when its write is refused.
		if timeout.Stop(); !t.Failed() && strings.Contains(started.Exits(t, 0), "page error:") && !slices.Contains(command, "--read-only") {
			t.Error("a page failed")
		}
	})
	return started.Done()
}
