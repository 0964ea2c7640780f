package server

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"sallyport/internal/run/probe"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/run/warm"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/pool"
	"sallyport/internal/state/pemfile"
	"sallyport/policy"
)

// Load puts these policies in force: all of them, or after an error none. shared admits to those
// that have no access section. Live runs keep their policy, narrowed by its new version.
// Calls must not overlap.
func (s *Service) Load(ctx context.Context, policies []*policy.Policy, shared endpoint.Admission) error {
	unused := warm.NewPools(s.warming, s.refillDelay, s.options.Warm, len(policies))
	defer func() { unused.Close() }() // The new ones after an error, else the old.
	prepared, err := s.prepareAll(ctx, policies, unused)
	if err != nil {
		return err
	}
	front, err := s.newFront(prepared, shared)
	if err != nil {
		return err
	}

	s.warmPools, unused = unused, s.warmPools
	s.warmPools.Fill()
	if s.options.Warm*len(policies) > warm.MaxBrowsers {
		s.notices.Say("--warm %d for each of %d policies is over the limit of %d warm browsers, so some policies get fewer", s.options.Warm, len(policies), warm.MaxBrowsers)
	}
	s.pools.Replace(prepared)
	for _, p := range policies {
		front.Named[p.Name] = s.remoteRuns.WithRoutes(s.pools.Find(p.Name))
		if len(policies) == 1 {
			front.Default, front.DefaultName = front.Named[p.Name], p.Name
		}
	}
	if old := s.front.Swap(front); old != nil && old.Default != nil && front.Default == nil {
		s.notices.Warn("there are now several policies, so none is served at / any more; point the clients of %q at /p/%s/",
			old.DefaultName, url.PathEscape(old.DefaultName))
	}
	return nil
}

// Deny adds deny lists to the policies of the last Load, and to their live runs.
func (s *Service) Deny(lists []*policy.DenyList) error { return s.pools.Deny(lists) }

func (s *Service) prepareAll(ctx context.Context, policies []*policy.Policy, warmPools *warm.Pools) ([]pool.Policy, error) {
	var prepared []pool.Policy
	for _, p := range policies {
		if slices.ContainsFunc(prepared, func(other pool.Policy) bool { return other.Setup.Policy.Name == p.Name }) {
			return nil, fmt.Errorf("two policies are named %q; give each its own name", p.Name)
		}
		setup, err := supervisor.Prepare(ctx, s.config, p)
		if err == nil {
			_, _, err = pemfile.Upstream(p.Upstream)
		}
		if err != nil {
			return nil, err
		}
		if p.Agent.HostsSet {
			setup.Notices.Say("policy %q sets agent.hosts, but `serve` cannot confine its clients: their own traffic is not confined; start the agent with `run --connect` for that", p.Name)
		}
		warmPool := warmPools.Add(setup.WarmSpec())
		if warmPool != nil {
			setup.Warm = warmPool
		}
		next := pool.Policy{Setup: setup}
		if same := slices.IndexFunc(prepared, func(other pool.Policy) bool { return other.Setup.Binary == setup.Binary }); same >= 0 {
			next.Protocol = prepared[same].Protocol
		} else if !warmPool.Version(ctx, &next.Protocol) {
			if next.Protocol, err = probe.Version(ctx, setup.Binary); err != nil {
				return nil, err
			}
		}
		prepared = append(prepared, next)
	}
	return prepared, nil
}

// newFront returns an endpoint that knows who is admitted to each policy, and has no source yet.
func (s *Service) newFront(policies []pool.Policy, shared endpoint.Admission) (*endpoint.Endpoint, error) {
	shared.Refused = s.refusedBy(policies[0].Setup) // It may come before any policy is chosen.
	front := &endpoint.Endpoint{Admission: shared, Named: map[string]endpoint.Source{}, Own: map[string]endpoint.Admission{}, MCP: s.mcpSessions.Serve}
	for _, next := range policies {
		p := next.Setup.Policy
		if p.Access.TokenFile == "" && len(p.Access.Groups) == 0 {
			continue
		}
		own, err := endpoint.NewAdmission(p.Access.TokenFile, p.Access.Groups)
		if err != nil {
			return nil, fmt.Errorf("policy %q: access: %w", p.Name, err)
		}
		own.Fix, own.Refused = "Send the token of this policy's access.token_file, or join one of its access.groups.", s.refusedBy(next.Setup)
		front.Own[p.Name] = own
	}
	return front, nil
}

func (s *Service) refusedBy(under *supervisor.Setup) func(policy.Decision) {
	return func(d policy.Decision) {
		under.Counters.Blocked("cdp", d.Reason)
		s.notices.Blocked("cdp", "a CDP connection", d)
	}
}

// Announce prints where the policies are, if there are several.
func (s *Service) Announce(base string) {
	if front := s.front.Load(); front.Default == nil {
		for _, name := range front.Names() {
			s.notices.Say("policy %q is at %s/p/%s/", name, base, url.PathEscape(name))
		}
	}
}
