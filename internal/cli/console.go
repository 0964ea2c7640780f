package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"sallyport/internal/answer/console"
	"sallyport/internal/answer/control"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/text/plaintext"
)

func newConsoleCommand() *cobra.Command {
	var viewer, replay bool
	cmd := &cobra.Command{
		Use:     "console",
		Short:   "Print a link that signs you in to the web console",
		Example: "  sallyport console\n  sallyport console --viewer\n  sallyport console --replay",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if replay {
				return operatorFailure(serveReplays(cmd))
			}
			return operatorFailure(printLinks(cmd, viewer))
		},
	}
	cmd.Flags().BoolVar(&viewer, "viewer", false, "a link with which nothing can be changed")
	cmd.Flags().BoolVar(&replay, "replay", false, "serve the finished runs, with no live process")
	return withHub(cmd)
}

func printLinks(cmd *cobra.Command, viewer bool) error {
	if client := hubOf(cmd); client != nil {
		link, err := client.Link(cmd.Context(), viewer)
		if err != nil {
			return err
		}
		return printLink(cmd, "the hub", link)
	}
	c, err := liveProcesses(cmd)
	if err != nil {
		return err
	}
	warn, refused := c.Warn, false
	c.Warn = func(err error) {
		refused = true
		warn(err)
	}
	links, err := c.Links(cmd.Context(), viewer)
	switch {
	case err != nil:
		return err
	case len(links) == 0 && refused:
		return errors.New("no process gave a link; `sallyport console --replay` shows your finished runs")
	case len(links) == 0:
		return errors.New("no `sallyport run` or `sallyport serve` is live; `sallyport console --replay` shows finished runs")
	}
	for _, link := range links {
		whose := fmt.Sprintf("%s (live runs: %d)", link.Process, len(link.Runs))
		if len(link.Runs) == 1 {
			whose = fmt.Sprintf("%s (run %s, policy %s)", link.Process, link.Runs[0].ID, cmp.Or(link.Runs[0].Policy, "-"))
		}
		if err := printLink(cmd, whose, link); err != nil {
			return err
		}
	}
	return nil
}

func printLink(cmd *cobra.Command, whose string, link control.Link) error {
	role := "an approver"
	if link.Viewer {
		role = "a viewer"
	}
	_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "sallyport: %s: this link signs you in as %s, once, within %.0f minutes\n",
		plaintext.Line(whose, maxShownError), role, console.CodeLife.Minutes())
	_, err := fmt.Fprintln(cmd.OutOrStdout(), plaintext.Line(link.URL, maxShownError))
	return err
}

func serveReplays(cmd *cobra.Command) (err error) {
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	c := supervisor.Config{Stderr: cmd.ErrOrStderr()}
	if c.StateDir, err = stateDir(cmd); err != nil {
		return err
	}
	host, err := new(consoleFlags).host(c, freePort, nil, false)
	if err != nil {
		return err
	}
	host.registry = new(control.Registry)
	defer host.close()
	link := control.Link{Viewer: true}
	if link.URL, err = host.link(control.LocalPerson(os.Getuid(), "in the console"), true); err != nil {
		return err
	}
	if err := printLink(cmd, "the runs in "+c.StateDir+", until Ctrl+C", link); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
