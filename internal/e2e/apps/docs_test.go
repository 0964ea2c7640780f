package apps

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

func TestDocsGiveThePoliciesAndCountsThatAreTested(t *testing.T) {
	docs := testenv.ReadFile(t, filepath.Join(testenv.Root(), "docs/applications.md"))
	for _, task := range tasks {
		commits := 0
		for _, s := range task.steps {
			if !s.harmless {
				commits++
			}
		}
		row := fmt.Sprintf("| %s | %d | %d | %d |", task.title, commits, commits, len(task.steps))
		for _, want := range []string{row, "```yaml\n" + task.policy(t) + "```"} {
			if !strings.Contains(docs, want) {
				t.Errorf("docs/applications.md lacks:\n%s", want)
			}
		}
	}
}
