package cli

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"sallyport/internal/answer/hub"
	"sallyport/internal/answer/prompt"
	"sallyport/internal/service/connect"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/text/plaintext"
)

// hubVariables stand in for the flags, so that a person sets them once.
var hubVariables = map[string]string{"hub": "SALLYPORT_HUB", "token-file": "SALLYPORT_HUB_TOKEN_FILE", "ca-file": "SALLYPORT_HUB_CA_FILE"}

var (
	hubOnlyFlags = []string{"token-file", "ca-file", "plain-http"}
	localFlags   = []string{"state-dir", "replay", "all"}
)

// hubKey holds a command's client in its context.
type hubKey struct{}

// withHub lets a command work on a hub's servers in place of this machine's processes.
func withHub(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.String("hub", "", "use the servers of the hub at this `URL`, not this machine's (default $SALLYPORT_HUB)")
	flags.String("token-file", "", "with --hub, the `file` that holds your personal token (default $SALLYPORT_HUB_TOKEN_FILE)")
	flags.String("ca-file", "", "with --hub, the PEM `file` of the authority behind its certificate (default $SALLYPORT_HUB_CA_FILE)")
	flags.Bool("plain-http", false, "with --hub, allow http between machines, over a network that encrypts")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		client, err := newHubClient(cmd)
		cmd.SetContext(context.WithValue(cmd.Context(), hubKey{}, client))
		return err
	}
	return cmd
}

// hubOf is nil for a command that works on this machine.
func hubOf(cmd *cobra.Command) *hub.Client {
	client, _ := cmd.Context().Value(hubKey{}).(*hub.Client)
	return client
}

func newHubClient(cmd *cobra.Command) (*hub.Client, error) {
	flags := cmd.Flags()
	setting := func(name string) string {
		if flags.Changed(name) {
			return flags.Lookup(name).Value.String()
		}
		return os.Getenv(hubVariables[name])
	}
	// Each of these is about this machine, and so outranks the variable.
	local := slices.IndexFunc(localFlags, flags.Changed)
	switch {
	case local >= 0 && flags.Changed("hub") && setting("hub") != "":
		return nil, fmt.Errorf("--%s is about this machine, and cannot go with --hub; drop one", localFlags[local])
	case local >= 0 || setting("hub") == "":
		if at := slices.IndexFunc(hubOnlyFlags, flags.Changed); at >= 0 {
			return nil, fmt.Errorf("--%s has no use without --hub; drop it, or add --hub URL", hubOnlyFlags[at])
		}
		return nil, nil
	case setting("token-file") == "":
		return nil, errors.New("--hub needs --token-file, with your token from the hub's `sallyport token create NAME --role approver`")
	}
	plain, _ := flags.GetBool("plain-http")
	address, err := hub.ParseAddress(setting("hub"), plain)
	if err != nil {
		return nil, fmt.Errorf("--hub: %w", err)
	}
	secret, err := endpoint.ReadPersonalToken(setting("token-file"))
	if err != nil {
		return nil, fmt.Errorf("--token-file: %w", err)
	}
	var roots *x509.CertPool
	if path := setting("ca-file"); path != "" {
		if roots, err = connect.ReadAuthorities(path); err != nil {
			return nil, err
		}
	}
	return hub.NewClient(address, secret, roots), nil
}

// hubSnapshot names on stderr each server that it lacks, and fails if it lacks them all.
func hubSnapshot(cmd *cobra.Command) (s hub.Snapshot, whole bool, err error) {
	if s, err = hubOf(cmd).Snapshot(cmd.Context()); err != nil {
		return s, false, err
	}
	whole = true
	for _, server := range s.Servers {
		if !server.Up || server.Problem != nil {
			whole = false
			_, _ = fmt.Fprintln(cmd.ErrOrStderr(), "sallyport:", plaintext.Line(server.String(), maxShownError))
		}
	}
	if !slices.ContainsFunc(s.Servers, func(server hub.State) bool { return server.Up }) {
		return s, false, errors.New("no server of the hub is up (server_down); try again when one is back")
	}
	return s, whole, nil
}

// hubCommands repeats the flags that were given, and names the run, since two servers may give the same id.
func hubCommands(cmd *cobra.Command, q hub.Question) string {
	arguments := prompt.QuoteWord(q.ID) + " --run " + prompt.QuoteWord(q.Run)
	for _, name := range append([]string{"hub"}, hubOnlyFlags...) {
		if flag := cmd.Flags().Lookup(name); flag.Changed {
			arguments += " --" + name + "=" + prompt.QuoteWord(flag.Value.String())
		}
	}
	return plaintext.Line("sallyport approve "+arguments, maxShownError) + "\n         or: " + plaintext.Line("sallyport decline "+arguments, maxShownError)
}
