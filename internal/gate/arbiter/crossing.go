package arbiter

import (
	"context"
	"slices"
	"strings"

	"sallyport/internal/gate/approval"
	"sallyport/policy"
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
func (a *Arbiter) crossingTo(host string) crossing {
	a.standing.mu.Lock()
	approved := a.standing.sources(host)
	a.standing.mu.Unlock()
	foreign := func(place string) bool {
		return !covers(place, host) && !a.Policy.Together(strings.TrimPrefix(place, "."), host) && !among(approved, place)
	}
	c, b := crossing{to: host}, &a.breaker
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.armed {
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
func (a *Arbiter) Crosses(address string) bool { return a.crossingTo(hostOf(address)).crosses() }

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
func (a *Arbiter) groupable(c crossing) (hosts []string) {
	for _, place := range c.from {
		host := strings.TrimPrefix(place, ".")
		if !a.Policy.Declares(host) || !a.Policy.Declares(c.to) || len(c.from) > maxShownSources {
			return nil
		}
		hosts = append(hosts, host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// offerHost says in a question where the data is from, and what an answer for the rest of the run would cover.
func (a *Arbiter) offerHost(id string, q *approval.Question, c crossing) {
	q.Warnings = append(q.Warnings, "What the agent writes here could carry out private data from "+c.sources()+".")
	if c.to == "" {
		return
	}
	shown := approval.Operation{
		Name: a.shown("Data for " + c.to + " from " + c.sources()), Free: []string{"addresses", "fields", "scripted requests"},
	}
	if hosts := a.groupable(c); hosts != nil {
		shown.Rule = a.shown(policy.SuggestTogether(c.to, hosts))
	}
	a.standing.mu.Lock()
	defer a.standing.mu.Unlock()
	a.standing.asking(id).crossing = c
	a.standing.offer(id, q, offer{place: c.to, crossing: c, shown: shown})
}

// noteCrossing adds a question's hosts to its line of the record, for `learn`.
func (a *Arbiter) noteCrossing(detail map[string]any, c crossing) {
	if hosts := a.groupable(c); hosts != nil && a.secrets.unspoken(c.to) == c.to {
		detail["to"], detail["from"] = c.to, hosts
	}
}

func among(sources []string, place string) bool {
	return slices.ContainsFunc(sources, func(seen string) bool { return seen == place || covers(seen, place) })
}

// sources lists those that a person saw, and let cross to a host for the rest of the run. The caller holds s.mu.
func (s *standingAnswers) sources(host string) (approved []string) {
	for _, g := range s.byPlace[host] {
		if g.Approve {
			approved = append(approved, g.from...)
		}
	}
	return approved
}

// coverCrossing returns an approval if every source has one, or else a refusal for the host. The caller holds s.mu.
func (s *standingAnswers) coverCrossing(c crossing) *standingAnswer {
	approved := s.sources(c.to)
	whole := !slices.ContainsFunc(c.from, func(place string) bool { return !among(approved, place) })
	for _, g := range slices.Backward(s.byPlace[c.to]) {
		if g.Approve == whole {
			return g
		}
	}
	return nil
}

// awaitCrossing asks about something that the agent writes for a host, unless an answer for that host stands.
func (a *Arbiter) awaitCrossing(ctx context.Context, host string, commit approval.Commit) (approval.Result, crossing) {
	c := a.crossingTo(host)
	if !c.crosses() {
		return approval.Result{Outcome: approval.Approved}, c
	}
	a.standing.mu.Lock()
	g := a.standing.coverCrossing(c)
	a.standing.mu.Unlock()
	if g != nil {
		return g.result(), c
	}
	describe := commit.Describe
	commit.Describe = func(id string) approval.Question {
		q := describe(id)
		a.offerHost(id, &q, c)
		return q
	}
	return a.await(ctx, commit), c
}
