// Package layout holds the tests that keep the checkout in its shape.
package layout

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

type goPackage struct {
	ImportPath, Dir                    string
	GoFiles, EmbedFiles                []string
	Imports, TestImports, XTestImports []string
}

func packages(t *testing.T) (all []goPackage) {
	list := exec.Command("go", "list", "-json=ImportPath,Dir,GoFiles,EmbedFiles,Imports,TestImports,XTestImports", "./...")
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

func TestInternalHasFewFoldersAndTheCommandOnlyMain(t *testing.T) {
	const maxFolders = 16
	folders, err := os.ReadDir(filepath.Join(testenv.Root(), "internal"))
	if testenv.Check(t, err); len(folders) > maxFolders {
		t.Errorf("internal has %d entries, over %d: put the new package in one of its groups", len(folders), maxFolders)
	}
	files, err := os.ReadDir(filepath.Join(testenv.Root(), "cmd", "sallyport"))
	if testenv.Check(t, err); len(files) != 1 || files[0].Name() != "main.go" {
		t.Errorf("cmd/sallyport holds %v: commands belong in internal/cli", files)
	}
}
