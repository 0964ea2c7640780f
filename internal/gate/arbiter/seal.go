package arbiter

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/guard/placeholders"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

// sealing is what a run knows of its sealed credentials.
type sealing struct {
	mu       sync.Mutex
	attempts map[pagestate.Tab]*signInAttempt // each tab's latest
	replies  map[string]*placeholders.Replies // by host name
}

// signInAttempt is a press that went through while the page's user or password field held a placeholder.
type signInAttempt struct {
	typedFields
	tab      pagestate.Tab
	read     dom.Reading
	at       time.Time
	question string // "" unless a person approved its form
	slots    []sealedSlot
}

var sealedInDryRun = policy.Decision{
	Reason: policy.ReasonDryRun, Write: true,
	Message: "A sign-in with a sealed credential needs a person's approval, and this is a dry run.",
	Fix:     "Run without --dry-run and --read-only, and with commits.mode ask or allow.",
}

func (a *Arbiter) asksNobody() bool {
	return a.Policy.ReadOnly || a.Policy.Commits.Mode != policy.ModeAsk && a.Policy.Commits.Mode != policy.ModeAllow
}

// typedIn finds the credential whose placeholders the fields hold. One whose password is there comes first.
func (a *Arbiter) typedIn(fields []dom.Field, fits func(placeholders.Credential) bool) (typed typedFields, found bool) {
	for _, c := range a.Credentials {
		if t, ok := findTyped(c, fields); ok && !c.Fill && fits(c) && (!found || typed.PasswordField == nil && t.PasswordField != nil) {
			typed, found = t, true
		}
	}
	return typed, found
}

// weighSealed takes a press that hands in placeholders. d is what the policy says of it.
func (a *Arbiter) weighSealed(ctx context.Context, p pagestate.Press, d policy.Decision) (_ pagestate.PressDecision, taken bool) {
	if len(a.Credentials) == 0 || p.Dialog || p.Unprompted || pressFacts(p.Reading).Supplied || d.Verdict == policy.Refuse && d.Reason != policy.ReasonDryRun {
		return pagestate.PressDecision{}, false
	}
	posts := p.Form != nil && p.Form.Method == http.MethodPost && p.Predictable()
	typed, found := a.typedIn(p.Fields, func(c placeholders.Credential) bool { return !posts || c.Receives(parsed(p.Form.Action)) })
	attempt := &signInAttempt{typedFields: typed, tab: p.Tab, read: p.Reading}
	if found && posts {
		attempt.slots = typed.slotsIn(p.Form.Entries, false)
		found = len(attempt.slots) > 0 && !a.refusesForm(p.Reading)
	} else if found {
		// A form that names no action and no method is a script's, and so is one that a script hears.
		found = (p.Form == nil || !p.Form.NamesAction || !p.Predictable()) && p.Control.Href == "" && (p.Control.SignIn || typed.PasswordField == nil)
	}
	if !found {
		return pagestate.PressDecision{}, false
	}
	a.Pressed()
	pass, question := policy.Decision{Verdict: policy.Allow, Rule: d.Rule}, ""
	switch {
	case a.asksNobody():
		return a.rule(p, sealedInDryRun, ""), true
	case posts || d.Verdict == policy.Ask && d.Rule != "":
		result := a.askAboutSealedPress(ctx, p, d, attempt)
		if result.Outcome == approval.Joined {
			return pagestate.PressDecision{Joined: true}, true
		}
		if pass, question = a.conclude(d, result), result.ID; pass.Verdict != policy.Allow {
			return a.rule(p, pass, question), true
		}
	}
	if posts {
		attempt.question = question
	}
	// It gets no ordinary permit, and nobody is signed in until the request leaves.
	pass.Write, p.Control.SignIn = false, false
	decision := a.rule(p, pass, question)
	if decision.Verdict == policy.Allow {
		a.sealing.begin(attempt)
		decision.Unasked = question == ""
		decision.Revoke = func() { a.sealing.end(attempt) }
	}
	return decision, true
}

func (a *Arbiter) askAboutSealedPress(ctx context.Context, p pagestate.Press, d policy.Decision, attempt *signInAttempt) approval.Result {
	fingerprint := payload.ReadingFingerprint(p.Reading)
	c := approval.Commit{Fingerprint: "sealed " + fingerprint, Gone: p.Tab.Closed(), Describe: func(id string) approval.Question {
		q := a.describePress(p, d)
		if len(attempt.slots) > 0 {
			q = a.namingSecret(q, attempt.Credential, attempt.slots)
		}
		return a.withPicture(q, id, p.Picture)
	}}
	if p.Reread != nil {
		c.Unchanged = func() bool {
			again, err := p.Reread(context.Background())
			return err == nil && payload.ReadingFingerprint(again) == fingerprint && a.Policy.JudgePress(pressFacts(again)).Verdict != policy.Refuse
		}
	}
	if !p.ClockPausable {
		c.Impatient = time.After(a.Policy.Commits.HoldFor(p.Waits))
	}
	return a.await(ctx, c)
}

// namingSecret makes a question say which secret goes into which fields of its request.
func (a *Arbiter) namingSecret(q approval.Question, c placeholders.Credential, slots []sealedSlot) approval.Question {
	var places []string
	for _, slot := range slots {
		part, name := partOf(slot), a.shown(slot.Name)
		places = append(places, fmt.Sprintf("its %s in the field %q", part, plaintext.Line(name, maxShownName)))
		if i := slices.IndexFunc(q.Fields, func(f approval.Field) bool { return f.Name == name }); i >= 0 {
			q.Fields[i].Value = fmt.Sprintf("(the %s of the secret %q)", part, c.Name)
		}
	}
	q.Kind, q.Summary = approval.KindSignIn, fmt.Sprintf("Sign in to %s with the secret %q: %s %s gets %s",
		c.Host, c.Name, q.Request.Method, plaintext.Line(q.Request.URL, maxShownName), strings.Join(places, " and "))
	if q.Control != nil {
		q.Summary += fmt.Sprintf(", on pressing %q", plaintext.Line(q.Control.Name, maxShownName))
	}
	return q
}

func partOf(slot sealedSlot) string {
	if slot.Password {
		return "password"
	}
	return "user name"
}

func (s *sealing) begin(attempt *signInAttempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.attempts == nil {
		s.attempts = map[pagestate.Tab]*signInAttempt{}
	}
	attempt.at, s.attempts[attempt.tab] = time.Now(), attempt
}

// end reports whether the attempt was still alive, which is true for one caller only.
func (s *sealing) end(attempt *signInAttempt) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	alive := s.attempts[attempt.tab] == attempt
	if alive {
		delete(s.attempts, attempt.tab)
	}
	return alive
}

// leave ends the attempt of a tab that shows a new document.
func (s *sealing) leave(tab pagestate.Tab) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.attempts, tab)
}

// aimedAt returns the living attempts whose credential may go to an address.
func (s *sealing) aimedAt(u *url.URL) []*signInAttempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []*signInAttempt
	for tab, attempt := range s.attempts {
		if time.Since(attempt.at) > permitLasts {
			delete(s.attempts, tab)
		} else if attempt.Receives(u) {
			found = append(found, attempt)
		}
	}
	return found
}

func (s *sealing) repliesOf(host string) *placeholders.Replies {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replies == nil {
		s.replies = map[string]*placeholders.Replies{}
	}
	if s.replies[host] == nil {
		s.replies[host] = &placeholders.Replies{}
	}
	return s.replies[host]
}
