package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"
)

func newManCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "man FOLDER",
		Short:  "Write the man pages, for a package",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := writeManPages(cmd.Root(), args[0]); err != nil {
				return exitError{code: exitFailure, err: err}
			}
			return nil
		},
	}
}

func writeManPages(root *cobra.Command, folder string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	root.DisableAutoGenTag = true
	escapeMarkdown(root)
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Sallyport " + buildVersion(), Manual: "Sallyport Manual"}, folder)
}

// escapeMarkdown keeps help such as "*.yaml, *.yml" as it is, since cobra reads it as Markdown.
func escapeMarkdown(cmd *cobra.Command) {
	escaper := strings.NewReplacer("*", `\*`, "<", `\<`)
	lines := strings.Split(cmd.Long, "\n")
	for i, line := range lines {
		if !strings.HasPrefix(line, "\t") { // a code block takes no escapes
			lines[i] = escaper.Replace(line)
		}
	}
	cmd.Long = strings.Join(lines, "\n")
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage = escaper.Replace(flag.Usage) })
	for _, child := range cmd.Commands() {
		escapeMarkdown(child)
	}
}
