// Package layout holds the tests that keep the checkout in its shape.
package layout

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

const otherInternal = "internal"

// A package may import its own parts and those of earlier tiers. The first
// tier holds the leaves, which import nothing of ours.
var tiers = [][]string{
	{"internal/box/ownport", "internal/gate/dom", "internal/text/plaintext", "internal/quickio", "internal/box/seccomp", "internal/guard/standin", "internal/testenv", "internal/text/weburl", "internal/text/yamlfile", "deploy"},
	{"internal/gate/payload"},
	{"policy"},
	{"internal/gate/pagestate", "internal/guard/injection", "internal/guard/placeholders"},
	{"audit"},
	{"sandbox"},
	{"proxy", "cdpgate"},
	{"internal/gate/approval", "internal/gate/arbiter"},
	{"internal/box/browser", "internal/box/agent"},
	{otherInternal},
	{"internal/run/supervisor"},
	{"cmd/sallyport"},
}

// place returns the longest entry of tiers that holds a package, and its tier.
func place(pkg string) (entry string, tier int) {
	for i, entries := range tiers {
		for _, e := range entries {
			if strings.HasPrefix(pkg+"/", e+"/") && len(e) > len(entry) {
				entry, tier = e, i
			}
		}
	}
	return entry, tier
}

func mayImport(from, to string) bool {
	fromEntry, fromTier := place(from)
	toEntry, toTier := place(to)
	switch {
	case fromEntry == "" || toEntry == "":
		return false
	case fromEntry == toEntry:
		return true
	case toEntry == "internal/testenv":
		return strings.HasPrefix(from, "internal/e2e/") // it must stay out of the binary
	case fromTier == toTier:
		return fromTier > 0 && strings.HasPrefix(from, "internal/") // neither gate imports the other
	}
	return toTier < fromTier
}

func TestTheRuleItself(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     bool
	}{
		{"proxy", "policy", true},
		{"policy", "internal/text/plaintext", true},
		{"cdpgate", "cdpgate/frame", true},
		{"internal/gate/arbiter", "internal/gate/approval", true},
		{"internal/run/supervisor", "internal/service/metrics", true},
		{"policy", "audit", false},
		{"proxy", "cdpgate/frame", false},
		{"cdpgate", "proxy", false},
		{"internal/box/agent", "internal/service/metrics", false},
		{"internal/service/metrics", "internal/run/supervisor", false},
		{"internal/text/plaintext", "policy", false},
		{"cmd/sallyport", "internal/testenv", false},
		{"policyextra", "policy", false},
	} {
		if got := mayImport(c.from, c.to); got != c.want {
			t.Errorf("mayImport(%s, %s) = %v", c.from, c.to, got)
		}
	}
}

type goPackage struct {
	ImportPath                         string
	Imports, TestImports, XTestImports []string
}

func packages(t *testing.T) (all []goPackage) {
	list := exec.Command("go", "list", "-json=ImportPath,Imports,TestImports,XTestImports", "./...")
	list.Dir, list.Stderr = testenv.Root(), os.Stderr
	output, err := list.Output()
	testenv.Check(t, err)
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var pkg goPackage
		testenv.Check(t, decoder.Decode(&pkg))
		all = append(all, pkg)
	}
	return all
}

func TestPropertyTestsAreSeeded(t *testing.T) {
	const seeded = "sallyport/internal/testenv/seeded"
	for _, pkg := range packages(t) {
		if imports := slices.Concat(pkg.TestImports, pkg.XTestImports); slices.Contains(imports, "pgregory.net/rapid") && !slices.Contains(imports, seeded) {
			t.Errorf("the tests of %s use rapid, and must import %s", pkg.ImportPath, seeded)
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

func TestTopLevelStaysSmall(t *testing.T) {
	allowed := strings.Fields("cmd proxy sandbox cdpgate policy audit scripts testdata internal docs deploy go.mod go.sum Makefile")
	const buildOutput = "bin"
	documentOrDotFile := regexp.MustCompile(`^(\..+|[A-Z_]+(\.md)?)$`)
	entries, err := os.ReadDir(testenv.Root())
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if !slices.Contains(allowed, name) && name != buildOutput && !documentOrDotFile.MatchString(name) {
			t.Errorf("%s does not belong at the top level: move it under internal, scripts, docs or testdata", name)
		}
	}
}
