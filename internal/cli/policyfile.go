package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sallyport/internal/state/smallfile"
	"sallyport/policy"
	"sallyport/policy/policyfile"
)

const (
	// systemDenyList binds every policy on the machine, if it is there.
	systemDenyList = "/etc/sallyport/deny-hosts"
	maxPolicies    = 256 //limit:policies
)

func loadPolicy(path string) (*policy.Policy, error) {
	data, err := smallfile.Read(path, policy.MaxFileSize+1) // The byte past the limit lets the parser name it.
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: no such policy file; `sallyport init` writes one", path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy: %w", err)
	}
	return policyfile.Parse(path, data)
}

// buildPolicy applies the flags and the deny lists, the system's among them, to base, which may be nil.
func buildPolicy(base *policy.Policy, overrides policy.Overrides, denyFiles []string) (p *policy.Policy, err error) {
	if overrides.Deny, err = loadDenyLists(denyFiles); err != nil {
		return nil, err
	}
	return policy.Build(cmp.Or(base, policyfile.Empty()), overrides)
}

// loadPolicies is loadPolicy and buildPolicy for several files or folders.
func loadPolicies(paths []string, overrides policy.Overrides, denyFiles []string) (policies []*policy.Policy, err error) {
	files, err := policyFilesIn(paths)
	if err != nil {
		return nil, err
	}
	if overrides.Deny, err = loadDenyLists(denyFiles); err != nil {
		return nil, err
	}
	for _, file := range files {
		p, err := loadPolicy(file)
		if err == nil {
			p, err = policy.Build(p, overrides)
		}
		if err != nil {
			return nil, err
		}
		policies = append(policies, p)
	}
	return policies, nil
}

// policyFilesIn leaves out a folder's dot files: editors and Kubernetes keep their own there.
func policyFilesIn(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, fmt.Errorf("cannot list the policies: %w", err)
		}
		for _, entry := range entries {
			name := entry.Name()
			if !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
				files = append(files, filepath.Join(path, name))
			}
		}
	}
	switch {
	case len(files) == 0:
		return nil, fmt.Errorf("%s holds no .yaml, .yml or .json file; `sallyport init` writes a policy", strings.Join(paths, ", "))
	case len(files) > maxPolicies:
		return nil, fmt.Errorf("more than %d policies; serve the rest from another process", maxPolicies)
	}
	return files, nil
}

func addDenyFlag(cmd *cobra.Command, files *[]string) {
	cmd.Flags().StringArrayVar(files, "deny-list", nil, "`file` of hosts that no policy can open, besides "+systemDenyList)
}

func loadDenyLists(files []string) (lists []*policy.DenyList, err error) {
	if _, err := os.Lstat(systemDenyList); !errors.Is(err, fs.ErrNotExist) && !slices.Contains(files, systemDenyList) {
		files = append([]string{systemDenyList}, files...)
	}
	for _, file := range files {
		data, err := smallfile.Read(file, policy.MaxDenyListSize+1)
		if err != nil {
			return nil, fmt.Errorf("cannot read the deny list: %w; nothing runs without it, so check its path and mode", err)
		}
		list, err := policy.ParseDenyList(file, data)
		if err != nil {
			return nil, err
		}
		lists = append(lists, list)
	}
	return lists, nil
}
