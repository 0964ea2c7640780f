package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Installed returns the full path of a file in the checkout, or calls Missing.
func Installed(t testing.TB, path string) string {
	t.Helper()
	full := filepath.Join(Root(), path)
	if _, err := os.Stat(full); err != nil {
		Missing(t, path)
	}
	return full
}

// Node returns the command that runs a script of testdata/clients.
func Node(t testing.TB, script string, args ...string) []string {
	t.Helper()
	NodeModules(t)
	return append([]string{"node", Installed(t, "testdata/clients/"+script)}, args...)
}

// NodeModules returns the folder of the pinned Node packages.
func NodeModules(t testing.TB) string {
	t.Helper()
	return filepath.Dir(Installed(t, "testdata/clients/node_modules/.installed"))
}

// Playwright returns the command that runs some steps, which have `chromium` and may await.
func Playwright(t testing.TB, steps string) []string {
	t.Helper()
	const start = `const {chromium} = require(process.argv[1]); (async () => {`
	return []string{"node", "--eval", start + steps + "\n})()", filepath.Join(NodeModules(t), "playwright")}
}

// LaunchAndLeave is the least that an agent must do for its run to be ok: it starts a browser, and closes it.
var LaunchAndLeave = []string{"sh", "-c", `: | "$CHROME_PATH" --headless --remote-debugging-pipe 3<&0 4>&1 | cat`}

// Python returns the command that runs a script of testdata/clients, with its output unbuffered.
func Python(t testing.TB, script string, args ...string) []string {
	t.Helper()
	Installed(t, ".tools/venv/.installed-all")
	return append([]string{Installed(t, ".tools/venv/bin/python"), "-u", Installed(t, "testdata/clients/"+script)}, args...)
}
