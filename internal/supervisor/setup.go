// Package supervisor wires a run together, and starts and stops its parts in order.
package supervisor

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"sallyport/internal/agent"
	"sallyport/internal/browser"
	"sallyport/internal/control"
	"sallyport/internal/metrics"
	"sallyport/internal/notice"
	"sallyport/internal/report"
	"sallyport/internal/reviewer"
	"sallyport/internal/seal"
	"sallyport/policy"
)

const startTimeout = time.Minute

// Config is what all runs of one process share.
type Config struct {
	StateDir string
	Metrics  *metrics.Registry
	Stderr   io.Writer
	Expect   []report.Expectation // checked at each run's end
	Inputs   []string             // the policy and --expect files, which the agent may not change

	control  *control.Server
	terminal *agent.Terminal // set where `run` has a controlling terminal, at which questions are then asked
}

// setup is a policy that this version can enforce on this machine.
type setup struct {
	Config
	policy   *policy.Policy
	counters *metrics.Counters
	notices  *notice.Printer
	binary   browser.Binary
	version  string // as the browser prints it

	credentials []seal.Credential
}

func prepare(ctx context.Context, c Config, p *policy.Policy) (*setup, error) {
	if keys := unenforced(p); len(keys) > 0 {
		return nil, fmt.Errorf("policy %q sets %s, which this version does not enforce; remove that from the policy to run without it",
			p.Name, strings.Join(keys, ", "))
	}
	if err := reviewer.Check(p.Commits.Reviewer); err != nil {
		return nil, err
	}
	credentials, err := loadCredentials(c.StateDir, p)
	if err != nil {
		return nil, err
	}
	binary, err := browser.Find(p.Browser.Path)
	if err != nil {
		return nil, err
	}
	version, err := binary.Version(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w; check that it is a Chromium, or set browser.path", err)
	}
	if err := probe(ctx, binary, nil); err != nil {
		return nil, err
	}
	s := &setup{Config: c, policy: p, counters: c.Metrics.Policy(p.Name), notices: notice.New(c.Stderr), binary: binary, version: version}
	s.credentials = credentials
	for _, warning := range p.Warnings {
		s.notices.Say("%s", warning)
	}
	return s, nil
}

// unenforced lists the keys whose promise would be silently broken.
func unenforced(p *policy.Policy) []string {
	var keys []string
	for _, key := range []struct {
		name string
		set  bool
	}{
		{"limits.memory", p.Limits.Set.Memory},
		{"limits.cpus", p.Limits.Set.CPUs},
		{"limits.pids", p.Limits.Set.PIDs},
	} {
		if key.set {
			keys = append(keys, key.name)
		}
	}
	return keys
}
