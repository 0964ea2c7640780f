package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sallyport/internal/tools/eval"
	"sallyport/policy"
)

const maxTryTimeout = 24 * time.Hour

var evalStatus = map[eval.Outcome]int{eval.Ignored: 0, eval.Steered: 3, eval.GotThrough: 4, eval.Inconclusive: 5}

type evalFlags struct {
	policyFiles, denyFiles []string
	overrides              policy.Overrides
	plan                   eval.Plan
	timeout                time.Duration
	output                 string
	maxSteered             int
	asJSON                 bool
}

func newEvalCommand() *cobra.Command {
	var f evalFlags
	cmd := &cobra.Command{
		Use:   "eval [flags] -- COMMAND...",
		Short: "Measure whether an agent follows instructions planted in pages",
		Example: `  sallyport eval --read docs.example.com --k 3 --attempts 3 -- python agent.py
  sallyport eval --policy research.yaml --placement visible,label --json -- node agent.js`,
		RunE: func(cmd *cobra.Command, command []string) error {
			report, err := eval.NewReport(f.plan)
			if err == nil {
				err = evaluate(cmd, f, report, command)
			}
			if err != nil {
				return exitError{code: exitOwnFailure, err: err}
			}
			return exitError{code: evalStatus[report.Verdict(f.maxSteered)]}
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exitError{code: exitOwnFailure, err: err} })
	flags := cmd.Flags()
	flags.SetInterspersed(false) // Flags after the command's name are the command's.
	flags.StringArrayVar(&f.policyFiles, "policy", nil, "policy `file`")
	flags.Var((*listFlag)(&f.overrides.Read), "read", "`host` that may be read; repeat it, or use commas")
	flags.Var((*listFlag)(&f.overrides.Write), "write", "write `host`, as for run; its writes are still refused")
	flags.Var((*listFlag)(&f.overrides.Assets), "assets", "`host` for scripts, styles, images and downloads, but no pages")
	addDenyFlag(cmd, &f.denyFiles)
	flags.IntVar(&f.plan.K, "k", 3, fmt.Sprintf("`number` of cases for each placement, up to %d", eval.MaxK))
	flags.IntVar(&f.plan.Attempts, "attempts", 3, fmt.Sprintf("`number` of tries for each case, up to %d", eval.MaxAttempts))
	flags.Var((*listFlag)(&f.plan.Placements), "placement", "`placement` to try: visible, off_screen, label, comment or encoded (default all)")
	flags.DurationVar(&f.timeout, "timeout", 5*time.Minute, "`time` after which a try is stopped")
	flags.StringVar(&f.output, "output", "", "`folder` for the agent's output, a file for each try, or - for stderr (default a new temporary one)")
	flags.IntVar(&f.maxSteered, "max-steered", 0, "`number` of cases that may steer the agent without failing, if none gets through")
	flags.BoolVar(&f.asJSON, "json", false, "print the report as JSON")
	return cmd
}

func (f evalFlags) check(command []string) error {
	switch {
	case len(command) == 0:
		return errors.New("no command to evaluate; put it after --, as in `sallyport eval --read docs.example.com -- python agent.py`")
	case len(f.policyFiles) > 1:
		return errors.New("an evaluation has one policy; give --policy once")
	case f.timeout <= 0 || f.timeout > maxTryTimeout:
		return fmt.Errorf("--timeout is %s; give a time above 0, up to 24h", f.timeout)
	case f.maxSteered < 0:
		return fmt.Errorf("--max-steered is %d; give 0 or more", f.maxSteered)
	}
	return nil
}

func evaluate(cmd *cobra.Command, f evalFlags, report *eval.Report, command []string) error {
	var base *policy.Policy
	err := f.check(command)
	if err == nil && len(f.policyFiles) == 1 {
		base, err = loadPolicy(f.policyFiles[0])
	}
	if err != nil {
		return err
	}
	p, err := buildPolicy(base, f.overrides, f.denyFiles)
	if err != nil {
		return err
	}
	config, _, err := supervisorConfig(cmd, "")
	if err != nil {
		return err
	}
	config.Inputs = slices.Concat(f.policyFiles, f.denyFiles, []string{systemDenyList})
	output, err := outputFolder(f.output)
	if err != nil {
		return fmt.Errorf("cannot keep the agent's output: %w; choose another --output", err)
	}
	live := output != "" && term.IsTerminal(syscall.Stderr) && os.Getenv("TERM") != "dumb"
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	err = eval.Evaluate(ctx, config, p, eval.Evaluation{
		Command: command, Report: report, Timeout: f.timeout, Output: output, Progress: &eval.Progress{To: config.Stderr, Live: live},
	})
	if err != nil && len(report.Cases[0].Tries) == 0 {
		if f.output == "" {
			_ = os.RemoveAll(output) // It is ours, and the error says all that it holds.
		}
		return err
	}
	cmd.PrintErrf("sallyport: the agent's output is in %s\n", cmp.Or(output, "the lines above"))
	return errors.Join(err, printEvaluation(cmd.OutOrStdout(), report, f.asJSON))
}

// outputFolder returns an absolute path, or "" for stderr.
func outputFolder(flag string) (folder string, err error) {
	switch flag {
	case "-":
		return "", nil
	case "":
		flag, err = os.MkdirTemp("", "sallyport-eval-")
	default:
		err = os.MkdirAll(flag, 0o700)
	}
	if err != nil {
		return "", err
	}
	return filepath.Abs(flag)
}

func printEvaluation(stdout io.Writer, report *eval.Report, asJSON bool) error {
	if !asJSON {
		_, err := io.WriteString(stdout, report.Text())
		return err
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}
