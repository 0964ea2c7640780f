package control

import (
	"context"
	"errors"
	"fmt"
	"os/user"
	"strconv"
	"strings"

	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/approval"
)

// Person is who answers or operates.
type Person struct {
	Name  string // a user name, or a sign-on identity
	UID   int    // -1 for a sign-on identity
	Means string // such as "in the console"
}

// LocalPerson is a user of this machine.
func LocalPerson(uid int, means string) Person {
	p := Person{UID: uid, Means: means}
	if u, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		p.Name = u.Username
	}
	return p
}

// String names the person for the record.
func (p Person) String() string { return p.identity() + " " + p.Means }

func (p Person) identity() string {
	switch {
	case p.UID < 0:
		return p.Name
	case p.Name == "":
		return fmt.Sprintf("uid %d", p.UID)
	}
	return fmt.Sprintf("%s (uid %d)", p.Name, p.UID)
}

// started reports whether a run's Caller is this person. A sign-on identity is taken for the
// local user of the same name, with or without its domain: a false match only refuses.
func (p Person) started(caller string) bool {
	if _, user, ok := strings.Cut(caller, ", sent by "); ok { // after an MCP token's name
		caller = user
	}
	if p.UID >= 0 {
		return caller == fmt.Sprintf("uid %d", p.UID) || strings.HasSuffix(caller, fmt.Sprintf(" (uid %d)", p.UID))
	}
	name, _, _ := strings.Cut(caller, " (uid ")
	short, _, _ := strings.Cut(p.Name, "@")
	return strings.EqualFold(name, p.Name) || strings.EqualFold(name, short)
}

// Errors of a person's operations.
var (
	ErrSelfApproval = errors.New("you started this run, and its policy sets commits.self_approval to false (self_approval); ask another approver")
	ErrTakenOver    = errors.New("a person has taken the run over (taken_over); wait for them to hand it back, or stop the run")
	ErrNotTakenOver = errors.New("you have not taken this run over; take it over first")
)

// Barred returns ErrSelfApproval if the person may not approve for, or take over, this run.
func (g *Registry) Barred(id string, p Person) error {
	_, err := g.with(id, func(e *entry) error { return e.barred(p) })
	return err
}

func (e *entry) barred(p Person) error {
	if e.BarStarter && p.started(e.Caller) {
		return ErrSelfApproval
	}
	return nil
}

// AnswerAs is Answer in a person's name. Anyone may decline.
func (g *Registry) AnswerAs(ctx context.Context, id string, a approval.Answer, p Person) (Receipt, error) {
	for _, e := range g.live() {
		if _, open, _ := e.Queue.Question(id); open && a.Approve && e.barred(p) != nil {
			return Receipt{}, ErrSelfApproval
		} else if open {
			a.By = p.String()
			return g.Answer(ctx, id, a)
		}
	}
	return Receipt{}, approval.ErrNoQuestion
}

// TakeOver gives the page to a person, and holds the agent until HandBack. A pause outlasts it.
// The same person may call it again, to move to another session.
func (g *Registry) TakeOver(id string, at PersonSession) (Status, error) {
	p := at.Person
	return g.with(id, func(e *entry) error {
		e.pausing.Lock()
		defer e.pausing.Unlock()
		if err := e.barred(p); err != nil {
			return err
		}
		before := g.status(e)
		switch {
		case before.State == TakenOver && before.By == p.String():
			g.change(func() { e.driver = at })
			return nil
		case before.State == TakenOver:
			return ErrTakenOver
		case before.State != Running && before.State != Paused:
			return ErrNoRun
		}
		e.approving.Lock()
		defer e.approving.Unlock()
		if err := e.Screen.TakeOver(p.String()); err != nil {
			return err
		}
		g.change(func() { e.driver = at })
		g.changeState(e, before.State, TakenOver, p.String())
		e.pausedBy = ""
		if before.State == Paused {
			e.pausedBy = before.By
		}
		return nil
	})
}

// HandBack lets the agent go on. Any approver may, since the person may have walked away.
func (g *Registry) HandBack(id string, p Person) (Status, error) {
	return g.with(id, func(e *entry) error {
		e.pausing.Lock()
		defer e.pausing.Unlock()
		if g.state(e) != TakenOver {
			return nil
		}
		if err := e.barred(p); err != nil {
			return err
		}
		if err := e.Screen.HandBack(p.String()); err != nil {
			return err
		}
		if e.pausedBy != "" {
			g.changeState(e, TakenOver, Paused, e.pausedBy)
		} else {
			g.changeState(e, TakenOver, Running, "")
		}
		return nil
	})
}

// Input carries out what the person who took over does.
func (g *Registry) Input(ctx context.Context, id string, at PersonSession, events []liveinput.Input) error {
	_, err := g.with(id, func(e *entry) error {
		if driver, _ := g.driver(e, at); driver != You {
			return ErrNotTakenOver
		}
		return e.Screen.Input(ctx, at.Person.String(), events)
	})
	return err
}

// Screen is a run's page as a person sees and works it. TakeOver and HandBack are called in turn.
type Screen interface {
	Watch(ctx context.Context, see func(liveinput.Frame)) error
	// TakeOver changes nothing if it returns an error, nor does HandBack.
	TakeOver(by string) error
	HandBack(by string) error
	Input(ctx context.Context, by string, events []liveinput.Input) error
}
