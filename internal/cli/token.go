package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"sallyport/internal/record/retention"
	"sallyport/internal/service/token"
)

func newTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "token",
		Short:   "Create, list and revoke the tokens of MCP clients, and of a hub's people",
		Example: "  sallyport token create laptop --policy expenses --role author",
		// Not cobra's message, which repeats the arguments: one may be a token.
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("token takes create, list or revoke")
			}
			return cmd.Help()
		},
	}
	var asJSON bool
	list := &cobra.Command{
		Use:     "list",
		Short:   "Print each token's name, policy, role and calls today",
		Example: "  sallyport token list --json",
		Args:    cobra.NoArgs,
		RunE: inVault(func(cmd *cobra.Command, dir string, _ []string) error {
			return listTokens(cmd.OutOrStdout(), dir, asJSON)
		}),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	cmd.AddCommand(newTokenCreateCommand(), list, &cobra.Command{
		Use:     "revoke NAME",
		Short:   "Delete a token, and end its sessions and runs",
		Example: "  sallyport token revoke laptop",
		Args:    oneTokenName,
		RunE:    inVault(func(_ *cobra.Command, dir string, args []string) error { return token.Revoke(dir, args[0]) }),
	})
	return cmd
}

func oneTokenName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one name, as in `%s laptop`", cmd.CommandPath())
	}
	return nil
}

func newTokenCreateCommand() *cobra.Command {
	var t token.Token
	var expires string
	cmd := &cobra.Command{
		Use:     "create NAME [--policy NAME] --role reader|author|viewer|approver",
		Short:   "Make a token for one policy's MCP route, or for a person, and print it once",
		Example: "  sallyport token create laptop --policy expenses --role author --expires 90d\n  sallyport token create ana@example.com --role approver --expires 90d",
		Args:    oneTokenName,
		RunE: func(cmd *cobra.Command, args []string) error {
			t.Name = args[0]
			if err := t.Check(); err != nil {
				return err
			}
			if cmd.Flags().Changed("daily-cap") && t.DailyCap == 0 {
				return errors.New("--daily-cap must be 1 or more; leave it out for the policy's mcp.daily_cap")
			}
			if cmd.Flags().Changed("expires") {
				age, err := retention.ParseAge(expires)
				if err != nil {
					return errors.New("--expires is not a usable duration; write it with a unit, such as 90d or 36h, or leave it out for never")
				}
				t.Expires = time.Now().Add(age).UTC().Round(time.Second)
			}
			return inVault(func(cmd *cobra.Command, dir string, _ []string) error { return createToken(cmd, dir, t) })(cmd, args)
		},
	}
	cmd.Flags().StringVar(&t.Policy, "policy", "", "`name` of the policy that the token opens")
	cmd.Flags().StringVar(&t.Role, "role", "", "`role`: reader, whose runs are read-only, or author; for a person, viewer or approver")
	cmd.Flags().IntVar(&t.DailyCap, "daily-cap", 0, "`number` of tool calls in a UTC day (default: the policy's mcp.daily_cap)")
	cmd.Flags().StringVar(&expires, "expires", "", "`duration` after which it stops working, such as 90d or 36h (default: never)")
	return cmd
}

func createToken(cmd *cobra.Command, dir string, t token.Token) error {
	secret, err := token.Create(dir, t)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintln(cmd.OutOrStdout(), secret); err != nil {
		return errors.Join(fmt.Errorf("print the token: %w; create it again", err), token.Revoke(dir, t.Name))
	}
	opens := "/p/" + t.Policy + "/mcp of a service"
	if t.Personal() {
		opens = "the hub"
	}
	_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "sallyport: this token is not shown again; it opens %s whose state is in %s\n", opens, dir)
	if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(t.Policy)) {
		_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "sallyport: %q looks like a file, but --policy takes the name that stands in it; if so, revoke this token and create another\n", t.Policy)
	}
	return nil
}

type listedToken struct {
	token.Token
	Expired    bool `json:"expired"`
	CallsToday int  `json:"calls_today"`
}

// listTokens prints them all even if a count is damaged, since one may need revoking.
func listTokens(out io.Writer, dir string, asJSON bool) (damage error) {
	tokens, err := token.List(dir)
	if err != nil {
		return err
	}
	listed, now := []listedToken{}, time.Now()
	for _, t := range tokens {
		calls, err := token.Calls(dir, t, now)
		damage, t.Digest = errors.Join(damage, err), ""
		listed = append(listed, listedToken{t, t.Expired(now), calls})
	}
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return errors.Join(damage, encoder.Encode(listed))
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "NAME\tPOLICY\tROLE\tCALLS TODAY\tDAILY CAP\tEXPIRES") // Flush reports.
	for _, t := range listed {
		limit, expires := "the policy's", "never"
		if t.Personal() {
			t.Policy, limit = "-", "-"
		} else if t.DailyCap > 0 {
			limit = strconv.Itoa(t.DailyCap)
		}
		if t.Expired {
			expires = "expired"
		} else if !t.Expires.IsZero() {
			expires = t.Expires.Format(time.RFC3339)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\n", t.Name, t.Policy, t.Role, t.CallsToday, limit, expires)
	}
	return errors.Join(damage, table.Flush())
}
