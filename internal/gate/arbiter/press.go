package arbiter

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

// DecidePress decides a press that the page has not seen yet.
func (a *Arbiter) DecidePress(ctx context.Context, p pagestate.Press) pagestate.PressDecision {
	a.secrets.note(p.Document, secretsOf(p.Reading))
	d := a.Policy.JudgePress(pressFacts(p.Reading))
	if p.Person != (a.inCharge() != "") { // The page changed hands while it was read.
		return a.rule(p, takenOver, "")
	}
	if decision, taken := a.weighFilled(ctx, p, d); taken {
		return decision
	}
	if decision, taken := a.weighSealed(ctx, p, d); taken {
		return decision
	}
	if d.Verdict == policy.Allow && d.Rule == "" && !p.Control.Commit {
		return pagestate.PressDecision{Decision: d} // Its name is in a rule that is about another page.
	}
	a.Pressed()
	switch undecided := d.Rule == "" && (d.Verdict == policy.Ask || d.Reason == policy.ReasonDryRun); {
	case undecided && a.networkDecides(p.Reading):
		d = policy.Decision{Verdict: policy.Allow}
	case d.Verdict != policy.Ask:
	case undecided && a.signsInByHand(p):
		d, p.Control.SignIn = policy.Decision{Verdict: policy.Allow, Rule: d.Rule, Write: true}, true
		return a.ruleFor(p, d, &permit{person: a.inCharge()})
	case undecided && !p.Predictable() && !a.sockets.unjudgedOn(p.URL, p.Page):
		p.Control.SignIn = false // Nobody is signed in until its request leaves.
		decision := a.rule(p, policy.Decision{Verdict: policy.Allow}, "")
		decision.Unasked = decision.Verdict == policy.Allow
		return decision
	default:
		result := a.askAboutPress(ctx, p, d)
		if result.Outcome == approval.Joined {
			return pagestate.PressDecision{Joined: true}
		}
		granted := &permit{question: result.ID, byStanding: result.Answer.Standing != ""}
		return a.ruleFor(p, a.conclude(d, result), granted)
	}
	return a.rule(p, d, "")
}

func (a *Arbiter) concludePress(r *outgoing, d policy.Decision) {
	if a.WriteOfPress != nil && r.from != nil && r.from.Commits() && r.from.Act.Pressed != nil {
		a.WriteOfPress(*r.from.Act.Pressed, d)
	}
}

// rule records a press's decision, and issues the permit that it earns.
func (a *Arbiter) rule(p pagestate.Press, d policy.Decision, question string) pagestate.PressDecision {
	return a.ruleFor(p, d, &permit{question: question})
}

// ruleFor is rule for a permit that says on whose word it would be granted.
func (a *Arbiter) ruleFor(p pagestate.Press, d policy.Decision, granted *permit) pagestate.PressDecision {
	q := a.describePress(p, d)
	e := audit.Event{Type: "press", Layer: layerCDP, Page: q.Page, Detail: map[string]any{
		"role": q.Control.Role, "name": payload.ForRecord("", "", q.Control.Name), "fields": a.recordedFields(a.secrets.typed.fields(q.Fields)),
	}}
	if slices.ContainsFunc(q.Fields, func(f approval.Field) bool { return f.Typed }) {
		e.Detail["typed"] = true
	}
	if granted.question != "" {
		e.Detail["question"] = granted.question
	}
	if p.Person && pagestate.CouldBeKey(q.Control.Name) {
		delete(e.Detail, "name")
	}
	if p.Person && !p.Unprompted {
		a.endRun()
		e.Detail["by"] = a.inCharge()
	}
	if d.Verdict == policy.Allow {
		// On disk first, as for a write: a commit by GET has no other line that must be.
		e.Verdict, e.Rule = "allowed", d.Rule
		if _, err := a.Record.Commit(a.secrets.scrubbed(e)); err != nil {
			d = notRecorded
		}
	}
	if d.Verdict != policy.Allow {
		d.Verdict, d.Message = policy.Refuse, a.secrets.scrub(d.Message)
		a.block(e, "a press on "+q.Page, d)
		if d.Reason == policy.ReasonDryRun && !p.Dialog {
			p.Tab.Banner(dryRunBanner(d))
		}
		return pagestate.PressDecision{Decision: d}
	}
	if host := pressFacts(p.Reading).URL.Hostname(); p.Control.SignIn && p.Person {
		a.signedInByHand(p.Tab, host)
	} else if p.Control.SignIn {
		a.signedIn(p.Tab, host)
	}
	// A rule that lets a link be followed has named the link's request.
	if method, _ := p.Predicted(); !d.Write && (d.Rule == "" || method != http.MethodGet) {
		return pagestate.PressDecision{Decision: d}
	}
	granted.tab, granted.read, granted.rule = p.Tab, p.Reading, d.Rule
	fill := a.grantFill(granted)
	return pagestate.PressDecision{Decision: d, Revoke: a.issue(granted), Fill: fill}
}

func (a *Arbiter) askAboutPress(ctx context.Context, p pagestate.Press, d policy.Decision) approval.Result {
	fingerprint := payload.ReadingFingerprint(p.Reading)
	c := approval.Commit{
		Fingerprint: fingerprint, Gone: p.Tab.Closed(), Background: p.Unprompted,
		Describe: func(id string) approval.Question {
			q := a.describePress(p, d)
			if w, predicted := a.predict(p.Reading); predicted && p.Predictable() && d.Rule == "" && !p.Control.SignIn {
				a.offerStanding(id, &q, w)
			}
			return a.withPicture(q, id, p.Picture)
		},
	}
	if p.Reread != nil {
		c.Unchanged = func() bool {
			again, err := p.Reread(context.Background())
			return err == nil && payload.ReadingFingerprint(again) == fingerprint &&
				a.Policy.JudgePress(pressFacts(again)).Verdict == policy.Ask
		}
	}
	if !p.ClockPausable {
		c.Impatient = time.After(a.Policy.Commits.HoldFor(p.Waits))
	}
	return a.await(ctx, c)
}

func pressFacts(r dom.Reading) policy.Press {
	control := func(c dom.Control) policy.Control {
		return policy.Control{Role: c.Role, Name: c.Name, Near: c.Near}
	}
	has := func(kind string) bool {
		return slices.ContainsFunc(r.Problems, func(p dom.Problem) bool { return p.Kind == kind })
	}
	press := policy.Press{
		URL: parsed(r.URL), Control: control(r.Control), Commit: r.Control.Commit, Step: r.Control.Step,
		Supplied: r.Supplied, Invalid: has(dom.Invalid), UploadFailed: has(dom.UploadFailed), Dialogs: r.Dialogs,
	}
	if press.URL.Host == "" {
		// A blank or srcdoc frame is under its page's deny and ask rules. Any script can make one, so no allow rule applies.
		press.URL, press.Supplied = parsed(r.Page), true
	}
	for _, peer := range r.Peers {
		press.Peers = append(press.Peers, control(peer))
	}
	return press
}

func parsed(address string) *url.URL {
	if u, err := weburl.Parse(address); err == nil {
		return u
	}
	return &url.URL{}
}

func dryRunBanner(d policy.Decision) string {
	return "Sallyport dry run (dry_run): nothing was sent. " + d.Message
}
