package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sallyport/internal/answer/console"
	"sallyport/internal/run/warm"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/state/pemfile"
	"sallyport/policy"
)

type serveFlags struct {
	policyPaths, denyFiles, groups, approvers []string
	listen, metrics, tokenFile, hubSecretFile string
	tlsCert, tlsKey                           string
	metricsTLS, plainHTTP                     bool
	maxRuns, warm                             int
	drain                                     time.Duration
	overrides                                 policy.Overrides
	logs                                      logFlags
	retention                                 retentionFlags
	viewers                                   []string
	console                                   consoleFlags
	signOn                                    signOnFlags
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:     "serve --policy FILE...",
		Short:   "Serve guarded browsers to CDP and MCP clients",
		Example: "  sallyport serve --policy expenses.yaml    # then connectOverCDP(\"http://127.0.0.1:9222\")",
		RunE: func(cmd *cobra.Command, more []string) error {
			if err := f.check(); err != nil {
				return err
			}
			f.policyPaths = append(f.policyPaths, more...) // as from --policy *.yaml
			return serve(cmd, &f)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.policyPaths, "policy", nil, "policy `file`, or a folder of them; with several, each is served under /p/NAME/")
	addDenyFlag(cmd, &f.denyFiles)
	flags.StringVar(&f.listen, "listen", "127.0.0.1:9222", "`address` for CDP clients")
	flags.StringVar(&f.metrics, "metrics", "127.0.0.1:9223", "`address` for Prometheus metrics, /healthz and /readyz; empty for none")
	flags.StringVar(&f.tokenFile, "token-file", "", "`file` with a token that admits whoever sends it")
	flags.Var((*listFlag)(&f.groups), "allow-group", "`group` whose members may connect over loopback")
	flags.Var((*listFlag)(&f.approvers), "approver-group", "`group` whose members may answer questions, and pause and stop runs")
	flags.Var((*listFlag)(&f.viewers), "viewer-group", "`group` whose members may watch in the console, and change nothing")
	flags.StringVar(&f.tlsCert, "tls-cert", "", "PEM `file` with the certificate chain for --listen, and for a --console off loopback")
	flags.StringVar(&f.tlsKey, "tls-key", "", "PEM `file` with that certificate's key")
	flags.BoolVar(&f.metricsTLS, "metrics-tls", false, "use the certificate for --metrics too")
	flags.BoolVar(&f.plainHTTP, "plain-http", false, "something else encrypts the listeners that are not on loopback, so allow them without TLS")
	flags.IntVar(&f.maxRuns, "max-runs", 32, "`number` of runs at once, over all policies")
	flags.IntVar(&f.warm, "warm", 1, fmt.Sprintf("`number` of never-used browsers to keep ready for each policy, and at most %d in all; 0 for none", warm.MaxBrowsers))
	flags.DurationVar(&f.drain, "drain", 30*time.Second, "`time` that live runs get to finish after SIGTERM")
	addModeFlags(cmd, &f.overrides)
	f.console.register(cmd, serveConsole, "`address` for the web console; empty for none")
	flags.StringVar(&f.hubSecretFile, "hub-secret-file", "", "`file` with the secret by which a \"sallyport hub\" speaks for people at --console")
	f.signOn.register(cmd)
	f.logs.register(cmd)
	f.retention.register(cmd)
	return cmd
}

func (f *serveFlags) check() error {
	switch {
	case len(f.policyPaths) == 0:
		return errors.New("no policy to serve; give --policy FILE (`sallyport init` writes one)")
	case (f.tlsCert == "") != (f.tlsKey == "") || f.metricsTLS && f.tlsCert == "":
		return errors.New("TLS needs both --tls-cert and --tls-key")
	case f.maxRuns < 1:
		return errors.New("--max-runs must be 1 or more")
	case f.warm < 0 || f.warm > warm.MaxBrowsers:
		return fmt.Errorf("--warm must be from 0 to %d", warm.MaxBrowsers)
	case f.drain < 0:
		return errors.New("--drain must not be negative; 0 ends runs at once")
	}
	return nil
}

// servedFiles is all that a reload reads again.
type servedFiles struct {
	policies    []*policy.Policy
	admission   endpoint.Admission
	certificate *tls.Certificate
	proxy       *console.Proxy
	hubSecret   string
}

func (f *serveFlags) read() (files servedFiles, err error) {
	if files.policies, err = loadPolicies(f.policyPaths, f.overrides, f.denyFiles); err != nil {
		return files, err
	}
	if files.admission, err = endpoint.NewAdmission(f.tokenFile, f.groups); err != nil {
		return files, err
	}
	files.admission.Fix = "Send the token of serve's --token-file, or join a group named by its --allow-group."
	if err := f.checkGroups(files.policies); err != nil {
		return files, err
	}
	if files.certificate, err = readCertificate(f.tlsCert, f.tlsKey); err != nil {
		return files, err
	}
	if files.proxy, err = f.signOn.read(files.agentTokens()); err != nil {
		return files, err
	}
	files.hubSecret, err = readHubSecret(f.hubSecretFile, files.agentTokens())
	return files, err
}

// readCertificate returns nil if none is given.
func readCertificate(certFile, keyFile string) (*tls.Certificate, error) {
	if certFile == "" {
		return nil, nil
	}
	certificate, err := pemfile.KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w; give a PEM certificate and its key", err)
	}
	return certificate, nil
}

// checkGroups keeps the agents' groups apart from those that watch or approve.
func (f *serveFlags) checkGroups(policies []*policy.Policy) error {
	names := slices.Clone(f.groups)
	for _, p := range policies {
		names = append(names, p.Access.Groups...)
	}
	agents, err := endpoint.GroupIDs(names)
	if err != nil {
		return err
	}
	for flag, groups := range map[string][]string{"--viewer-group": f.viewers, "--approver-group": f.approvers} {
		for _, group := range groups {
			if gid, err := endpoint.GroupID(group); err == nil && slices.Contains(agents, gid) {
				return fmt.Errorf("%s %s names a group of --allow-group or of a policy's access.groups, so agents could watch or approve every run; make a group of its own", flag, group)
			}
		}
	}
	return nil
}

func (s servedFiles) hasToken() bool {
	return s.admission.Token != "" || slices.ContainsFunc(s.policies, func(p *policy.Policy) bool { return p.Access.TokenFile != "" })
}
