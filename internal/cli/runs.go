package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"sallyport/audit/records"
	"sallyport/internal/answer/control"
	"sallyport/internal/answer/hub"
	"sallyport/internal/text/plaintext"
)

const maxShownCell = 120 // characters

func newRunCommands() []*cobra.Command {
	return []*cobra.Command{
		newRunsCommand(),
		newOperationCommand(control.Pause, "Pause a run's agent"),
		newOperationCommand(control.Resume, "Let a paused run go on"),
		newOperationCommand(control.Stop, "End a run at once"),
	}
}

func newRunsCommand() *cobra.Command {
	var asJSON, all bool
	cmd := &cobra.Command{
		Use:     "runs",
		Short:   "List the live runs",
		Example: "  sallyport runs\n  sallyport runs --json | jq -r '.[] | select(.questions > 0).id'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			live, whole, err := liveRuns(cmd)
			runs := []hub.Run{}
			for _, run := range live {
				runs = append(runs, run.Run)
			}
			if err == nil && all {
				runs, err = addEnded(cmd, runs)
			}
			if err == nil {
				err = printRuns(cmd.OutOrStdout(), runs, whole, asJSON)
			}
			return operatorFailure(err)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	cmd.Flags().BoolVar(&all, "all", false, "add the ended runs whose records you can read")
	return withHub(cmd)
}

func newOperationCommand(o control.Operation, short string) *cobra.Command {
	return withHub(&cobra.Command{
		Use:   string(o) + " RUN",
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return operatorFailure(operateRun(cmd, args[0], o)) },
	})
}

// liveRun is held by a process of this machine, or by a server of a hub.
type liveRun struct {
	hub.Run
	do func(context.Context, control.Operation) (control.Status, error)
}

// liveRuns is not whole if a hub's server is missing from it.
func liveRuns(cmd *cobra.Command) (live []liveRun, whole bool, err error) {
	if client := hubOf(cmd); client != nil {
		snapshot, whole, err := hubSnapshot(cmd)
		for _, run := range snapshot.Runs {
			live = append(live, liveRun{run, func(ctx context.Context, o control.Operation) (control.Status, error) {
				return client.Do(ctx, run.ID, o)
			}})
		}
		return live, whole, err
	}
	c, err := liveProcesses(cmd)
	if err != nil {
		return nil, false, err
	}
	local, err := c.Runs(cmd.Context())
	for _, run := range local {
		live = append(live, liveRun{hub.Run{Status: run.Status}, run.Do})
	}
	return live, true, err
}

func operateRun(cmd *cobra.Command, name string, o control.Operation) error {
	live, whole, err := liveRuns(cmd)
	if err != nil {
		return err
	}
	live = slices.DeleteFunc(live, func(run liveRun) bool { return name == "" || !strings.HasPrefix(run.ID, name) })
	if len(live) == 0 && !whole {
		return fmt.Errorf("no server that replied has a live run %q, and nothing was done (server_down); try again when the others are back", plaintext.Line(name, 80))
	} else if len(live) == 0 {
		return fmt.Errorf("no run %q is live; `sallyport runs` lists those that are", plaintext.Line(name, 80))
	} else if len(live) > 1 {
		return fmt.Errorf("%d live runs start with %q, from %s to %s; give more of the id", len(live), name, live[0].ID, live[len(live)-1].ID)
	}
	after, err := live[0].do(cmd.Context(), o)
	if err != nil {
		return err
	}
	text := "is " + string(after.State)
	if after.State == control.Ended {
		text = "was stopped"
	}
	if after.By != "" {
		text += " by " + after.By
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), plaintext.Line("run "+after.ID+" "+text, maxShownError))
	return err
}

func addEnded(cmd *cobra.Command, runs []hub.Run) ([]hub.Run, error) {
	c, err := liveProcesses(cmd)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, run := range runs {
		listed[run.ID] = true
	}
	for _, state := range slices.Compact([]string{c.State, c.System}) {
		if state == "" {
			continue
		}
		ids, err := records.Runs(state)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			c.Warn(fmt.Errorf("the ended runs in %s are left out: %w", state, err))
		}
		for _, id := range ids {
			if listed[id] {
				continue
			}
			if run, err := control.Recorded(state, id); err == nil {
				runs = append(runs, hub.Run{Status: run})
			} else {
				c.Warn(fmt.Errorf("run %s is left out: %w", id, err))
			}
		}
	}
	slices.SortFunc(runs, func(x, y hub.Run) int { return cmp.Compare(x.ID, y.ID) })
	return runs, nil
}

func printRuns(stdout io.Writer, runs []hub.Run, whole, asJSON bool) error {
	if asJSON {
		_, err := fmt.Fprintln(stdout, safeJSON(runs))
		return err
	}
	if len(runs) == 0 {
		text := "No run is live."
		if !whole {
			text = "No run is live on the servers that replied."
		}
		_, err := fmt.Fprintln(stdout, text)
		return err
	}
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	heading := "RUN\tPOLICY\tMODE\tSTARTED BY\tAGE\tSTATE\tQUESTIONS"
	if runs[0].Server != "" {
		heading += "\tSERVER"
	}
	_, _ = fmt.Fprintln(table, heading) // Flush reports.
	for _, run := range runs {
		state := string(run.State)
		if run.Reason != "" {
			state += " (" + run.Reason + ")"
		}
		cells := []string{run.ID, run.Policy, run.Mode, run.Caller, age(time.Since(run.Began)), state, fmt.Sprint(run.Questions)}
		if run.Server != "" {
			cells = append(cells, run.Server)
		}
		for i, cell := range cells {
			cells[i] = cmp.Or(plaintext.Line(cell, maxShownCell), "-")
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func age(d time.Duration) string {
	const day = 24 * time.Hour
	if d >= 2*day {
		return fmt.Sprintf("%dd", d/day)
	}
	return max(d, 0).Truncate(time.Second).String()
}
