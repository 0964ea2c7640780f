// Package report gives Sallyport's own account of a run, whatever the agent claimed.
// It is derived from the run's record, and from the forms file that the record vouches for.
package report

import (
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/dom"
)

// Version is that of a Report's JSON.
const Version = 1

// NeverSent is the outcome of a question that was approved, and whose write did not leave.
const NeverSent = "approved_never_sent"

// A report's State.
const (
	Ended   = "ended"
	Live    = "live"
	Killed  = "killed"
	Unknown = "unknown" // the record does not verify
)

// A report's AgentNetwork.
const (
	NetworkOpen     = "open"
	NetworkConfined = "confined"
)

// layerAgent refuses what the agent's own process tries.
const layerAgent = "agent"

// Report is the account of one run. Most of its texts may come from a page.
type Report struct {
	Version    int       `json:"version"`
	Run        string    `json:"run"`
	Policy     string    `json:"policy"`
	Mode       string    `json:"mode"` // ask, allow, dry_run or read_only
	State      string    `json:"state"`
	Status     string    `json:"status"`
	Problems   []Problem `json:"problems"`         // every reason why Status is not OK, the gravest first
	Reason     string    `json:"reason,omitempty"` // why the run was ended early
	Started    time.Time `json:"started,omitzero"`
	Ended      time.Time `json:"ended,omitzero"`
	ExitStatus *int      `json:"exit_status,omitempty"` // of the agent's command
	Record     Record    `json:"record"`
	// AgentNetwork is NetworkOpen or NetworkConfined, or "" if the record does not say.
	AgentNetwork string `json:"agent_network,omitempty"`

	// Counts are exact even where a list below is cut.
	Counts      Counts             `json:"counts"`
	Sent        []Write            `json:"sent"`
	Held        []Held             `json:"held"`
	Refused     []Refusal          `json:"refused"`
	Unsent      []Lost             `json:"unsent,omitempty"`
	Unconfirmed []string           `json:"unconfirmed,omitempty"`      // writes whose answer is not known
	Sockets     []string           `json:"unjudged_sockets,omitempty"` // on which a rule let every message pass unread
	Review      []Note             `json:"review"`                     // why the run needs review
	Notes       []Note             `json:"notes"`
	Findings    []approval.Finding `json:"findings,omitempty"`
	Forms       []Form             `json:"forms"`
	Expect      []Check            `json:"expect"`
}

// Record says how far the account can be trusted.
type Record struct {
	Verified bool   `json:"verified"`
	Problem  string `json:"problem,omitempty"`
	Lines    uint64 `json:"lines"`
	Unsigned uint64 `json:"unsigned"`
}

// Counts are a run's totals.
type Counts struct {
	Sent        int `json:"sent"`
	Held        int `json:"held"`
	Refused     int `json:"refused"`
	Messages    int `json:"messages,omitempty"`    // of Sent, those on WebSockets
	Unconfirmed int `json:"unconfirmed,omitempty"` // of Sent, those whose answer is not known
}

// Write is a request or a WebSocket message that was let out as a write, or because a person approved it.
type Write struct {
	Time      time.Time `json:"time"`
	Method    string    `json:"method"`
	URL       string    `json:"url"`
	Operation string    `json:"operation,omitempty"` // what picks its function, if anything does
	Rule      string    `json:"rule,omitempty"`
	Question  string    `json:"question,omitempty"`
	Status    int       `json:"status,omitempty"` // of the site's answer
	Error     string    `json:"error,omitempty"`
}

// Held is a question, and how it ended.
type Held struct {
	Time        time.Time        `json:"time"`
	ID          string           `json:"id"`
	Kind        string           `json:"kind"`
	Summary     string           `json:"summary"`
	Page        string           `json:"page"`
	Rule        string           `json:"rule,omitempty"`
	Fields      []Field          `json:"fields"`
	Attachments []dom.Attachment `json:"attachments,omitempty"`
	Facts       []Field          `json:"facts,omitempty"`
	Warnings    []string         `json:"warnings,omitempty"`
	Outcome     string           `json:"outcome"` // "open" if the record has no answer
	By          string           `json:"by,omitempty"`
	Note        string           `json:"note,omitempty"`
	Endpoint    bool             `json:"endpoint,omitempty"`
	Standing    string           `json:"standing,omitempty"` // the question whose standing answer settled it
	Ended       []string         `json:"ended,omitempty"`    // who ended standing answers of its own, and how
	Background  bool             `json:"background,omitempty"`
}

// Lost is a write with typed values that did not leave, then or later.
type Lost struct {
	What   string `json:"what"`
	Reason string `json:"reason"`
	// Silent says that the policy allowed it, nobody declined it, and no command of the agent's failed for it.
	Silent bool `json:"silent"`
}

// Refusal stands for all refusals of one thing for one reason.
type Refusal struct {
	Layer   string `json:"layer,omitempty"`
	Reason  string `json:"reason"`
	What    string `json:"what"`
	Rule    string `json:"rule,omitempty"`
	Message string `json:"message"` // of the first
	Commit  bool   `json:"commit"`  // a press or a write
	Count   int    `json:"count"`
}

// Note is a remark of the reviewer, or a reason for review.
type Note struct {
	By   string `json:"by,omitempty"`
	Text string `json:"text"`
	Page string `json:"page,omitempty"`
}

// Form is the last state of a form, masked as in the record.
type Form struct {
	URL         string           `json:"url"`
	Name        string           `json:"name"`
	Touched     bool             `json:"touched"`
	Fields      []Field          `json:"fields"`
	Attachments []dom.Attachment `json:"attachments,omitempty"`
}

// Field is a masked value.
type Field struct {
	Label string `json:"label"`
	Name  string `json:"name,omitempty"`
	Value string `json:"value"`
}

// Check is the result of one line of an --expect file, masked.
type Check struct {
	Label   string `json:"label"`
	Want    string `json:"want"`
	Got     string `json:"got"`
	OK      bool   `json:"ok"`
	Problem string `json:"problem,omitempty"`
}

// Failed counts the checks that did not pass.
func Failed(checks []Check) (n int) {
	for _, c := range checks {
		if !c.OK {
			n++
		}
	}
	return n
}
