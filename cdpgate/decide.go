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

// grantLasts is how long a page's own follow-ups to a permitted press ask nothing more.
const grantLasts = 15 * time.Second

// followUpGrant is what the tab may do because of the last commit that was let through.
type followUpGrant struct {
	until  time.Time
	armed  *ElementRef // where the guard lets a control be activated
	revoke func()      // withdraws the permit; nil if there is none
}

func (t *Tab) giveGrant(at ElementRef, decision pagestate.PressDecision) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.grant = followUpGrant{time.Now().Add(grantLasts), &at, decision.Revoke}
}

// EndGrant makes the page's follow-ups to its last commit ask again. Each new act of the agent's does so.
func (t *Tab) EndGrant() {
	t.mu.Lock()
	armed := t.grant.armed
	t.grant = followUpGrant{}
	t.mu.Unlock()
	if armed != nil {
		armed.Tell("disarm")
	}
}

// Read reads a control, and adds what only the gate knows.
func (t *Tab) Read(ctx context.Context, at ElementRef) (dom.Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, ReadTimeout)
	defer cancel()
	var r dom.Reading
	if err := at.Ask(ctx, &r, "read", at.Element); err != nil {
		return dom.Reading{}, err
	}
	r.Page, r.Document, r.Element, r.Supplied = t.URL(), at.World, at.Element, at.Supplied()
	if at.Frame == t.ID() {
		r.Page = r.URL // Fresher than the target's address.
	}
	return r, nil
}

// decidePress has the judge decide a control. hitTest, if set, must still find it there on approval.
func (t *Tab) decidePress(ctx context.Context, at ElementRef, p pagestate.Press, hitTest func(context.Context) (ElementRef, error)) (dom.Reading, pagestate.PressDecision) {
	var err error
	if p.Reading, err = t.Read(ctx, at); err != nil {
		return dom.Reading{}, t.Unreadable(err)
	}
	if method, _ := p.Predicted(); method != "" && p.Control.Commit {
		p.Listened = t.gate.Hooks.Listens(ctx, at, p.Form != nil)
	}
	p.Tab, p.Picture = t, t.PictureOf(at)
	p.Reread = func(ctx context.Context) (dom.Reading, error) {
		if hitTest != nil {
			ctx, cancel := context.WithTimeout(ctx, ReadTimeout)
			defer cancel()
			if now, err := hitTest(ctx); err != nil || now != at {
				return dom.Reading{}, errors.New("the control has moved, or is covered")
			}
		}
		return t.Read(ctx, at)
	}
	return p.Reading, t.gate.judge.DecidePress(ctx, p)
}

// PictureOf returns what takes the tab's picture with a control outlined.
func (t *Tab) PictureOf(at ElementRef) func(context.Context) []byte {
	return func(ctx context.Context) []byte { return t.gate.Hooks.Picture(ctx, t, &at) }
}

// pressAct describes a press for the questions about its writes. read is empty for a control that was not decided.
func (t *Tab) pressAct(at ElementRef, read dom.Reading, decision pagestate.PressDecision) *pagestate.Act {
	act := &pagestate.Act{Commits: decision.Unasked}
	if at.Element != 0 {
		act.Pressed, act.Picture = &read, t.PictureOf(at)
	} else if at.Role != "" {
		act.Pressed = &dom.Reading{Control: dom.Control{Role: at.Role, Name: at.Name}}
	}
	return act
}

// fill has the credential that a decision carries, if any, put in just before the page is activated.
// It returns the decision, or the refusal that takes its place.
func (t *Tab) fill(ctx context.Context, at ElementRef, decision pagestate.PressDecision) pagestate.PressDecision {
	if decision.Fill == nil || decision.Joined || t.gate.Hooks.Fill(ctx, t, at, decision.Fill) {
		return decision
	}
	revoke(decision)
	return t.Changed("The page's address or its sign-in fields changed after the approval, so the secret was not filled in.")
}

func revoke(d pagestate.PressDecision) {
	if d.Revoke != nil {
		d.Revoke()
	}
}

// Unreadable is Changed for a page that could not be read.
func (t *Tab) Unreadable(cause error) pagestate.PressDecision {
	return t.Changed("The page changed, or did not answer, while the gate read what was being pressed: " + cause.Error() + ".")
}

// Changed records the gate's own refusal of a press.
func (t *Tab) Changed(message string) pagestate.PressDecision {
	d := Refusal(policy.ReasonPageChanged, message, "Nothing was pressed. Look at the page again before you retry.")
	t.gate.Arbiter.Refuse(Attempt{What: "press", Page: t.URL()}, d)
	return pagestate.PressDecision{Decision: d}
}

// pressRules gives the page scripts what they need of the policy's rules.
func pressRules(p *policy.Policy) []dom.Rule {
	rules := []dom.Rule{}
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
