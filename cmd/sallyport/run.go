package main

import (
	"errors"

	"github.com/spf13/cobra"

	"sallyport/internal/supervisor"
	"sallyport/policy"
)

func newRunCommand() *cobra.Command {
	var (
		policyFiles []string
		expectFiles []string
		metricsAddr string
		overrides   policy.Overrides
	)
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run an agent, unchanged, with its browser in the box",
		Long: `Run starts COMMAND so that every Chromium it launches runs in the box, behind both gates.
The command's own traffic is confined only if the policy sets agent.hosts.

It exits with the command's status (128+n after signal n), with 123 when the command
succeeded but --expect failed or the run needs review, with 124 when a limit stopped the
command, and with 125 when Sallyport itself failed.`,
		Example: `  sallyport run --read docs.example.com -- python agent.py
  sallyport run --policy expenses.yaml --dry-run --expect claim.yaml -- node agent.js`,
		RunE: func(cmd *cobra.Command, command []string) error {
			outcome, err := runAgent(cmd, policyFiles, expectFiles, overrides, metricsAddr, command)
			switch {
			case err != nil:
				return exitError{code: exitOwnFailure, err: err}
			case outcome.Limited:
				return exitError{code: exitLimit}
			case outcome.Status == 0 && outcome.Doubted:
				return exitError{code: exitReview}
			default:
				return exitError{code: outcome.Status}
			}
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // Flags after the command's name are the command's.
	flags.StringArrayVar(&policyFiles, "policy", nil, "policy `file`")
	flags.StringSliceVar(&overrides.Read, "read", nil, "`host` that may be read; repeat for more")
	flags.StringSliceVar(&overrides.Write, "write", nil, "`host` that may also be written to, as the policy's rules allow")
	flags.StringSliceVar(&overrides.Assets, "assets", nil, "`host` for subresources only")
	flags.StringArrayVar(&expectFiles, "expect", nil, "YAML or JSON `file` of labels, each with the value that its field must end with")
	flags.StringVar(&metricsAddr, "metrics", "", "serve Prometheus metrics at this `address`")
	addModeFlags(cmd, &overrides)
	return cmd
}

func runAgent(cmd *cobra.Command, policyFiles, expectFiles []string, overrides policy.Overrides, metricsAddr string, command []string) (none supervisor.Outcome, err error) {
	var base *policy.Policy
	switch {
	case len(command) == 0:
		return none, errors.New("no command to run; put it after --, as in `sallyport run --read docs.example.com -- python agent.py`")
	case len(policyFiles) > 1:
		return none, errors.New("a run has one policy; give --policy once")
	case len(policyFiles) == 1:
		if base, err = loadPolicy(policyFiles[0]); err != nil {
			return none, err
		}
	case len(overrides.Read)+len(overrides.Write)+len(overrides.Assets) == 0:
		return none, errors.New("no host is declared; give --read HOST or --policy FILE")
	}
	p, err := policy.Build(base, overrides)
	if err != nil {
		return none, err
	}
	expect, err := loadExpect(expectFiles)
	if err != nil {
		return none, err
	}
	config, stopMetrics, err := supervisorConfig(cmd, metricsAddr)
	if err != nil {
		return none, err
	}
	defer stopMetrics()
	config.Expect, config.Inputs = expect, append(policyFiles, expectFiles...)
	return supervisor.RunCommand(config, p, command)
}
