// Package approval keeps a run's open questions, and sees that one approval lets out one commit.
package approval

import (
	"cmp"
	"fmt"
	"time"

	"sallyport/internal/gate/dom"
)

// Kinds of Question.
const (
	KindPress        = "press"
	KindRequest      = "request"
	KindDialog       = "dialog"
	KindExfiltration = "exfiltration"
	KindSignIn       = "sign_in"
)

// Question is what a person decides from. It never holds a password.
// Every text but ID, Run, Kind and Rule may come from a page.
type Question struct {
	ID      string    `json:"id"`
	Version string    `json:"version"` // changes with anything that a person is shown
	Run     string    `json:"run"`
	Kind    string    `json:"kind"`
	Summary string    `json:"summary"`
	Opened  time.Time `json:"opened"`
	Expires time.Time `json:"expires"`
	// Draining says that Expires has been brought forward to the end of its process.
	Draining bool `json:"draining,omitempty"`

	Site     string   `json:"site"`
	Page     string   `json:"page"`
	Title    string   `json:"title,omitempty"`
	Supplied bool     `json:"agent_supplied"` // the agent made the document, not the site
	Control  *Control `json:"control,omitempty"`
	Request  *Request `json:"request,omitempty"` // the held request, or the one that a form would make
	Rule     string   `json:"rule,omitempty"`

	// Held lists the writes that wait for this answer, Request first. It is empty for a question that comes before the page acts.
	Held []Request `json:"held,omitempty"`
	// Background says that the page seems to write by itself. Such a question comes last, and keeps no agent waiting.
	Background bool `json:"background,omitempty"`
	// Operations is what an answer for the rest of the run would cover. With none, there can be no such answer.
	Operations []Operation `json:"operations,omitempty"`
	// Earlier is the run's last question about the same. Fields and Facts say how they differ from it.
	Earlier *Earlier `json:"earlier,omitempty"`

	Fields      []Field          `json:"fields"`
	Attachments []dom.Attachment `json:"attachments,omitempty"`
	Facts       []Fact           `json:"facts,omitempty"`
	Findings    []Finding        `json:"findings,omitempty"`  // text in the run's pages that may have steered the agent
	Warnings    []string         `json:"warnings,omitempty"`  // validation errors, failed uploads, open dialogs
	Notes       []string         `json:"notes,omitempty"`     // from commits.reviewer
	Picture     string           `json:"picture,omitempty"`   // a path at which PNG can be read, while the question is open
	Reviewing   bool             `json:"reviewing,omitempty"` // commits.reviewer has not finished, so it cannot be approved yet

	// PNG is the picture itself, in the question's own process.
	PNG []byte `json:"-"`

	asked     time.Time // Opened, with the monotonic reading that UTC drops
	revisions int
}

// Age is how long ago the question was opened. In its own process, setting the wall clock does not change it.
func (q Question) Age() time.Duration { return time.Since(cmp.Or(q.asked, q.Opened)) }

// Expired reports whether the question's time has passed.
func (q Question) Expired() bool {
	if q.asked.IsZero() { // It is another process's.
		return !time.Now().Before(q.Expires)
	}
	return q.Age() >= q.Expires.Sub(q.Opened)
}

// Order puts the agent's questions before the page's own, and otherwise the oldest first.
func Order(x, y Question) int {
	switch {
	case x.Background == y.Background:
		return cmp.Or(x.asked, x.Opened).Compare(cmp.Or(y.asked, y.Opened))
	case x.Background:
		return 1
	}
	return -1
}

// revise sets a new Version. It names the run, since another server of a hub may give the same id.
func (q *Question) revise() {
	q.Version = fmt.Sprintf("%s.%s.%d", q.ID, q.Run, q.revisions)
	q.revisions++
}

func (q *Question) endBy(deadline time.Time) {
	if expires := q.Opened.Add(deadline.Sub(q.asked)); !deadline.IsZero() && expires.Before(q.Expires) {
		q.Expires, q.Draining = expires, true
	}
}

// Control is what would be pressed.
type Control struct {
	Role    string `json:"role"`
	Name    string `json:"name"`
	Context string `json:"context,omitempty"`
}

// Request is what would be sent.
type Request struct {
	Method string `json:"method"`
	URL    string `json:"url"`
}

// Operation is one function of a site, as a person is told of it.
type Operation struct {
	Name string   `json:"name"` // with the values that are pinned
	Free []string `json:"free"` // the fields that may hold anything
	Rule string   `json:"rule"` // the policy line that would admit the same
	// Ends and Leaves say what a standing refusal, and a standing approval, would do to answers that stand already.
	Ends   string `json:"ends,omitempty"`
	Leaves string `json:"leaves,omitempty"`
}

// Finding is text in a page that may have steered the agent.
type Finding struct {
	Kind     string `json:"kind"`
	Severity string `json:"severity"`
	Place    string `json:"place"`
	Evidence string `json:"evidence"`
	Page     string `json:"page,omitempty"`
}

// Earlier is a question that another is compared with.
type Earlier struct {
	ID      string   `json:"id"`
	Outcome Outcome  `json:"outcome,omitempty"` // if it had one when the other was asked
	Gone    []string `json:"gone,omitempty"`    // the fields that only it had
	Other   []string `json:"other,omitempty"`   // what else differs: "address", "attachments"
}

// Change is how a value differs from the Earlier question's.
type Change struct {
	New bool    `json:"new,omitempty"`
	Was *string `json:"was,omitempty"`
}

// JSONPlace is where a value stands in a JSON body.
type JSONPlace struct {
	Path  []any  `json:"path"` // of keys, and of indexes as numbers
	Type  string `json:"type"` // string, number, boolean or null; object or array for an empty one
	Order int    `json:"order"`
}

// Field is one value that would be sent.
type Field struct {
	Label  string     `json:"label"`
	Name   string     `json:"name,omitempty"`
	Value  string     `json:"value"`
	Sent   string     `json:"sent,omitempty"`   // an option's value, where that is not its text
	Hidden bool       `json:"hidden,omitempty"` // the page does not show it
	Typed  bool       `json:"typed,omitempty"`  // it holds what the agent typed
	Folded bool       `json:"folded,omitempty"` // it may wait behind a click
	Heads  bool       `json:"heads,omitempty"`  // it is no value, but names the next of several writes
	JSON   *JSONPlace `json:"json,omitempty"`
	Change
}

// Fact is a text that a rule asks to see, with where it was read.
type Fact struct {
	Label  string `json:"label"`
	Value  string `json:"value"`
	Source string `json:"source"`
	Change
}

// Reviewer is who answers when commits.reviewer declines.
const Reviewer = "commits.reviewer"

// Answer is a decision on one question. The zero value declines.
type Answer struct {
	Approve bool `json:"approve"`
	// Endpoint extends the answer to the question's Operations for the rest of the run.
	Endpoint bool   `json:"endpoint,omitempty"`
	By       string `json:"by"`
	Note     string `json:"note,omitempty"`
	// Version, if set, is that of the question as the person saw it. No other is answered.
	Version string `json:"version,omitempty"`
	// Standing, if set, is the question whose standing answer this is. Only the queue's Standings give one.
	Standing string `json:"standing,omitempty"`
}

// Outcome is how a question ended, or how a wait for it did.
type Outcome string

// How a question ends.
const (
	Approved   Outcome = "approved"
	Declined   Outcome = "declined"
	Unanswered Outcome = "unanswered"
	Voided     Outcome = "voided"
	Withdrawn  Outcome = "withdrawn"
)

// How else a wait ends.
const (
	Joined    Outcome = "joined"     // approved, and spent by a twin
	Kept      Outcome = "kept"       // approved after its sender had given up, and kept for an equal commit
	StillOpen Outcome = "still_open" // the waiter could wait no longer
	Full      Outcome = "full"       // too many questions are open
	Unwritten Outcome = "unwritten"  // the question or its answer could not be recorded
)
