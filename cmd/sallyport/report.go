package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"sallyport/internal/report"
)

func newReportCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "report RUN",
		Short: "Say what a run sent, held and refused",
		Long: `Give Sallyport's own account of a run, whatever the agent claimed: what was sent, held and
refused, the last state of each form, and the result of --expect. RUN is a run's id, a unique
prefix of one, or "last". It may be live, or have been killed.

It exits with 0 whatever the run's status, and with 1 if the record does not verify.`,
		Example: "  sallyport report last\n  sallyport report last --json | jq -r .status",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			state, runs, err := chooseRuns(cmd, args)
			if err == nil {
				err = printReport(cmd.OutOrStdout(), report.Build(state, runs[0]), asJSON)
			}
			return operatorFailure(err)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object, with nothing left out for brevity")
	return cmd
}

func printReport(stdout io.Writer, r *report.Report, asJSON bool) error {
	text := r.Text()
	if asJSON {
		text = safeJSON(r) + "\n"
	}
	if _, err := io.WriteString(stdout, text); err != nil {
		return err
	}
	if !r.Record.Verified {
		return fmt.Errorf("the record of run %s is not whole: %s", r.Run, r.Record.Problem)
	}
	return nil
}

// loadExpect reads the file of --expect, if one is given.
func loadExpect(files []string) ([]report.Expectation, error) {
	switch len(files) {
	case 0:
		return nil, nil
	case 1:
		return report.LoadExpect(files[0])
	}
	return nil, fmt.Errorf("--expect is given %d times; put all the labels in one file", len(files))
}
