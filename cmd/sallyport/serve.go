package main

import (
	"errors"
	"fmt"
	"net"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"sallyport/internal/endpoint"
	"sallyport/internal/supervisor"
	"sallyport/policy"
)

type serveFlags struct {
	policyFiles, groups        []string
	listen, metrics, tokenFile string
	overrides                  policy.Overrides
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve --policy FILE...",
		Short: "Serve boxed browsers to CDP clients",
		Long: `Serve answers /json/version as Chromium does. Each answer names a new address, and
the first connection to it starts a run with a browser of its own.

Our own user and root may connect over loopback. Anyone else needs --allow-group or a token.`,
		Example: "  sallyport serve --policy expenses.yaml    # then connectOverCDP(\"http://127.0.0.1:9222\")",
		RunE: func(cmd *cobra.Command, more []string) error {
			if len(f.policyFiles) == 0 {
				return errors.New("no policy to serve; give --policy FILE (`sallyport init` writes one)")
			}
			f.policyFiles = append(f.policyFiles, more...) // as from --policy *.yaml
			return serve(cmd, f)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.policyFiles, "policy", nil, "policy `file`; with several, each is served under /p/NAME/")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:9222", "`address` for CDP clients")
	flags.StringVar(&f.metrics, "metrics", "127.0.0.1:9223", "`address` for Prometheus metrics; empty for none")
	flags.StringVar(&f.tokenFile, "token-file", "", "`file` with a token that admits whoever sends it")
	flags.StringSliceVar(&f.groups, "allow-group", nil, "`group` whose members may connect over loopback")
	addModeFlags(cmd, &f.overrides)
	return cmd
}

func serve(cmd *cobra.Command, f serveFlags) error {
	var policies []*policy.Policy
	for _, file := range f.policyFiles {
		p, err := loadPolicy(file)
		if err == nil {
			p, err = policy.Build(p, f.overrides)
		}
		if err != nil {
			return err
		}
		policies = append(policies, p)
	}
	admission, err := f.admission()
	if err != nil {
		return err
	}
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w; give an address such as 127.0.0.1:9222", err)
	}
	if !address.IP.IsLoopback() && admission.Token == "" {
		return fmt.Errorf("--listen %q is open to other machines; add --token-file FILE, or listen on 127.0.0.1", f.listen)
	}

	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	listener, err := listen("--listen", address.String())
	if err != nil {
		return exitError{code: exitFailure, err: err}
	}
	defer func() { _ = listener.Close() }()
	config, stopMetrics, err := supervisorConfig(cmd, f.metrics)
	if err != nil {
		return exitError{code: exitFailure, err: err}
	}
	defer stopMetrics()
	if err := supervisor.Serve(ctx, config, policies, listener, admission); err != nil && ctx.Err() == nil {
		return exitError{code: exitFailure, err: err}
	}
	return nil
}

func (f serveFlags) admission() (a endpoint.Admission, err error) {
	a.Fix = "Send the token of serve's --token-file, or join a group named by its --allow-group."
	if f.tokenFile != "" {
		if a.Token, err = endpoint.ReadToken(f.tokenFile); err != nil {
			return a, err
		}
	}
	for _, group := range f.groups {
		gid, err := endpoint.GroupID(group)
		if err != nil {
			return a, fmt.Errorf("--allow-group: %w", err)
		}
		a.Groups = append(a.Groups, gid)
	}
	return a, nil
}
