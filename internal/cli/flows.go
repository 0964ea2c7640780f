package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"sallyport/internal/text/plaintext"
	"sallyport/internal/tools/flow"
)

const maxFlowColumn = 200

func newFlowsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "flows",
		Short:   "List and forget the flows that MCP clients had remembered",
		Example: "  sallyport flows list",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "list",
		Short:   "Print the remembered flows, newest first",
		Example: "  sallyport flows list",
		Args:    cobra.NoArgs,
		RunE:    inVault(listFlows),
	}, &cobra.Command{
		Use:     "forget ID|all",
		Short:   "Delete one remembered flow, or all",
		Example: "  sallyport flows forget all",
		Args:    cobra.ExactArgs(1),
		RunE:    inVault(forgetFlows),
	})
	return cmd
}

func listFlows(cmd *cobra.Command, dir string, _ []string) error {
	store := flow.Store{StateDir: dir}
	ids, err := store.IDs()
	if err != nil || len(ids) == 0 {
		return err
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "ID\tPOLICY\tCALLER\tSAVED\tSTEPS\tSTARTS AT")
	for _, id := range ids {
		if f, err := store.Load(id, time.Now()); err != nil {
			_, _ = fmt.Fprintf(table, "%s\t-\t-\t-\t-\tnot replayed: %v\n", id, err)
		} else {
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\n", id, plaintext.Line(f.Policy, maxFlowColumn), plaintext.Line(f.Caller, maxFlowColumn),
				f.Saved.Format(time.DateOnly), len(f.Steps), plaintext.Line(f.Start.Address, maxFlowColumn))
		}
	}
	return table.Flush()
}

func forgetFlows(_ *cobra.Command, dir string, args []string) error {
	store := flow.Store{StateDir: dir}
	if args[0] != "all" {
		err := store.Forget(args[0])
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("there is no flow %q; `sallyport flows list` shows the ids", args[0])
		}
		return err
	}
	ids, err := store.IDs()
	for _, id := range ids {
		if failed := store.Forget(id); !errors.Is(failed, fs.ErrNotExist) {
			err = errors.Join(err, failed)
		}
	}
	return err
}
