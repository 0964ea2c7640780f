package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sallyport/internal/guard/vault"
)

func newSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "secret",
		Short:   "Keep sign-ins in the encrypted vault",
		Example: "  sallyport secret set expense",
		// Not cobra's message, which repeats the arguments: one may be a password.
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("secret takes set, list or remove")
			}
			return cmd.Help()
		},
	}
	cmd.SetFlagErrorFunc(func(*cobra.Command, error) error {
		return errors.New("the only flag of secret is --state-dir FOLDER; a password goes to stdin, never on the command line")
	})
	cmd.AddCommand(&cobra.Command{
		Use:     "set NAME",
		Short:   "Store a sign-in, or replace it",
		Example: "  sallyport secret set expense < sign-in.txt",
		Args:    oneSecretName,
		RunE:    inVault(setSecret),
	}, &cobra.Command{
		Use:     "list",
		Short:   "Print the names of the stored sign-ins",
		Example: "  sallyport secret list",
		Args:    cobra.NoArgs,
		RunE:    inVault(listSecrets),
	}, &cobra.Command{
		Use:     "remove NAME",
		Short:   "Delete a sign-in",
		Example: "  sallyport secret remove expense",
		Args:    oneSecretName,
		RunE:    inVault(func(_ *cobra.Command, dir string, args []string) error { return vault.Remove(dir, args[0]) }),
	})
	return cmd
}

func oneSecretName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one name, as in `%s expense`; a password goes to stdin, never on the command line", cmd.CommandPath())
	}
	return vault.CheckName(args[0])
}

func inVault(do func(cmd *cobra.Command, dir string, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		dir, err := stateDir(cmd)
		if err == nil {
			err = do(cmd, dir, args)
		}
		if err != nil {
			return exitError{code: exitFailure, err: err}
		}
		return nil
	}
}

func listSecrets(cmd *cobra.Command, dir string, _ []string) error {
	names, err := vault.Names(dir)
	for _, name := range names {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), name); err != nil {
			return err
		}
	}
	return err
}

func setSecret(cmd *cobra.Command, dir string, args []string) error {
	// Before anybody types a password for a vault that does not open.
	if _, err := vault.Names(dir); err != nil {
		return err
	}
	secret, err := readSecret(os.Stdin, cmd.ErrOrStderr())
	if err == nil {
		err = vault.Set(dir, args[0], secret)
	}
	if err != nil {
		return err
	}
	what := "a user name and a password"
	if secret.User == "" {
		what = "a password with no user name"
	}
	if strings.TrimSpace(secret.User) != secret.User || strings.TrimSpace(secret.Password) != secret.Password {
		what += "; a line begins or ends with a space, which was kept"
	}
	_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "sallyport: stored %q: %s\n", args[0], what)
	return nil
}

func readSecret(in *os.File, prompts io.Writer) (s vault.Secret, err error) {
	fd := int(in.Fd())
	if !term.IsTerminal(fd) {
		return vault.Parse(in)
	}
	// Raw from the start, so that a password typed ahead is not echoed, and Ctrl+C still restores the terminal.
	before, err := term.MakeRaw(fd)
	if err != nil {
		return s, fmt.Errorf("turn off the terminal's echo: %w; pipe the secret in instead", err)
	}
	defer func() { _ = term.Restore(fd, before) }()
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, prompts}, "")
	// The user name is hidden too: a password is soon typed at the wrong prompt.
	if s.User, err = terminal.ReadPassword("User name (not shown; Enter for none): "); err == nil {
		s.Password, err = terminal.ReadPassword("Password (not shown): ")
	}
	if err != nil {
		return vault.Secret{}, errors.New("no password was entered, so nothing was stored")
	}
	return s, nil
}
