package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"sallyport/internal/record/replay"
	"sallyport/internal/record/report"
	"sallyport/internal/state/safefile"
)

func newReportCommand() *cobra.Command {
	var asJSON, asHTML, noPictures, check bool
	var output string
	cmd := &cobra.Command{
		Use:     "report RUN",
		Short:   "Say what a run sent, held and refused",
		Example: "  sallyport report last\n  sallyport report last --json | jq -r .status\n  sallyport report last --html -o run.html",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case asHTML && asJSON:
				return errors.New("choose one of --html and --json")
			case !asHTML && (noPictures || output != ""):
				return errors.New("--output and --no-pictures need --html")
			}
			state, runs, err := chooseRuns(cmd, args)
			var account *report.Report
			if err == nil && asHTML {
				account, err = exportReport(cmd.OutOrStdout(), output, state, runs[0], !noPictures)
			} else if err == nil {
				account = report.Build(state, runs[0])
				err = printReport(cmd.OutOrStdout(), account, asJSON)
			}
			if err == nil && check && account.Status != report.OK {
				return exitError{code: exitReview, err: fmt.Errorf("run %s is not ok: %s", runs[0], account.Status)}
			}
			return operatorFailure(err)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object, with nothing left out for brevity")
	cmd.Flags().BoolVar(&check, "check", false, "exit with 123 unless the run's status is ok")
	cmd.Flags().BoolVar(&asHTML, "html", false, "write one self-contained page with the run's timeline")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the page to this `file`, with mode 0600, instead of stdout")
	cmd.Flags().BoolVar(&noPictures, "no-pictures", false, "leave pictures out of the page, since they cannot be redacted")
	return cmd
}

func printReport(stdout io.Writer, r *report.Report, asJSON bool) error {
	text := r.Text()
	if asJSON {
		text = safeJSON(r) + "\n"
	}
	if _, err := io.WriteString(stdout, text); err != nil {
		return err
	}
	return requireWhole(r)
}

func exportReport(stdout io.Writer, output, state, run string, withPictures bool) (*report.Report, error) {
	export, err := replay.NewExport(state, run, withPictures)
	if err != nil {
		return nil, err
	}
	if output == "" || output == "-" {
		err = export.WriteHTML(stdout)
	} else if err = writePrivately(output, export.WriteHTML); err != nil {
		err = fmt.Errorf("cannot write %s: %w", output, err)
	}
	if err != nil {
		return nil, err
	}
	return export.Report, requireWhole(export.Report)
}

// writePrivately replaces a file only once the new one is whole, and never keeps its wider mode.
func writePrivately(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file; name another, or leave --output out to use stdout")
	}
	options := safefile.Options{Draft: ".sallyport-report-*", Durability: safefile.SyncNone}
	err := safefile.WriteWith(path, options, func(draft *os.File) error { return write(draft) })
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Op == "open" && filepath.Dir(failed.Path) == filepath.Dir(path) {
		return failed.Err // without the draft's name
	}
	return err
}

func requireWhole(r *report.Report) error {
	if !r.Record.Verified {
		return fmt.Errorf("the record of run %s is not whole: %s", r.Run, r.Record.Problem)
	}
	return nil
}

// loadExpect reads the file of --expect, if one is given.
func loadExpect(files []string) ([]report.Expectation, error) {
	switch len(files) {
	case 0:
		return nil, nil
	case 1:
		return report.LoadExpect(files[0])
	}
	return nil, fmt.Errorf("--expect is given %d times; put all the labels in one file", len(files))
}
