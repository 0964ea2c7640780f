// Package replay turns a run's record into a timeline that a person can follow, and into one HTML file.
package replay

import (
	"slices"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/run/notice"
)

// Timeline is a run as its record tells it. Its strings come from pages and agents: show them as text.
type Timeline struct {
	Run          string       `json:"run"`
	Policy       string       `json:"policy"`
	Mode         string       `json:"mode"` // ask, allow, dry_run or read_only
	StartedBy    string       `json:"started_by"`
	Started      time.Time    `json:"started"`
	Ended        time.Time    `json:"ended,omitzero"`
	State        string       `json:"state"` // as in control.Status
	Reason       string       `json:"reason,omitempty"`
	Verification Verification `json:"verification"`
	Verdict      *Verdict     `json:"verdict,omitempty"` // once the run is over
	LastSeq      uint64       `json:"last_seq"`
	Counts       Counts       `json:"counts"`
	LeftOut      int          `json:"left_out,omitempty"` // steps for which there was no room
	Steps        []Step       `json:"steps"`
}

// States of a Verification.
const (
	Whole      = "whole"
	Live       = "live"
	Unfinished = "unfinished"
	Broken     = "broken"
)

// Verification says how far the record can be trusted.
type Verification struct {
	State   string `json:"state"`
	Label   string `json:"label"`
	Message string `json:"message"`
}

// Counts of a timeline cover the whole record, even where steps are left out. Those of a step are its share in them.
type Counts struct {
	Actions   int `json:"actions"`
	Questions int `json:"questions"`
	Writes    int `json:"writes"`
	Reads     int `json:"reads"`
	Blocked   int `json:"blocked"`
}

func (c *Counts) add(more Counts) {
	*c = Counts{c.Actions + more.Actions, c.Questions + more.Questions, c.Writes + more.Writes, c.Reads + more.Reads, c.Blocked + more.Blocked}
}

// Kinds of Step.
const (
	kindNavigate = "navigate"
	kindClick    = "click"
	kindType     = "type"
	kindScript   = "script"
	kindCommit   = "commit"
	kindWrite    = "write"
	kindBlocked  = "blocked"
	kindFinding  = "finding"
	kindPerson   = "person"
	kindOperator = "operator"
	kindRun      = "run"
)

// Actors of a Step.
const (
	byAgent     = "agent"
	byPage      = "page"
	byPerson    = "person"
	bySallyport = "sallyport"
)

// Step is one thing that happened, with what came of it.
type Step struct {
	Seq      uint64        `json:"seq"` // of its first line
	Time     time.Time     `json:"time"`
	Kind     string        `json:"kind"`
	Actor    string        `json:"actor"`
	Title    string        `json:"title"`
	Page     string        `json:"page,omitempty"`
	URL      string        `json:"url,omitempty"`
	Reason   string        `json:"reason,omitempty"`
	Rule     string        `json:"rule,omitempty"`
	Message  string        `json:"message,omitempty"`
	Severity string        `json:"severity,omitempty"` // of a finding
	Count    int           `json:"count,omitempty"`    // of merged repeats, from 2
	Reads    int           `json:"reads,omitempty"`
	Picture  string        `json:"picture,omitempty"`
	Question *Question     `json:"question,omitempty"`
	Requests []Request     `json:"requests,omitempty"`
	Unlisted int           `json:"unlisted,omitempty"` // requests for which Requests has no room
	Fields   []Field       `json:"fields,omitempty"`   // of a press that had no question
	Fix      notice.Remedy `json:"fix,omitzero"`       // of a refusal
	Counts   Counts        `json:"counts,omitzero"`

	changed uint64 // the last line that altered it
	gesture gesture
	cause   *Step // the action that led to its question
}

// Question is what a person was asked, and how that ended.
type Question struct {
	ID       string             `json:"id"`
	Kind     string             `json:"kind"`
	Summary  string             `json:"summary"`
	Fields   []Field            `json:"fields"`
	Facts    []Field            `json:"facts"`
	Warnings []string           `json:"warnings"`
	Findings []approval.Finding `json:"findings,omitempty"` // that came before it
	Picture  string             `json:"picture,omitempty"`
	Outcome  string             `json:"outcome,omitempty"`
	By       string             `json:"by,omitempty"`
	Note     string             `json:"note,omitempty"`
	Endpoint bool               `json:"endpoint,omitempty"` // the answer stood for the rest of the run
	Standing string             `json:"standing,omitempty"` // the question whose standing answer settled it
	Answered time.Time          `json:"answered,omitzero"`
	Recheck  string             `json:"recheck,omitempty"` // unchanged or changed
}

// Field is a masked value.
type Field struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// Request is one that was allowed. It left unless Refused is set.
type Request struct {
	Method  string  `json:"method"`
	URL     string  `json:"url"`
	Status  int     `json:"status,omitempty"`
	Rule    string  `json:"rule,omitempty"`
	Error   string  `json:"error,omitempty"`
	Refused string  `json:"refused,omitempty"` // the reason code of a later refusal
	Fields  []Field `json:"fields,omitempty"`  // of a write that had no question
}

// clone copies what later lines may alter.
func (s *Step) clone() Step {
	c := *s
	c.Requests, c.cause = slices.Clone(s.Requests), nil
	if s.Question != nil {
		q := *s.Question
		c.Question = &q
	}
	return c
}
