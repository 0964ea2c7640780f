package cli

import (
	"embed"
	"strings"

	"github.com/spf13/cobra"
)

// helpTexts holds what --help and the man pages say of each command, under the name of its man page.
// A table is indented by a tab, after an empty line, so that the man page keeps its columns.
//
//go:embed help/*.txt
var helpTexts embed.FS

// addHelp gives cmd and its subcommands their long descriptions. A command without a file keeps its summary.
func addHelp(cmd *cobra.Command) {
	if text, err := helpTexts.ReadFile("help/" + strings.ReplaceAll(cmd.CommandPath(), " ", "-") + ".txt"); err == nil {
		cmd.Long = strings.TrimSpace(string(text))
	}
	for _, child := range cmd.Commands() {
		addHelp(child)
	}
}
