package cdpgate

import (
	"context"
	"errors"
	"maps"
	"time"

	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// leaveLasts is how long a page's own follow-ups to a permitted press ask nothing more.
const leaveLasts = 15 * time.Second

// leave is what the tab may do because of the last commit that was let through.
// The agent's next act ends it.
type leave struct {
	until  time.Time
	armed  *spot  // where the guard lets a control be activated
	revoke func() // withdraws the permit; nil if there is none
}

// endLeave is called before each new act of the agent.
func (t *tab) endLeave() {
	t.gate.mu.Lock()
	armed := t.leave.armed
	t.leave = leave{}
	t.gate.mu.Unlock()
	if armed != nil {
		t.gate.order(*armed, "disarm")
	}
}

func (t *tab) giveLeave(l leave) {
	l.until = time.Now().Add(leaveLasts)
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	t.leave = l
}

// read reads a control, and adds what only the gate knows.
func (t *tab) read(ctx context.Context, at spot) (dom.Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	g := t.gate
	var r dom.Reading
	if err := g.ask(ctx, at, &r, "read", at.element); err != nil {
		return dom.Reading{}, err
	}
	r.Page, r.Document, r.Element = t.URL(), at.world, at.element
	if at.frame == t.page.id {
		r.Page = r.URL // Fresher than the target's address.
	}
	r.Supplied = g.isSupplied(at)
	return r, nil
}

func (g *Gate) isSupplied(at spot) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	supplied := g.supplied[at.frame].current
	for s := at.own; s != nil; s = s.parent {
		supplied = supplied || g.supplied[s.target.id].current
	}
	return supplied
}

// weigh has the arbiter decide a control. aim, if set, must still find it there on approval.
func (t *tab) weigh(ctx context.Context, at spot, p pagestate.Press, aim func(context.Context) (spot, error)) (dom.Reading, pagestate.PressDecision) {
	var err error
	if p.Reading, err = t.read(ctx, at); err != nil {
		return dom.Reading{}, t.unreadable(err)
	}
	if method, _ := p.Predicted(); method != "" && p.Control.Commit {
		p.Listened = t.gate.listens(ctx, at, p.Form != nil)
	}
	p.Tab = t
	p.Picture = func(ctx context.Context) []byte { return t.picture(ctx, &at) }
	p.Reread = func(ctx context.Context) (dom.Reading, error) {
		if aim != nil {
			ctx, cancel := context.WithTimeout(ctx, readTimeout)
			defer cancel()
			if now, err := aim(ctx); err != nil || now != at {
				return dom.Reading{}, errors.New("the control has moved, or is covered")
			}
		}
		return t.read(ctx, at)
	}
	return p.Reading, t.gate.config.Commits.DecidePress(ctx, p)
}

func (t *tab) unreadable(cause error) pagestate.PressDecision {
	return t.changed("The page changed, or did not answer, while the gate read what was being pressed: " + cause.Error() + ".")
}

// changed records the gate's own refusal of a press.
func (t *tab) changed(message string) pagestate.PressDecision {
	d := refusal(policy.ReasonPageChanged, message, "Nothing was pressed. Look at the page again before you retry.")
	t.gate.config.Arbiter.Refuse(Attempt{What: "press", Page: t.URL()}, d)
	return pagestate.PressDecision{Decision: d}
}

// pressRules gives the page scripts what they need of the policy's rules.
func pressRules(p *policy.Policy) []dom.Rule {
	var rules []dom.Rule
	for _, a := range p.Actions {
		if a.Press != nil {
			facts := map[string]string{}
			maps.Copy(facts, a.Facts)
			rules = append(rules, dom.Rule{
				Name: a.Name, Role: a.Press.Role, Facts: facts,
				Names: append([]string{}, a.Press.Names...), Near: append([]string{}, a.Press.Near...),
			})
		}
	}
	return rules
}
