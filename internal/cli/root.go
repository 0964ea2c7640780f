package cli

import (
	"github.com/spf13/cobra"

	"sallyport/internal/state/statedir"
)

// NewRootCommand returns the tree of all commands.
func NewRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "sallyport",
		Short:         "Run a browser agent's Chromium in a box with two gates",
		Example:       "  sallyport run --read docs.example.com -- python agent.py",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().String("state-dir", "", "`folder` for records, keys and secrets (default $SALLYPORT_STATE_DIR, else systemd's or XDG's)")
	root.AddCommand(
		newRunCommand(),
		newServeCommand(),
		newHubCommand(),
		newMCPCommand(),
		newCheckCommand(),
		newInitCommand(),
		newQuestionsCommand(),
		newApproveCommand(),
		newDeclineCommand(),
		newConsoleCommand(),
		newReportCommand(),
		newAuditCommand(),
		newSecretCommand(),
		newFlowsCommand(),
		newTokenCommand(),
		newLearnCommand(),
		newEvalCommand(),
		newDoctorCommand(),
		newDemoCommand(),
		newBrowserCommand(),
		newManCommand(),
		newVersionCommand(),
	)
	root.AddCommand(newRunCommands()...)
	addHelp(root)
	return root
}

// execute runs one command line and returns the exit status.
func execute(args []string) int {
	root := NewRootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	return exitStatus(root.ErrOrStderr(), cmd, err)
}

func stateDir(cmd *cobra.Command) (string, error) {
	flag, err := cmd.Flags().GetString("state-dir")
	if err != nil {
		return "", err
	}
	return statedir.Resolve(flag)
}
