package layout

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

// core is every package that must be right so that nothing reaches an undeclared host, and no write leaves without
// a rule or a person. Each may import only those in its own line or an earlier one.
var core = [][]string{
	{"internal/text/plaintext", "internal/text/weburl", "internal/text/yamlfile", "internal/state/safefile"},
	{"internal/box/linux", "internal/box/ownport", "internal/box/seccomp"},
	{"internal/gate/dom", "internal/gate/payload"},
	{"policy", "policy/internal/syntax"},
	{"audit", "audit/internal/format", "audit/redact"},
	{"internal/gate/pagestate"},
	{"sandbox"},
	{"proxy", "proxy/hook", "proxy/internal/dotted", "proxy/internal/h1", "proxy/internal/h2", "proxy/internal/message", "proxy/internal/origintls"},
	{"cdpgate", "cdpgate/frame", "cdpgate/wire", "cdpgate/internal/methods", "cdpgate/internal/page"},
	{"internal/gate/approval", "internal/gate/mask", "internal/gate/arbiter"},
	{"internal/box/agent", "internal/box/browser", "internal/box/tunnel"},
}

// maxCoreLines counts comments, blank lines and embedded scripts, and no tests. Lower it when the core shrinks.
const maxCoreLines = 30_300

// lineInCore returns -1 for a package outside it.
func lineInCore(pkg string) int {
	return slices.IndexFunc(core, func(line []string) bool { return slices.Contains(line, pkg) })
}

func under(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
}

func mayImport(from, to string) bool {
	switch {
	case under(from, "proxy") && under(to, "cdpgate"), under(from, "cdpgate") && under(to, "proxy"):
		return false
	case under(to, "internal/testenv"): // It must stay out of the binary.
		return under(from, "internal/e2e", "internal/testenv")
	case lineInCore(from) >= 0:
		return lineInCore(to) >= 0 && lineInCore(to) <= lineInCore(from)
	case under(to, "internal/run/supervisor"): // It holds the arbiter, and so could answer its questions.
		return under(from, "internal/cli", "internal/service/pool", "internal/service/remoterun", "internal/service/server", "internal/tools", "internal/e2e")
	}
	return true
}

func TestTheRuleItself(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     bool
	}{
		{"proxy", "policy", true},
		{"policy", "internal/text/plaintext", true},
		{"cdpgate", "cdpgate/frame", true},
		{"cdpgate/takeover", "cdpgate", true},
		{"internal/gate/arbiter", "internal/gate/approval", true},
		{"internal/run/supervisor", "internal/service/metrics", true},
		{"policy", "audit", false},
		{"proxy", "cdpgate/frame", false},
		{"cdpgate", "proxy", false},
		{"cdpgate", "cdpgate/takeover", false},
		{"internal/gate/arbiter", "internal/guard/budget", false},
		{"internal/box/agent", "internal/service/metrics", false},
		{"internal/service/metrics", "internal/run/supervisor", false},
		{"internal/text/plaintext", "policy", false},
		{"cmd/sallyport", "internal/testenv", false},
	} {
		if got := mayImport(c.from, c.to); got != c.want {
			t.Errorf("mayImport(%s, %s) = %v", c.from, c.to, got)
		}
	}
}

func TestImportsKeepTheirOrder(t *testing.T) {
	checked := 0
	for _, pkg := range packages(t) {
		from := strings.TrimPrefix(pkg.ImportPath, "sallyport/")
		for _, path := range pkg.Imports {
			to, ours := strings.CutPrefix(path, "sallyport/")
			if !ours {
				continue
			}
			checked++
			if !mayImport(from, to) {
				t.Errorf("%s may not import %s: declare an interface where it is used, or move the code", from, to)
			}
		}
	}
	if checked == 0 {
		t.Error("found no import to check")
	}
}

func TestTheCoreIsListedWholeAndStaysSmall(t *testing.T) {
	lines, found := 0, 0
	for _, pkg := range packages(t) {
		name := strings.TrimPrefix(pkg.ImportPath, "sallyport/")
		if lineInCore(name) < 0 {
			if under(name, "internal/gate", "internal/box") {
				t.Errorf("%s is not listed as core: list it, or move it", name)
			}
			continue
		}
		found++
		for _, file := range slices.Concat(pkg.GoFiles, pkg.EmbedFiles) {
			lines += strings.Count(testenv.ReadFile(t, filepath.Join(pkg.Dir, file)), "\n")
		}
	}
	if listed := len(slices.Concat(core...)); found != listed {
		t.Errorf("%d packages are listed as core, and %d of them exist", listed, found)
	}
	if t.Logf("the core has %d lines", lines); lines > maxCoreLines {
		t.Errorf("that is over %d: put the feature outside it, behind a hook", maxCoreLines)
	}
}
