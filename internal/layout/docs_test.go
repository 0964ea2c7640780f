package layout

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/skips"
)

func hasTest(t *testing.T, folder, name string) bool {
	files, _ := filepath.Glob(filepath.Join(testenv.Root(), folder, "*_test.go"))
	return slices.ContainsFunc(files, func(file string) bool { return strings.Contains(testenv.ReadFile(t, file), "func "+name+"(") })
}

// markOf is what internal/e2e/README.md has to say of a test that `make test` may not run.
func markOf(folder, test string) string {
	if need := skips.Find(folder, test); need != nil {
		return need.Mark
	}
	for _, suite := range []string{"vm", "node", "deploy"} {
		if strings.HasPrefix(folder, "internal/e2e/"+suite) {
			return "`make test-" + suite + "`"
		}
	}
	return ""
}

func TestTheTableOfGuaranteesNamesTestsThatExistAndMarksThoseThatMayNotRun(t *testing.T) {
	text := testenv.ReadFile(t, filepath.Join(testenv.Root(), "internal/e2e/README.md"))
	folder, checked := "", 0
	for _, match := range regexp.MustCompile("`([a-z0-9/]+)`: |`(Test\\w+)`(?: \\(([^)]+)\\))?").FindAllStringSubmatch(text, -1) {
		if match[1] != "" {
			folder = match[1]
			continue
		}
		test, mark := match[2], match[3]
		if checked++; !hasTest(t, folder, test) {
			t.Errorf("internal/e2e/README.md names %s, which is not in %s", test, folder)
		}
		if want := markOf(folder, test); mark != want {
			t.Errorf("internal/e2e/README.md marks %s with (%s), want (%s)", test, mark, want)
		}
	}
	if checked == 0 {
		t.Error("internal/e2e/README.md names no test")
	}
}

func TestEachTestThatMaySkipExists(t *testing.T) {
	for _, need := range skips.Needs {
		for folder, tests := range need.Tests {
			for test := range strings.FieldsSeq(tests) {
				if test, _, _ = strings.Cut(test, "/"); !hasTest(t, folder, test) {
					t.Errorf("package skips lists %s, which is not in %s", test, folder)
				}
			}
		}
	}
}
