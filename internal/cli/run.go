package cli

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/connect"
	"sallyport/policy"
)

type runFlags struct {
	policyFiles, expectFiles, denyFiles []string
	metrics                             string
	overrides                           policy.Overrides
	connect                             connect.Options
	console                             consoleFlags
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run an agent, unchanged, with its browser in the box",
		Example: `  sallyport run --read docs.example.com -- python agent.py
  sallyport run --policy expenses.yaml --dry-run --expect claim.yaml -- node agent.js
  sallyport run --connect http://127.0.0.1:9222/p/expenses/ -- node agent.js`,
		RunE: func(cmd *cobra.Command, command []string) error {
			outcome, err := runAgent(cmd, f, command)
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
	f.register(cmd)
	flags.StringArrayVar(&f.expectFiles, "expect", nil, "YAML or JSON `file` of labels, each with the value that its field must end with")
	addConnectFlags(flags, &f.connect)
	return cmd
}

func runAgent(cmd *cobra.Command, f runFlags, command []string) (none supervisor.Outcome, err error) {
	if err := checkConnectFlags(cmd.Flags()); err != nil {
		return none, err
	}
	switch {
	case len(command) == 0:
		return none, errors.New("no command to run; put it after --, as in `sallyport run --read docs.example.com -- python agent.py`")
	case cmd.Flags().Changed("connect"):
		return runConnected(cmd, f, command)
	}
	p, err := f.policy()
	if err != nil {
		return none, err
	}
	expect, err := loadExpect(f.expectFiles)
	if err != nil {
		return none, err
	}
	config, stopMetrics, err := supervisorConfig(cmd, f.metrics)
	if err != nil {
		return none, err
	}
	defer stopMetrics()
	if err := f.console.attachToRun(cmd, &config, f.connect.PlainHTTP); err != nil {
		return none, err
	}
	config.Expect, config.Inputs = expect, slices.Concat(f.policyFiles, f.expectFiles, f.denyFiles, []string{systemDenyList})
	return supervisor.RunCommand(config, p, command)
}

// register adds the flags that give one run its policy, metrics and console.
func (f *runFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.policyFiles, "policy", nil, "policy `file`")
	flags.Var((*listFlag)(&f.overrides.Read), "read", "`host` that may be read; repeat it, or use commas")
	flags.Var((*listFlag)(&f.overrides.Write), "write", "`host` that may also be written to, as the policy's rules allow")
	flags.Var((*listFlag)(&f.overrides.Assets), "assets", "`host` for scripts, styles, images and downloads, but no pages")
	flags.StringArrayVar(&f.overrides.ClientCertificates, "client-cert", nil, "present a client certificate to a declared host: `HOST=CERT,KEY`, with PEM files")
	flags.StringVar(&f.metrics, "metrics", "", "serve Prometheus metrics at this `address`, with no authentication")
	flags.StringArrayVar(&f.denyFiles, "deny-list", nil, "`file` of hosts, one a line, that no policy or flag can admit")
	f.console.register(cmd, "", "`address` for the web console (default: a free loopback port, once a link is needed); empty for none")
	addModeFlags(cmd, &f.overrides)
	addAgentFlags(flags, &f.overrides.Agent)
}

func (f *runFlags) policy() (base *policy.Policy, err error) {
	switch {
	case len(f.policyFiles) > 1:
		return nil, errors.New("a run has one policy; give --policy once")
	case len(f.policyFiles) == 1:
		if base, err = loadPolicy(f.policyFiles[0]); err != nil {
			return nil, err
		}
	case len(f.overrides.Read)+len(f.overrides.Write)+len(f.overrides.Assets) == 0:
		return nil, errors.New("no host is declared; give --read HOST or --policy FILE")
	}
	f.overrides.Agent.Models = policy.Models(os.Environ())
	return buildPolicy(base, f.overrides, f.denyFiles)
}
