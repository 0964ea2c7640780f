package supervisor

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"sallyport/internal/run/probe"
	"sallyport/internal/run/warm"
	"sallyport/internal/service/endpoint"
	"sallyport/policy"
	"sallyport/proxy"
)

// Load puts these policies in force: all of them, or after an error none. shared admits to those
// that have no access section. Live runs keep their policy, narrowed by its new version.
// Calls must not overlap.
func (s *Service) Load(ctx context.Context, policies []*policy.Policy, shared endpoint.Admission) error {
	unused := warm.NewPools(s.warming, s.refillDelay, s.Warm, len(policies))
	defer func() { unused.Close() }() // The new one after an error, else the old; mu is free by then.
	setups, err := s.prepareAll(ctx, policies, unused)
	if err != nil {
		return err
	}
	shared.Refused = s.refusedBy(setups[0]) // It may come before any policy is chosen.
	front := &endpoint.Endpoint{Admission: shared, Named: map[string]endpoint.Source{}, Own: map[string]endpoint.Admission{}, MCP: s.tools.serveMCP}
	for _, next := range setups {
		if access := next.Policy.Access; access.TokenFile != "" || len(access.Groups) > 0 {
			own, err := endpoint.NewAdmission(access.TokenFile, access.Groups)
			if err != nil {
				return fmt.Errorf("policy %q: access: %w", next.Policy.Name, err)
			}
			own.Fix, own.Refused = "Send the token of this policy's access.token_file, or join one of its access.groups.", s.refusedBy(next)
			front.Own[next.Policy.Name] = own
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.warmPools, unused = unused, s.warmPools
	s.warmPools.Fill()
	if s.Warm*len(setups) > warm.MaxBrowsers {
		s.notices.Say("--warm %d for each of %d policies is over the limit of %d warm browsers, so some policies get fewer", s.Warm, len(setups), warm.MaxBrowsers)
	}
	before := s.pools
	s.pools = map[string]*pool{}
	for _, next := range setups {
		name := next.Policy.Name
		p := before[name]
		if p == nil {
			p = &pool{Service: s, live: map[string]*lease{}, members: map[*Run]bool{}}
		}
		p.loaded = next.Policy
		p.current.Store(next)
		s.pools[name], front.Named[name] = p, p
		if len(setups) == 1 {
			front.Default, front.DefaultName = p, name
		}
	}
	for name, p := range before {
		p.retired = s.pools[name] == nil
		for r := range p.members {
			p.bind(r)
		}
	}
	if old := s.front.Swap(front); old != nil && old.Default != nil && front.Default == nil {
		s.notices.Warn("there are now several policies, so none is served at / any more; point the clients of %q at /p/%s/",
			old.DefaultName, url.PathEscape(old.DefaultName))
	}
	return nil
}

// Deny adds deny lists to the policies of the last Load, and to their live runs.
// They replace those of an earlier Deny, or each failed reload would keep another copy.
func (s *Service) Deny(lists []*policy.DenyList) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.pools {
		next := *p.current.Load()
		var err error
		if next.Policy, err = policy.Build(p.loaded, policy.Overrides{Deny: lists}); err != nil {
			return err
		}
		p.current.Store(&next)
		for r := range p.members {
			p.bind(r)
		}
	}
	return nil
}

func (s *Service) prepareAll(ctx context.Context, policies []*policy.Policy, warmPools *warm.Pools) ([]*Setup, error) {
	var setups []*Setup
	for _, p := range policies {
		if slices.ContainsFunc(setups, func(other *Setup) bool { return other.Policy.Name == p.Name }) {
			return nil, fmt.Errorf("two policies are named %q; give each its own name", p.Name)
		}
		next, err := Prepare(ctx, s.config, p)
		if err == nil {
			err = proxy.Check(p)
		}
		if err != nil {
			return nil, err
		}
		if p.Agent.HostsSet {
			next.Notices.Say("policy %q sets agent.hosts, but `serve` cannot confine its clients: their own traffic is not confined; start the agent with `run --connect` for that", p.Name)
		}
		warmPool := warmPools.Add(next.WarmSpec())
		if warmPool != nil {
			next.Warm = warmPool
		}
		if same := slices.IndexFunc(setups, func(other *Setup) bool { return other.Binary == next.Binary }); same >= 0 {
			next.protocol = setups[same].protocol
		} else if !warmPool.Version(ctx, &next.protocol) {
			if next.protocol, err = probe.Version(ctx, next.Binary); err != nil {
				return nil, err
			}
		}
		setups = append(setups, next)
	}
	return setups, nil
}

func (s *Service) refusedBy(under *Setup) func(policy.Decision) {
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
