package cli

import (
	"fmt"
	"io"

	"github.com/coreos/go-systemd/v22/journal"
	"github.com/spf13/cobra"

	"sallyport/internal/run/notice"
	"sallyport/internal/run/supervisor"
)

type logFlags struct {
	format      string
	auditStdout bool

	cmd     *cobra.Command
	notices *notice.Printer
	stream  *notice.Stream
}

func (f *logFlags) register(cmd *cobra.Command) {
	f.registerFormat(cmd)
	cmd.Flags().BoolVar(&f.auditStdout, "audit-stdout", false, "also print every line of every record on stdout, for a log shipper")
}

func (f *logFlags) registerFormat(cmd *cobra.Command) {
	f.cmd = cmd
	cmd.Flags().StringVar(&f.format, "log-format", "auto", "`format` of the log: text, json, journal, or auto (journal if stderr is the journal, else text)")
	_ = cmd.RegisterFlagCompletionFunc("log-format", // fails only for an unknown flag
		cobra.FixedCompletions([]string{"auto", "text", "json", "journal"}, cobra.ShellCompDirectiveNoFileComp))
}

// apply gives c its log and its audit stream. Call flush after the last run has ended.
func (f *logFlags) apply(c *supervisor.Config) (err error) {
	if c.Stderr, err = f.log(c.Stderr); err != nil {
		return err
	}
	f.cmd.Root().SetErr(c.Stderr) // for the error that ends the command
	f.notices = notice.New(c.Stderr)
	if f.auditStdout {
		f.stream = notice.NewStream(f.cmd.OutOrStdout(), f.notices)
		c.AuditStream = f.stream.Send
	}
	return nil
}

func (f *logFlags) log(stderr io.Writer) (io.Writer, error) {
	if log, already := stderr.(*notice.Log); already {
		return log, nil
	}
	switch f.format {
	case "auto":
		if is, err := journal.StderrIsJournalStream(); err == nil && is {
			return notice.Journal(journal.Send, stderr), nil
		}
		return stderr, nil
	case "text":
		return stderr, nil
	case "json":
		return notice.JSON(stderr), nil
	case "journal":
		return notice.Journal(journal.Send, stderr), nil
	}
	return stderr, fmt.Errorf("--log-format %q is not known; give auto, text, json or journal", f.format)
}

// flush waits a bounded time for the readers of the audit stream and the log.
func (f *logFlags) flush() {
	if f.stream != nil {
		f.stream.Close()
	}
	if f.notices != nil {
		f.notices.Flush()
	}
}
