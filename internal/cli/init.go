package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"sallyport/deploy"
	"sallyport/policy"
	"sallyport/policy/policyfile"
)

const (
	defaultPolicyFile = "sallyport.yaml"
	placeholderHost   = "docs.example.com"
)

// starterPolicy takes the name, the three host lists and a host for the examples.
const starterPolicy = `# A Sallyport policy. Whatever it does not declare is refused.
# Try a request against it: sallyport check FILE GET https://HOST/
version: 1
name: %[1]q

hosts:
  # GET, HEAD and OPTIONS only.
  read: [%[2]s]
  # Writes too, each by a rule or an approval.
  write: [%[3]s]
  # Scripts, styles, images and fonts; never opened as a page.
  assets: [%[4]s]

# A write that no rule decides: ask, refuse (a dry run) or allow (recorded).
commits: {mode: ask}

# POSTs that only read.
#queries:
#  - {host: %[5]q, path: /search}
#  - {host: %[5]q, path: /graphql, graphql: true}

# Rules. deny outranks ask, and ask outranks allow, which needs a write host.
# In a path, * is one segment and ** any number.
#actions:
#  - name: no_settings
#    verdict: deny
#    request: {host: %[5]q, path: /settings/**}

# Refused unless listed. Each takes declared hosts; uploads takes folders.
#allow: {popups: [], websockets: [], downloads: [], uploads: [], permissions: []}
`

func newInitCommand() *cobra.Command {
	var hosts policy.Overrides
	var templateName string
	var schema bool
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a starter policy",
		Example: "  sallyport init --read docs.example.com --write app.example.com\n" +
			"  sallyport init --template purchase --write shop.example.com\n" +
			"  sallyport init --schema > policy.schema.json",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if schema {
				return printSchema(cmd, args)
			}
			chosen, err := chooseTemplate(templateName, hosts)
			if err != nil {
				return err
			}
			path := defaultPolicyFile
			if len(args) == 1 {
				path = args[0]
			}
			next := fmt.Sprintf("Run your agent with: sallyport run --policy %s -- COMMAND", path)
			if len(hosts.Read)+len(hosts.Write)+len(hosts.Assets) == 0 {
				hosts = chosen.placeholder
				next = "Put your own hosts in place of " + slices.Concat(hosts.Write, hosts.Read)[0] + ". " + next
			}
			text, err := starterFor(chosen.text, path, hosts)
			if err != nil {
				return err
			}
			if err := writeNewPolicy(path, text); err != nil {
				return exitError{code: exitFailure, err: err}
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. %s\n", path, next)
			return err
		},
	}
	cmd.Flags().Var((*listFlag)(&hosts.Read), "read", "a `host` that may be read; repeatable")
	cmd.Flags().Var((*listFlag)(&hosts.Write), "write", "a `host` that may be written to; repeatable")
	cmd.Flags().Var((*listFlag)(&hosts.Assets), "assets", "a `host` for scripts, styles, images and downloads, but no pages; repeatable")
	cmd.Flags().StringVar(&templateName, "template", "", "start from the `template` for a kind of task: "+strings.Join(templateNames(), ", "))
	cmd.Flags().BoolVar(&schema, "schema", false, "print the JSON Schema of a policy, for editors, and write no file")
	for _, other := range []string{"template", "read", "write", "assets"} {
		cmd.MarkFlagsMutuallyExclusive("schema", other)
	}
	_ = cmd.RegisterFlagCompletionFunc("template", cobra.FixedCompletions(templateNames(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func printSchema(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return errors.New("--schema takes no FILE; redirect it, as in `sallyport init --schema > policy.schema.json`")
	}
	_, err := cmd.OutOrStdout().Write(deploy.PolicySchema)
	return err
}

// starterFor names the policy after its file, where that makes a valid name.
func starterFor(template, path string, hosts policy.Overrides) (string, error) {
	if _, err := policy.Build(policyfile.Empty(), hosts); err != nil {
		return "", err
	}
	example := slices.Concat(hosts.Write, hosts.Read, hosts.Assets)[0]
	var err error
	for _, name := range []string{strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), "default"} {
		text := fmt.Sprintf(template, name, quotedHosts(hosts.Read), quotedHosts(hosts.Write), quotedHosts(hosts.Assets), example)
		if _, err = policyfile.Parse(path, []byte(text)); err == nil {
			return text, nil
		}
	}
	return "", err
}

func quotedHosts(hosts []string) string {
	quoted := make([]string, len(hosts))
	for i, host := range hosts {
		if normal, err := policy.NormalHost(host); err == nil { // else it has ":443", and stays as typed
			host = normal
		}
		quoted[i] = strconv.Quote(host)
	}
	return strings.Join(quoted, ", ")
}

func writeNewPolicy(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists and is left as it is; give another file name", path)
	}
	if err != nil {
		return fmt.Errorf("cannot write the policy: %w", err)
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("cannot write the policy: %w", errors.Join(err, os.Remove(path)))
	}
	return nil
}
