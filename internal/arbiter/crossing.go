package arbiter

import (
	"context"
	"slices"
	"strings"
	"sync"

	"sallyport/internal/approval"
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

// hostAnswers are the answers about a host that hold for the rest of the run.
type hostAnswers struct {
	mu       sync.Mutex
	asked    map[string]hostWait // by the id of each open question
	approved map[string][]string // the sources that a person saw, by the host that they may cross to
	declined map[string]approval.Result
	waiting  map[*context.CancelFunc]hostWait
}

// hostWait is a crossing that waits for an answer, with its commit's fingerprint.
type hostWait struct {
	crossing
	about string
}

func (h *hostAnswers) init() {
	h.asked, h.approved, h.declined = map[string]hostWait{}, map[string][]string{}, map[string]approval.Result{}
	h.waiting = map[*context.CancelFunc]hostWait{}
}

func (c crossing) crosses() bool { return len(c.from) > 0 }

// crossingTo says whose private data could reach a host in what the agent writes for it, beyond what the policy or a person allows.
func (a *Arbiter) crossingTo(host string) crossing {
	a.hostAnswers.mu.Lock()
	approved := a.hostAnswers.approved[host]
	a.hostAnswers.mu.Unlock()
	foreign := func(place string) bool {
		return !covers(place, host) && !a.Policy.Together(strings.TrimPrefix(place, "."), host) &&
			!slices.ContainsFunc(approved, func(seen string) bool { return seen == place || covers(seen, place) })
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
func (a *Arbiter) offerHost(id string, q *approval.Question, c hostWait) {
	q.Warnings = append(q.Warnings, "What the agent writes here could carry out private data from "+c.sources()+".")
	if c.to == "" {
		return
	}
	offer := approval.Operation{
		Name: a.shown("Data for " + c.to + " from " + c.sources()), Free: []string{"addresses", "fields", "scripted requests"},
	}
	if hosts := a.groupable(c.crossing); hosts != nil {
		offer.Rule = a.shown(policy.SuggestTogether(c.to, hosts))
	}
	q.Operations = []approval.Operation{offer}
	a.hostAnswers.mu.Lock()
	defer a.hostAnswers.mu.Unlock()
	a.hostAnswers.asked[id] = c
}

// noteCrossing adds a question's hosts to its line of the record, for `learn`.
func (a *Arbiter) noteCrossing(detail map[string]any, id string) {
	a.hostAnswers.mu.Lock()
	c := a.hostAnswers.asked[id].crossing
	a.hostAnswers.mu.Unlock()
	if hosts := a.groupable(c); hosts != nil && a.secrets.unspoken(c.to) == c.to {
		detail["to"], detail["from"] = c.to, hosts
	}
}

// answer extends an answer to the rest of the run, if the person said so, and ends the other waits for that host.
func (h *hostAnswers) answer(id string, outcome approval.Outcome, answer approval.Answer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c, offered := h.asked[id]
	delete(h.asked, id)
	switch {
	case !offered || !answer.Endpoint || len(h.approved)+len(h.declined) >= maxStanding:
		return
	case outcome == approval.Approved:
		h.approved[c.to] = slices.Concat(h.approved[c.to], c.from)
	case outcome == approval.Declined:
		h.declined[c.to] = approval.Result{Outcome: outcome, ID: id, Answer: answer}
	default:
		return
	}
	for stop, other := range h.waiting {
		if other.to == c.to && other.about != c.about {
			(*stop)()
		}
	}
}

// watch returns a context that ends with the next standing answer about a host.
func (h *hostAnswers) watch(ctx context.Context, host, about string) (_ context.Context, forget func()) {
	ctx, stop := context.WithCancel(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.waiting[&stop] = hostWait{crossing{to: host}, about}
	return ctx, func() {
		stop()
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.waiting, &stop)
	}
}

func (h *hostAnswers) refusal(host string) (approval.Result, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	result, declined := h.declined[host]
	return result, declined
}

// awaitCrossing asks about something that the agent writes for a host, unless an answer for that host stands or comes meanwhile.
func (a *Arbiter) awaitCrossing(ctx context.Context, host string, commit approval.Commit) (approval.Result, crossing) {
	for {
		waiting, forget := a.hostAnswers.watch(ctx, host, commit.Fingerprint)
		c := a.crossingTo(host)
		result, declined := a.hostAnswers.refusal(host)
		if !c.crosses() {
			result = approval.Result{Outcome: approval.Approved}
		} else if !declined {
			asked := commit
			asked.Describe = func(id string) approval.Question {
				q := commit.Describe(id)
				a.offerHost(id, &q, hostWait{c, commit.Fingerprint})
				return q
			}
			result = a.await(waiting, asked)
		}
		answered := waiting.Err() != nil && ctx.Err() == nil
		if forget(); !answered || result.Outcome != approval.Withdrawn {
			return result, c
		}
	}
}
