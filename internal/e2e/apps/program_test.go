// Package apps runs ordinary Playwright programs against real web applications.
// `make test-apps` runs it; other runs check only that the docs agree with it.
package apps

import (
	"net/http"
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
	if os.Getenv("SALLYPORT_TEST_APPS") != "1" {
		t.Skip("run by make test-apps")
	}
	for _, task := range tasks {
		t.Run(task.name, func(t *testing.T) { test(t, task, task.start(t)) })
	}
}

func (k task) policy(t *testing.T) string {
	return testenv.ReadFile(t, filepath.Join(testenv.Root(), "testdata/apps", k.name+".yaml"))
}

func (k task) command() []string {
	root := testenv.Root()
	return []string{root + "/.tools/venv/bin/python", "-B", root + "/testdata/apps/" + k.name + "_task.py"}
}

// launch starts a command that has to succeed, and returns a channel that closes when it has ended.
func launch(t *testing.T, command []string) <-chan struct{} {
	t.Helper()
	cmd := testenv.NewHome(t).Command(t, command...)
	cmd.Env = append(cmd.Env, "APP_USER="+webapp.User, "APP_PASSWORD="+webapp.Password)
	program := testenv.Start(t, cmd)
	timeout := time.AfterFunc(taskTimeout, program.End)
	t.Cleanup(func() {
		if timeout.Stop(); !t.Failed() && strings.Contains(program.Exits(t, 0), "page error:") {
			t.Error("a page failed")
		}
	})
	return program.Done()
}

// wantDone checks that exactly these steps have reached the application and taken effect.
func (k task) wantDone(t *testing.T, app *webapp.App, state string, done []step) {
	t.Helper()
	var want, got []string
	for _, s := range done {
		if s.write != "" {
			want = append(want, s.write)
		}
		if s.state != "" {
			state = s.state
		}
	}
	for _, a := range app.Front.Arrivals() {
		if request := a.Method + " " + a.Path; a.Method != http.MethodGet && !slices.Contains(k.reads, request) {
			got = append(got, request)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("after %d steps these writes have arrived:\n%q\nwant:\n%q", len(done), got, want)
	}
	if got := app.State(t); got != state {
		t.Errorf("after %d steps the application holds %q, want %q", len(done), got, state)
	}
}

// The same writes and the same result without Sallyport show that the steps are the application's own.
func TestPlainChromium(t *testing.T) {
	eachTask(t, func(t *testing.T, task task, app *webapp.App) {
		fresh := app.State(t)
		<-launch(t, slices.Concat(task.command(), []string{testenv.Chromium(t)}, app.Front.ChromiumFlags()))
		task.wantDone(t, app, fresh, task.steps)
	})
}
