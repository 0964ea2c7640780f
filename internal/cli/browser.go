package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sallyport/internal/cli/install"
	"sallyport/internal/run/chromium"
	"sallyport/internal/state/statedir"
	"sallyport/internal/text/plaintext"
)

const maxShownValue = 4096

func newBrowserCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "browser",
		Short: "Show which Chromium is used, or install and pin one",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newBrowserStatusCommand(), newBrowserInstallCommand(), newBrowserUnpinCommand())
	return cmd
}

func newBrowserStatusCommand() *cobra.Command {
	var (
		policyFile string
		asJSON     bool
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say which Chromium is used, why, and whether it is pinned",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			configured := ""
			if policyFile != "" {
				p, err := loadPolicy(policyFile)
				if err != nil {
					return err
				}
				configured = p.Browser.Path
			}
			choice, err := chooseBrowser(cmd, configured)
			if err != nil {
				return asFailure(err)
			}
			return asFailure(printBrowser(cmd, choice, asJSON))
		},
	}
	cmd.Flags().StringVar(&policyFile, "policy", "", "policy `file`, whose browser.path comes first")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func newBrowserInstallCommand() *cobra.Command {
	request := install.Request{Arch: runtime.GOARCH}
	cmd := &cobra.Command{
		Use:     "install VERSION --sha256 HEX",
		Short:   "Fetch a build of Chrome for Testing, check its digest and pin it",
		Example: `  sallyport browser install "$VERSION" --sha256 "$DIGEST"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Version = args[0]
			build, err := request.Build()
			if err != nil {
				return err
			}
			return asFailure(installBrowser(cmd, build))
		},
	}
	cmd.Flags().StringVar(&request.SHA256, "sha256", "", "the archive's SHA-256, in `hex` (required)")
	cmd.Flags().BoolVar(&request.HeadlessShell, "headless-shell", false, "install the smaller chrome-headless-shell")
	cmd.Flags().StringVar(&request.Mirror, "mirror", install.DefaultMirror, "`URL` under which the versions lie")
	return cmd
}

func installBrowser(cmd *cobra.Command, build install.Build) (err error) {
	installer := install.Installer{Out: cmd.ErrOrStderr()}
	if installer.StateDir, err = stateDir(cmd); err != nil {
		return err
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		installer.Progress = os.Stderr
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	choice, err := installer.Install(ctx, build)
	if err != nil {
		return err
	}
	return printBrowser(cmd, choice, false)
}

func newBrowserUnpinCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "unpin",
		Short: "Go back to the Chromium that a search finds",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			state, err := locateStateDir(cmd)
			if err != nil {
				return asFailure(err)
			}
			switch err = chromium.Unpin(state); {
			case errors.Is(err, chromium.ErrNoPin):
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "no browser is pinned in %s\n", state)
			case err == nil:
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "unpinned; the builds stay in %s, which you may remove once no run uses them\n", chromium.Store(state))
			}
			return asFailure(err)
		},
	}
}

// locateStateDir is stateDir for a command that must not make the folder.
func locateStateDir(cmd *cobra.Command) (string, error) {
	flag, err := cmd.Flags().GetString("state-dir")
	if err != nil {
		return "", err
	}
	return statedir.Locate(flag)
}

func chooseBrowser(cmd *cobra.Command, configured string) (chromium.Choice, error) {
	state, err := locateStateDir(cmd)
	if err != nil {
		return chromium.Choice{}, err
	}
	return chromium.Choose(configured, state)
}

func printBrowser(cmd *cobra.Command, choice chromium.Choice, asJSON bool) error {
	version, err := choice.Version(cmd.Context())
	if err != nil {
		return fmt.Errorf("%w; check that it is a Chromium, or set browser.path", err)
	}
	status := struct {
		Path    string          `json:"path"`
		Version string          `json:"version"`
		Source  chromium.Source `json:"source"`
		Pinned  bool            `json:"pinned"`
		Build   string          `json:"build,omitempty"`
		SHA256  string          `json:"sha256,omitempty"`
	}{Path: choice.Path, Version: version, Source: choice.Source}
	pinned := "no: it changes when its files are upgraded"
	if pin := choice.Pin; pin != nil {
		status.Pinned, status.Build, status.SHA256 = true, pin.Build, pin.SHA256
		pinned = fmt.Sprintf("yes: %s, from an archive with the SHA-256 %s", pin.Build, pin.SHA256)
	}
	if asJSON {
		return printSafeJSON(cmd, status)
	}
	for _, row := range [][2]string{{"browser", choice.Path}, {"version", version}, {"because", choice.Why()}, {"pinned", pinned}} {
		if _, err := fmt.Fprintf(cmd.OutOrStdout(), "%-8s %s\n", row[0], plaintext.Line(row[1], maxShownValue)); err != nil {
			return err
		}
	}
	return nil
}

func printSafeJSON(cmd *cobra.Command, value any) error {
	compact, err := json.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", plaintext.JSON(compact))
	}
	return err
}
