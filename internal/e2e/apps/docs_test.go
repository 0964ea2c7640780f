package apps

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

func TestDocsGiveThePoliciesAndCountsThatAreTested(t *testing.T) {
	docs := testenv.ReadFile(t, filepath.Join(testenv.Root(), "internal/e2e/apps/README.md"))
	for _, task := range tasks {
		commits := len(task.commits)
		wants := []string{fmt.Sprintf("| %s | %d | %d | %d |", task.title, commits, commits+task.others, commits+task.undecodable)}
		if task.published {
			wants = append(wants, "```yaml\n"+task.policy(t)+"```")
		}
		for _, want := range wants {
			if !strings.Contains(docs, want) {
				t.Errorf("internal/e2e/apps/README.md lacks:\n%s", want)
			}
		}
	}
}
