package cli

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"sallyport/internal/demo/scripted"
	"sallyport/internal/demo/tour"
)

func newDemoCommand() *cobra.Command {
	t := tour.Tour{Out: os.Stdout}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a scripted agent file an expense claim on a bundled site",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return asFailure(showDemo(cmd, t)) },
	}
	cmd.Flags().BoolVar(&t.Yes, "yes", false, "approve the claim without asking")
	cmd.Flags().BoolVar(&t.Keep, "keep", false, "keep the temporary folder, with the policy and the record")
	cmd.AddCommand(&cobra.Command{
		Use:    "agent RECEIPT",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			url := os.Getenv("SALLYPORT_CDP_URL")
			if url == "" {
				return errors.New("this is the demo's agent; `sallyport demo` starts it")
			}
			return asFailure(scripted.FileClaim(cmd.Context(), cmd.OutOrStdout(), url, args[0]))
		},
	})
	return cmd
}

func showDemo(cmd *cobra.Command, t tour.Tour) error {
	binary, err := chooseBrowser(cmd, "")
	if err != nil {
		return err
	}
	t.Browser = binary.Path
	if t.Sallyport, err = os.Executable(); err != nil {
		return err
	}
	t.Agent = tour.Agent{About: "a fixed script with no model behind it", Command: []string{t.Sallyport, "demo", "agent"}, Policy: scripted.Policy}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return t.Show(ctx)
}

// asFailure tells a job that failed from a command line that was wrong.
func asFailure(err error) error {
	if err == nil {
		return nil
	}
	return exitError{code: exitFailure, err: err}
}
