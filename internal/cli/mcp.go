package cli

import (
	"fmt"
	"os/signal"
	"strings"
	"syscall"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sallyport/internal/run/outer"
	"sallyport/internal/tools/mcpstdio"
	"sallyport/policy"
)

func newMCPCommand() *cobra.Command {
	var f runFlags
	var answers string
	cmd := &cobra.Command{
		Use:   "mcp [flags]",
		Short: "Offer the gated browser to an MCP client, on standard input and output",
		Example: `  claude mcp add sallyport -- sallyport mcp --policy "$PWD/expenses.yaml"
  codex mcp add sallyport -- sallyport mcp --read docs.example.com`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return serveMCP(cmd, f, mcpstdio.ClientAnswers(answers)) },
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&f.connect.PlainHTTP, "plain-http", false, "let the console listen off loopback without TLS")
	cmd.Flags().StringVar(&answers, "client-answers", string(mcpstdio.ClientAnswersForm),
		"`means` by which the client may approve: form (it asks its user), none, or any (also by command)")
	return cmd
}

func serveMCP(cmd *cobra.Command, f runFlags, answers mcpstdio.ClientAnswers) error {
	if answers != mcpstdio.ClientAnswersForm && answers != mcpstdio.ClientAnswersNone && answers != mcpstdio.ClientAnswersAny {
		return fmt.Errorf("--client-answers is %q; give form, none or any", answers)
	}
	enclosing, err := outer.Find()
	if err != nil {
		return exitError{code: exitFailure, err: err}
	}
	if enclosing != nil {
		return serveMCPInside(cmd, f, enclosing)
	}
	p, err := f.policy()
	if err != nil {
		return err
	}
	config, stopMetrics, err := supervisorConfig(cmd, f.metrics)
	if err != nil {
		return err
	}
	defer stopMetrics()
	if err := f.console.attachToRun(cmd, &config, f.connect.PlainHTTP); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := mcpstdio.Serve(ctx, config, p, answers, buildVersion(), &sdk.StdioTransport{}); err != nil {
		return stdioFailure(err)
	}
	return nil
}

func serveMCPInside(cmd *cobra.Command, f runFlags, enclosing *outer.Run) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "policy" {
			err = fmt.Errorf("--%s cannot be honoured inside a run or an evaluation, which has the browser, the policy and the record; drop it here, and set it on the outer command", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	notice := "inside a run: the tools use its browser, policy, questions and record"
	var own *policy.MCP
	if len(f.policyFiles) > 0 {
		p, err := f.policy()
		if err != nil {
			return err
		}
		own = &p.MCP
		notice += fmt.Sprintf("; of policy %q only mcp.tools and mcp.pictures apply, not its hosts or rules", p.Name)
	}
	_, _ = fmt.Fprintln(baseConfig(cmd).Stderr, "sallyport:", notice)
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := mcpstdio.ServeInside(ctx, enclosing, own, buildVersion(), &sdk.StdioTransport{}); err != nil {
		return stdioFailure(err)
	}
	return nil
}

// stdioFailure names the limit on a message, for which the SDK exports no error.
func stdioFailure(err error) error {
	if strings.Contains(err.Error(), "maximum line length") {
		err = fmt.Errorf("the MCP client sent a message larger than %d MiB, so the session ended; send less at once", sdk.DefaultMaxLineLength>>20)
	}
	return exitError{code: exitFailure, err: err}
}
