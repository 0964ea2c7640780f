package exfiltration

import (
	"slices"
	"strings"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/policy"
	"sallyport/policy/spelling"
)

const (
	// steered stands among the sources after an alarm, when whatever the agent knows may be sent anywhere.
	steered         = "*"
	maxShownSources = 8
)

// crossing is private data's way to a host.
type crossing struct {
	to   string   // "" if it cannot be told
	from []string // sorted; empty if nothing crosses
}

func (c crossing) crosses() bool { return len(c.from) > 0 }

// crossingTo says whose private data could reach a host in what the agent writes for it, beyond what the policy or a person allows.
func (g *Guard) crossingTo(host string) crossing {
	approved := approvedSources(g.config.Answers(host))
	foreign := func(place string) bool {
		return !covers(place, host) && !g.config.Policy.SameGroup(strings.TrimPrefix(place, "."), host) && !among(approved, place)
	}
	c, b := crossing{to: host}, &g.state
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.active {
		return c
	}
	if b.alarmed && !slices.Contains(approved, steered) {
		c.from = append(c.from, steered)
	}
	trusted := len(approved) > 0 || b.held.own(host)
	for place := range b.learnt {
		if foreign(place) {
			c.from = append(c.from, place)
		} else {
			trusted = trusted || b.held.own(place)
		}
	}
	// A saved login has cookies for many hosts. Those that have shown nothing are no reason to ask about the site itself.
	if !trusted && !c.crosses() {
		for place, h := range b.held {
			if h.live() && foreign(place) {
				c.from = append(c.from, place)
			}
		}
	}
	slices.Sort(c.from)
	return c
}

// Crosses reports whether private data could cross to another host in what the agent writes for an address.
func (g *Guard) Crosses(address string) bool { return g.crossingTo(hostOf(address)).crosses() }

// sources names where the data is from, for a person.
func (c crossing) sources() string {
	var names []string
	for _, place := range c.from[:min(len(c.from), maxShownSources)] {
		switch place {
		case steered:
			names = append(names, "an agent that a page may have steered")
		case anyHost:
			names = append(names, "a login whose host is not known")
		default:
			names = append(names, strings.TrimPrefix(place, "."))
		}
	}
	if len(c.from) > maxShownSources {
		names = append(names, "other hosts")
	}
	return strings.Join(slices.Compact(names), ", ")
}

// groupable lists the sources as hosts.together would name them, or nothing if no such line would end the questions.
func (g *Guard) groupable(c crossing) (hosts []string) {
	for _, place := range c.from {
		host := strings.TrimPrefix(place, ".")
		if !g.config.Policy.Declares(host) || !g.config.Policy.Declares(c.to) || len(c.from) > maxShownSources {
			return nil
		}
		hosts = append(hosts, host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func among(sources []string, place string) bool {
	return slices.ContainsFunc(sources, func(seen string) bool { return seen == place || covers(seen, place) })
}

// approvedSources lists those that a person saw, and let cross to a host for the rest of the run.
func approvedSources(answers []arbiter.HostAnswer) (approved []string) {
	for _, answer := range answers {
		if answer.Approve {
			approved = append(approved, answer.Sources...)
		}
	}
	return approved
}

// settle finds an approval if every source has one, or else a refusal for the host.
func (c crossing) settle(answers []arbiter.HostAnswer) int {
	approved := approvedSources(answers)
	whole := !slices.ContainsFunc(c.from, func(place string) bool { return !among(approved, place) })
	for i, answer := range slices.Backward(answers) {
		if answer.Approve == whole {
			return i
		}
	}
	return -1
}

// concern says where the data is from, and what an answer for the rest of the run would cover.
func (g *Guard) concern(c crossing) arbiter.Concern {
	concern := arbiter.Concern{
		Host: c.to, Sources: c.from, Settle: c.settle,
		Warning: "What the agent writes here could carry out private data from " + c.sources() + ".",
		Offer: approval.Operation{
			Name: g.config.Passwords.Shown("Data for " + c.to + " from " + c.sources()), Free: []string{"addresses", "fields", "scripted requests"},
		},
	}
	if hosts := g.groupable(c); hosts != nil {
		concern.Offer.Rule = g.config.Passwords.Shown(spelling.SuggestGroups(c.to, hosts))
		if g.config.Journal.Masked(c.to) == c.to {
			concern.Detail = map[string]any{"to": c.to, "from": hosts} // for `learn`
		}
	}
	return concern
}

// ask puts a question about something that the agent writes for a host, and returns nil if that may go there.
// So may its twin, unless it is a write: nothing is sent twice by opening an address again.
func (g *Guard) ask(host string, write bool, ask func(arbiter.Concern) approval.Result) *arbiter.Refusal {
	c := g.crossingTo(host)
	if !c.crosses() {
		return nil
	}
	result := ask(g.concern(c))
	if result.Outcome == approval.Approved || result.Outcome == approval.Joined && !write {
		return nil
	}
	refusal := arbiter.NotApproved(g.config.Policy, result)
	if refusal.Write = result.Outcome == approval.Joined; refusal.Reason == policy.ReasonDeclined || refusal.Reason == policy.ReasonUnanswered {
		refusal.Reason, refusal.Message = policy.ReasonExfiltration, "It could carry private data out. "+refusal.Message
		if hosts := g.groupable(c); hosts != nil {
			refusal.Fix += " If these hosts belong together, the policy can say so: " + g.config.Passwords.Shown(spelling.SuggestGroups(c.to, hosts))
		}
	}
	return &refusal
}
