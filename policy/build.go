package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Overrides are the command line's additions to a policy.
type Overrides struct {
	Read, Write, Assets []string
	DryRun              bool // as commits.mode refuse: allow rules still pass
	ReadOnly            bool // refuses every write
	Deny                []*DenyList
	Agent               AgentOverrides
	ClientCertificates  []string // each HOST=CERT,KEY
}

// Build returns base with the overrides applied, and leaves base as it is.
func Build(base *Policy, o Overrides) (*Policy, error) {
	p := *base
	p.hosts = base.hosts.clone()
	p.Upstream.ClientCertificates, p.certified = slices.Clip(p.Upstream.ClientCertificates), maps.Clone(p.certified)
	for r, hosts := range [][]string{assetsRight: o.Assets, readRight: o.Read, writeRight: o.Write} {
		for _, host := range hosts {
			if err := p.hosts.declare(host, right(r)); err != nil {
				return nil, fmt.Errorf("--%s: %w", right(r), err)
			}
		}
	}
	if p.hosts.count == 0 {
		return nil, errors.New("no host is declared; name one with --read HOST or --write HOST, or give --policy FILE")
	}
	for _, text := range o.ClientCertificates {
		if err := p.overrideClientCertificate(text); err != nil {
			return nil, fmt.Errorf("--client-cert: %w", err)
		}
	}
	p.admitHotReload()
	if err := p.overrideAgent(o.Agent); err != nil {
		return nil, err
	}
	p.hosts.denied = slices.Concat(p.hosts.denied, o.Deny)
	p.ReadOnly = p.ReadOnly || o.ReadOnly
	if o.DryRun || p.ReadOnly {
		p.Commits.Mode = ModeRefuse
	}
	return &p, nil
}
