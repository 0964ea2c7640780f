package doctor

import (
	"fmt"
	"os"

	"sallyport/internal/answer/reviewer"
	"sallyport/internal/guard/vault"
	"sallyport/internal/state/pemfile"
	"sallyport/policy"
	"sallyport/sandbox/cgroup"
)

// checkPolicy looks for all that the policy names outside itself, but for its browser.
func (d Doctor) checkPolicy(file Policy, lacks *cgroup.LimitsError) (findings []Finding) {
	const check = "policy"
	if file.Err != nil {
		return []Finding{{check, Failed, file.Err.Error(), "correct that, and run `sallyport doctor` again"}}
	}
	p := file.Policy
	note := func(err error, fix string) {
		if err != nil {
			f := failure(check, err, fix)
			f.Detail = file.File + ": " + f.Detail
			findings = append(findings, f)
		}
	}
	note(checkAuthorities(p.Upstream), "name a readable PEM file in upstream.ca_file")
	for _, c := range p.Upstream.ClientCertificates {
		if _, err := pemfile.KeyPair(c.CertFile, c.KeyFile); err != nil {
			note(fmt.Errorf("upstream.client_certificates: %s: %w", c.Host, err), "name a certificate and its unencrypted key, in PEM")
		}
	}
	note(reviewer.Check(p.Commits.Reviewer), "correct commits.reviewer")
	for _, credential := range p.Credentials {
		_, err := vault.Load(d.StateDir, []string{credential.Secret})
		note(err, "run as the user who stored the secret, with the same state folder")
	}
	for _, key := range lackingLimits(p.Limits, lacks) {
		f := Finding{check, Failed, file.File + ": " + key + " cannot be enforced here", "apply the fix for cgroups, or remove " + key}
		if d.ForService {
			f.Status, f.Fix = Warning, "none if only the systemd unit serves it: the unit has its own cgroup"
		}
		findings = append(findings, f)
	}
	if len(findings) == 0 {
		findings = append(findings, Finding{Check: check, Status: OK, Detail: fmt.Sprintf("%s: %q is valid", file.File, p.Name)})
	}
	for _, warning := range p.Warnings {
		findings = append(findings, Finding{Check: check, Status: Warning, Detail: warning})
	}
	return findings
}

func checkAuthorities(u policy.Upstream) error {
	if info, err := os.Stat(u.CAFile); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("upstream.ca_file: %s is not a file", u.CAFile)
	}
	_, err := pemfile.Authorities(u)
	return err
}

func lackingLimits(l policy.Limits, lacks *cgroup.LimitsError) (keys []string) {
	if lacks == nil {
		return nil
	}
	for _, limit := range []struct {
		key     string
		lacking bool
	}{{"limits.memory", l.Set.Memory && lacks.Memory}, {"limits.cpus", l.Set.CPUs && lacks.CPUs}, {"limits.pids", l.Set.PIDs && lacks.PIDs}} {
		if limit.lacking {
			keys = append(keys, limit.key)
		}
	}
	return keys
}
