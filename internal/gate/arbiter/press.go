package arbiter

import (
	"context"
	"net/http"
	"slices"
	"time"

	"sallyport/cdpgate"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

// DecidePress decides a press that the page has not seen yet. Whatever it sends is decided again, in Decide:
// all that a press can earn is a permit for that.
func (a *Arbiter) DecidePress(ctx context.Context, p pagestate.Press) pagestate.PressDecision {
	for _, g := range a.guards {
		if g.Press == nil {
			continue
		}
		if refusal := g.Press(clonePress(p)); refusal != nil {
			_ = a.config.Journal.Attempt(cdpgate.Attempt{What: "press", Page: p.Page}, refusal.Decision()) // It is refused either way.
			return pagestate.PressDecision{Decision: refusal.Decision()}
		}
	}
	decision := a.judgePress(ctx, p)
	for _, g := range a.guards {
		if g.PressDecided != nil {
			g.PressDecided(clonePress(p), decision)
		}
	}
	return decision
}

func (a *Arbiter) judgePress(ctx context.Context, p pagestate.Press) pagestate.PressDecision {
	a.config.Passwords.Read(p.Document, passwordsIn(p.Reading))
	d := a.config.Policy.JudgePress(pressFacts(p.Reading))
	if p.Person != (a.InCharge() != "") { // The page changed hands while it was read.
		return a.concludePress(p, takenOver.Decision(), &permit{})
	}
	if a.needsFill(p, d) {
		a.tellSubmitted()
		return a.askAboutPress(ctx, p, d, &Secret{})
	}
	if secret := a.secretIn(p, d); secret != nil {
		a.tellSubmitted()
		return a.judgeSecretPress(ctx, p, d, secret)
	}
	if d.Verdict == policy.Allow && d.Rule == "" && !p.Control.Commit {
		return pagestate.PressDecision{Decision: d} // Its name is in a rule that is about another page.
	}
	a.tellSubmitted()
	passes := policy.Decision{Verdict: policy.Allow}
	switch undecided := d.Rule == "" && (d.Verdict == policy.Ask || d.Reason == policy.ReasonDryRun); {
	case undecided && a.networkDecides(p.Reading):
		return a.concludePress(p, passes, &permit{})
	case d.Verdict != policy.Ask:
		return a.concludePress(p, d, &permit{})
	case undecided && a.person.signsIn(p):
		p.Control.SignIn = true
		return a.concludePress(p, *allowWrite(""), &permit{byHand: a.InCharge() != ""})
	case undecided && !p.Predictable() && !a.sockets.unjudgedOn(p.URL, p.Page):
		p.Control.SignIn = false // Nobody is signed in until its request leaves.
		decision := a.concludePress(p, passes, &permit{})
		decision.Unasked = decision.Verdict == policy.Allow
		return decision
	}
	return a.askAboutPress(ctx, p, d, nil)
}

// askAboutPress asks a person, whose approval earns the press a permit. secret is as for awaitPress.
func (a *Arbiter) askAboutPress(ctx context.Context, p pagestate.Press, d policy.Decision, secret *Secret) pagestate.PressDecision {
	result := a.awaitPress(ctx, p, d, secret)
	if result.Outcome == approval.Joined {
		return pagestate.PressDecision{Joined: true}
	}
	return a.concludePress(p, a.conclude(d.Rule, result), &permit{question: result.ID, byStanding: result.Answer.Standing != ""})
}

// awaitPress puts a press's question. secret is nil unless it is asked for the sake of a credential, whatever the policy allows.
func (a *Arbiter) awaitPress(ctx context.Context, p pagestate.Press, d policy.Decision, secret *Secret) approval.Result {
	fingerprint := payload.ReadingFingerprint(p.Reading)
	c := approval.Commit{
		Fingerprint: fingerprint, Gone: p.Tab.Closed(), Background: p.Unprompted,
		Describe: func(id string) approval.Question {
			q := a.describePress(p, d)
			if secret != nil {
				a.describeSecret(&q, *secret)
			} else if w, predicted := a.predict(p.Reading); predicted && p.Predictable() && d.Rule == "" && !p.Control.SignIn {
				a.Answers.offerWrite(id, &q, w)
			}
			q.PNG = takePicture(p.Picture)
			return q
		},
	}
	if secret != nil {
		c.Fingerprint = "secret " + fingerprint
	}
	if p.Reread != nil {
		c.Unchanged = func() bool {
			again, err := p.Reread(context.Background())
			if err != nil || payload.ReadingFingerprint(again) != fingerprint {
				return false
			}
			verdict := a.config.Policy.JudgePress(pressFacts(again)).Verdict
			return verdict == policy.Ask || secret != nil && verdict == policy.Allow
		}
	}
	if !p.ClockPausable {
		c.HoldEnds = time.After(a.config.HoldFor(p.Waits))
	}
	return a.await(ctx, c)
}

// concludePress records a press's decision, and issues the permit if it earns one. That says on whose word it would be granted.
func (a *Arbiter) concludePress(p pagestate.Press, d policy.Decision, granted *permit) pagestate.PressDecision {
	shown := a.describePress(p, d)
	if d.Verdict != policy.Allow {
		d.Message = a.config.Passwords.Scrub(d.Message)
	}
	d = recorded(d, func(d policy.Decision) error {
		return a.config.Journal.Press(clonePress(p), shown, granted.question, d)
	})
	if d.Verdict != policy.Allow {
		return pagestate.PressDecision{Decision: d}
	}
	if p.Control.SignIn {
		a.tellSignedIn(p.Tab, pressFacts(p.Reading).URL.Hostname(), p.Person)
	}
	// A rule that lets a link be followed has named the link's request.
	if method, _ := p.Predicted(); !d.Write && (d.Rule == "" || method != http.MethodGet) {
		return pagestate.PressDecision{Decision: d}
	}
	granted.tab, granted.read, granted.rule = p.Tab, p.Reading, d.Rule
	fill := a.grantFill(granted)
	return pagestate.PressDecision{Decision: d, Revoke: a.permits.issue(granted), Fill: fill}
}

func (a *Arbiter) asksNobody() bool {
	p := a.config.Policy
	return p.ReadOnly || p.Commits.Mode != policy.ModeAsk && p.Commits.Mode != policy.ModeAllow
}

func pressFacts(r dom.Reading) policy.Press {
	control := func(c dom.Control) policy.Control {
		return policy.Control{Role: c.Role, Name: c.Name, Near: c.Near}
	}
	has := func(kind string) bool {
		return slices.ContainsFunc(r.Problems, func(p dom.Problem) bool { return p.Kind == kind })
	}
	press := policy.Press{
		URL: weburl.ParseOrEmpty(r.URL), Control: control(r.Control), Commit: r.Control.Commit, Step: r.Control.Step,
		Supplied: r.Supplied, Invalid: has(dom.Invalid), UploadFailed: has(dom.UploadFailed), Dialogs: r.Dialogs,
	}
	if press.URL.Host == "" {
		// A blank or srcdoc frame is under its page's deny and ask rules. Any script can make one, so no allow rule applies.
		press.URL, press.Supplied = weburl.ParseOrEmpty(r.Page), true
	}
	for _, peer := range r.Peers {
		press.Peers = append(press.Peers, control(peer))
	}
	return press
}
