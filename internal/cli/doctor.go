package cli

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"sallyport/internal/cli/doctor"
	"sallyport/internal/run/probe"
	"sallyport/policy"
)

const installedPolicies = "/etc/sallyport/policies"

func newDoctorCommand() *cobra.Command {
	var (
		policyPaths []string
		asJSON      bool
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine and its policies, and say how to fix what fails",
		Long: `Doctor makes a box, tries cgroups, starts the browser in the box, and checks the state folder
and the policies: those given, or else those in ` + installedPolicies + `. Run it as the user
who will run Sallyport.

It exits with 1 if a check failed. Warnings do not change the status.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			state, err := locateStateDir(cmd)
			if err != nil {
				return asFailure(err)
			}
			d := doctor.Doctor{StateDir: state, TryBrowser: probe.Browser}
			if _, err := os.Stat(installedPolicies); len(policyPaths) == 0 && !errors.Is(err, fs.ErrNotExist) {
				policyPaths, d.ForService = []string{installedPolicies}, true
			}
			for _, path := range policyPaths {
				d.Policies = append(d.Policies, policiesToExamine(path)...)
			}
			return printFindings(cmd, d.Examine(cmd.Context()), asJSON)
		},
	}
	cmd.Flags().StringArrayVar(&policyPaths, "policy", nil, "policy `file`, or a folder of them; repeat for more")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// policiesToExamine goes on past a bad file, so that one diagnosis shows them all.
func policiesToExamine(path string) (policies []doctor.Policy) {
	files, err := policyFilesIn([]string{path})
	if err != nil {
		return []doctor.Policy{{File: path, Err: err}}
	}
	for _, file := range files {
		p, err := loadPolicy(file)
		if err == nil {
			p, err = buildPolicy(p, policy.Overrides{}, nil)
		}
		policies = append(policies, doctor.Policy{File: file, Policy: p, Err: err})
	}
	return policies
}

func printFindings(cmd *cobra.Command, findings []doctor.Finding, asJSON bool) (err error) {
	healthy := doctor.Count(findings, doctor.Failed) == 0
	if asJSON {
		err = printSafeJSON(cmd, map[string]any{"ok": healthy, "checks": findings})
	} else {
		err = doctor.Print(cmd.OutOrStdout(), findings)
	}
	if err != nil || !healthy {
		return exitError{code: exitFailure, err: err}
	}
	return nil
}
