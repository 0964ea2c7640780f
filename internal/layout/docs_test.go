package layout

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

func TestSecurityNamesTestsThatExist(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(testenv.Root(), "SECURITY.md"))
	if err != nil {
		t.Fatal(err)
	}
	var folder, tests string
	checked := 0
	for _, match := range regexp.MustCompile("`([a-z0-9/]+)`: |`(Test\\w+)`").FindAllStringSubmatch(string(text), -1) {
		if match[1] != "" {
			folder, tests = match[1], ""
			files, _ := filepath.Glob(filepath.Join(testenv.Root(), folder, "*_test.go"))
			for _, file := range files {
				source, _ := os.ReadFile(file)
				tests += string(source)
			}
			continue
		}
		if checked++; !strings.Contains(tests, "func "+match[2]+"(") {
			t.Errorf("SECURITY.md names %s, which is not in %s", match[2], folder)
		}
	}
	if checked == 0 {
		t.Error("SECURITY.md names no test")
	}
}
