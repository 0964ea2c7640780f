package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"sallyport/internal/record/learn"
	"sallyport/internal/state/smallfile"
	"sallyport/internal/state/statedir"
	"sallyport/policy/policyfile"
)

func newLearnCommand() *cobra.Command {
	var hars, accept []string
	var name, output string
	cmd := &cobra.Command{
		Use:     "learn [RUN...]",
		Short:   "Draft a policy from earlier runs or a HAR file",
		Example: "  sallyport learn --har task.har --name expenses -o expenses.yaml\n  sallyport learn last --accept cdn.example.com",
		RunE: func(cmd *cobra.Command, runs []string) error {
			if _, err := policyfile.Parse("--name", fmt.Appendf(nil, "{version: 1, name: %q, hosts: {read: [%s]}}", name, placeholderHost)); err != nil {
				return fmt.Errorf(`--name %q is not usable; use up to 64 letters, digits, "_", "-" and ".", starting with a letter or digit`, name)
			}
			var evidence learn.Evidence
			err := readSources(cmd, &evidence, runs, hars)
			if err == nil {
				err = writeDraft(cmd, &evidence, name, accept, output)
			}
			if err != nil {
				return exitError{code: exitFailure, err: err}
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&hars, "har", nil, "a HAR `file` to learn from, or - for standard input; repeatable")
	cmd.Flags().Var((*listFlag)(&accept), "accept", "add a `host` that the draft lists as left out; repeatable")
	cmd.Flags().StringVar(&name, "name", "learned", "the policy's `name`")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write a new `file`, and not standard output")
	return cmd
}

func readSources(cmd *cobra.Command, evidence *learn.Evidence, runs, hars []string) error {
	byDefault := len(runs)+len(hars) == 0
	if byDefault {
		runs = []string{"last"}
	}
	state, ids, err := findRuns(cmd, runs)
	if err != nil {
		return fmt.Errorf("%w. To learn from a HAR file, give --har FILE", err)
	}
	if byDefault {
		cmd.PrintErrf("sallyport: no RUN and no --har, so learning from the last run, %s\n", ids[0])
	}
	for _, id := range ids {
		if err := evidence.ReadRun(state, id); err != nil {
			return err
		}
	}
	for _, path := range hars {
		if err := readHAR(cmd, evidence, path); err != nil {
			return err
		}
	}
	return nil
}

// findRuns returns each named run once. With no names it needs no state folder.
func findRuns(cmd *cobra.Command, names []string) (state string, ids []string, err error) {
	if len(names) == 0 {
		return "", nil, nil
	}
	state, all, err := chooseRuns(cmd, nil)
	if err != nil {
		return "", nil, err
	}
	found := map[string]bool{}
	for _, name := range names {
		id, err := statedir.PickRun(state, all, name)
		if err != nil {
			return "", nil, err
		}
		if !found[id] {
			found[id], ids = true, append(ids, id)
		}
	}
	return state, ids, nil
}

func readHAR(cmd *cobra.Command, evidence *learn.Evidence, path string) error {
	if path == "-" {
		return evidence.ReadHAR("standard input", cmd.InOrStdin())
	}
	file, err := smallfile.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the HAR: %w", err)
	}
	return errors.Join(evidence.ReadHAR(path, file), file.Close())
}

func writeDraft(cmd *cobra.Command, evidence *learn.Evidence, name string, accept []string, output string) error {
	draft, err := evidence.Draft(name, accept)
	if err != nil {
		return err
	}
	if output == "" || output == "-" {
		_, err = io.WriteString(cmd.OutOrStdout(), draft.Text)
	} else {
		err = writeNewPolicy(output, draft.Text)
	}
	if err != nil {
		return err
	}
	cmd.PrintErrf("sallyport: drafted a policy. Hosts declared: %d; left out, for --accept: %d. Read it before you use it.\n", draft.Hosts, draft.LeftOut)
	if draft.Dropped > 0 {
		cmd.PrintErrln("sallyport: the draft is incomplete, since a limit on hosts or rules was reached; learn from less at once")
	}
	return nil
}
