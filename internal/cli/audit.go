package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/record/report"
	"sallyport/internal/state/statedir"
	"sallyport/internal/text/plaintext"
)

const (
	maxShownField = 300  // runes of one field in `audit show`; --json has it whole
	maxShownError = 1000 // runes
)

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show, verify and remove the records of runs",
		// Without these, cobra answers a misspelt "verify" with help and exit status 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newAuditShowCommand(), newAuditVerifyCommand(), newAuditRemoveCommand())
	return cmd
}

func newAuditShowCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "show RUN",
		Short:   "Print a run's record",
		Example: "  sallyport audit show last\n  sallyport audit show last --json | jq 'select(.reason)'",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			state, runs, err := chooseRuns(cmd, args)
			if err == nil {
				err = showRecord(cmd.OutOrStdout(), state, runs[0], asJSON)
			}
			if err != nil {
				return exitError{code: exitFailure, err: err}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print every field, as one JSON object a line")
	return cmd
}

func newAuditVerifyCommand() *cobra.Command {
	var linesOnly bool
	cmd := &cobra.Command{
		Use:   "verify [RUN]",
		Short: "Check that records were not edited or cut",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			state, runs, err := chooseRuns(cmd, args)
			if err == nil {
				err = verifyRecords(cmd.OutOrStdout(), state, runs, linesOnly)
			}
			if err != nil {
				return exitError{code: exitFailure, err: err}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&linesOnly, "lines-only", false, "check a copy that was made without its pictures and forms")
	return cmd
}

func newAuditRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "remove RUN",
		Short: "Delete a run that is over, with its record and downloads",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			state, runs, err := chooseRuns(cmd, args)
			if err == nil {
				err = becomeRecordsOwner(state)
			}
			if err == nil {
				_, err = records.Remove(state, runs...)
			}
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), "removed run", runs[0])
			}
			if err != nil {
				return exitError{code: exitFailure, err: err}
			}
			return nil
		},
	}
}

// chooseRuns returns the run that args names, or all of them. It makes no state folder, so that a
// mistyped one cannot pass as empty and whole.
func chooseRuns(cmd *cobra.Command, args []string) (state string, runs []string, err error) {
	flag, err := cmd.Flags().GetString("state-dir")
	if err != nil {
		return "", nil, err
	}
	if state, err = statedir.Locate(flag); err != nil {
		return "", nil, err
	}
	if _, err := os.Stat(state); err != nil {
		return "", nil, fmt.Errorf("no runs to read: %w; pass --state-dir if they are kept elsewhere", err)
	}
	if len(args) == 0 {
		runs, err = statedir.Runs(state)
		return state, runs, err
	}
	run, err := statedir.FindRun(state, args[0])
	return state, []string{run}, err
}

func showRecord(stdout io.Writer, state, run string, asJSON bool) error {
	out := bufio.NewWriter(stdout)
	err := records.Read(state, run, func(entry audit.Entry) error {
		var line string
		if asJSON {
			line = safeJSON(entry)
		} else {
			line = readableEntry(entry)
		}
		_, err := fmt.Fprintln(out, line)
		return err
	})
	if err := out.Flush(); err != nil {
		return err
	}
	if err == nil {
		_, err = report.Verify(state, run)
	}
	if err != nil {
		return fmt.Errorf("the record of run %s is not whole: %s", run, plaintext.Line(err.Error(), maxShownError))
	}
	return nil
}

func safeJSON(decoded any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(decoded); err != nil {
		return fmt.Sprintf(`{"unencodable":%q}`, err)
	}
	return string(plaintext.JSON([]byte(strings.TrimSpace(out.String()))))
}

func readableEntry(entry audit.Entry) string {
	line := fmt.Sprintf("%5d %s %-13s", entry.Seq, entry.Time.UTC().Format("2006-01-02 15:04:05.000"), plaintext.Line(entry.Type, 40))
	add := func(format, field string) {
		if field != "" {
			line += " " + fmt.Sprintf(format, plaintext.Line(field, maxShownField))
		}
	}
	add("%s", entry.Verdict)
	add("[%s]", strings.TrimSpace(entry.Layer+" "+entry.Reason))
	if entry.Write {
		line += " write"
	}
	if entry.Status != 0 {
		line += fmt.Sprint(" ", entry.Status)
	}
	add("%s", entry.Method)
	add("%s", entry.URL)
	add("rule=%s", entry.Rule)
	add("page=%s", entry.Page)
	add("- %s", entry.Message)
	if len(entry.Detail) > 0 {
		add("%s", safeJSON(entry.Detail))
	}
	return strings.TrimRight(line, " ")
}

func verifyRecords(stdout io.Writer, state string, runs []string, linesOnly bool) error {
	if len(runs) == 0 {
		_, err := fmt.Fprintln(stdout, "no runs in", state)
		return err
	}
	verify, unchecked := report.Verify, ""
	if linesOnly {
		verify, unchecked = records.Verify, "; pictures and forms were not checked"
	}
	broken := 0
	for _, run := range runs {
		whole, err := verify(state, run)
		finding := describeWhole(whole) + unchecked
		if err != nil && records.Gone(state, run) {
			finding = "was removed during this check"
		} else if err != nil {
			broken++
			finding = "BROKEN: " + plaintext.Line(err.Error(), maxShownError)
		}
		if _, err := fmt.Fprintf(stdout, "%s: %s\n", run, finding); err != nil {
			return err
		}
	}
	if broken > 0 {
		return fmt.Errorf("%d of %d records failed; keep a copy of %s before anything else changes it", broken, len(runs), state)
	}
	return nil
}

func describeWhole(whole records.Report) string {
	ending := "was killed, or could not close its record"
	if whole.Closed {
		ending = "ended in order"
	} else if whole.Live {
		ending = "is still running"
	}
	unit := "lines"
	if whole.Lines == 1 {
		unit = "line"
	}
	text := fmt.Sprintf("whole, %d %s; the run %s", whole.Lines, unit, ending)
	if whole.Lines > whole.Signed {
		text += fmt.Sprintf("; lines after %d are not signed", whole.Signed)
	}
	if whole.Torn && !whole.Live {
		text += "; a torn last line is ignored"
	}
	if whole.Lost > 0 {
		text += fmt.Sprintf("; %d events could not be recorded", whole.Lost)
	}
	return text
}
