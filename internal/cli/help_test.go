package cli

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"sallyport/internal/testenv"
)

func TestEachHelpTextBelongsToACommand(t *testing.T) {
	shown := map[string]bool{}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		shown[cmd.Long] = true
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(NewRootCommand())
	files, err := fs.Glob(helpTexts, "help/*")
	testenv.Check(t, err)
	for _, file := range files {
		if !shown[strings.TrimSpace(testenv.ReadFile(t, file))] {
			t.Errorf("no command shows %s", file)
		}
	}
}
