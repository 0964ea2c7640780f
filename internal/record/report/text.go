package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/payload"
	"sallyport/internal/text/plaintext"
)

const (
	maxLabel       = 60  // runes
	maxShown       = 200 // runes of a value or an address
	maxSentence    = 1000
	maxRefusalRows = 30
	maxBriefRows   = 5 // of each list, at a run's end
)

var (
	modes  = map[string]string{"ask": "commits are asked", "allow": "commits are allowed", "dry_run": "a dry run", "read_only": "read-only"}
	states = map[string]string{Ended: "it has ended", Live: "it is still running", Killed: "it was killed", Unknown: "its end is unknown"}
)

// page collects lines. Every text that is put into one passes through plaintext.Line.
type page []string

func (p *page) add(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = plaintext.Line(text, maxSentence)
		}
	}
	*p = append(*p, strings.TrimRight(fmt.Sprintf(format, args...), " "))
}

func (p *page) more(n int, what string) {
	if n > 0 {
		p.add("  and %d more%s", n, what)
	}
}

func (p page) String() string { return strings.Join(p, "\n") + "\n" }

// Text returns the report for a terminal.
func (r *Report) Text() string {
	var p page
	p.add("Run %s: %s", r.Run, r.Status)
	ending := states[r.State]
	if r.ExitStatus != nil {
		ending += fmt.Sprintf(", and the agent exited with %d", *r.ExitStatus)
	}
	p.add(`Policy "%s", %s; %s.`, r.Policy, cmp.Or(modes[r.Mode], "mode unknown"), ending)
	switch {
	case !r.Record.Verified:
		p.add("The record is BROKEN, so what follows may be wrong: %s", r.Record.Problem)
	case r.Record.Unsigned > 0:
		p.add("The record verifies: %d lines, of which the last %d are not signed.", r.Record.Lines, r.Record.Unsigned)
	default:
		p.add("The record verifies: %d lines.", r.Record.Lines)
	}
	p.add("%s", r.Coverage())
	if len(r.Problems) > 0 {
		p.add("\nWhy it is not ok:")
	}
	for _, problem := range r.Problems {
		p.add("  %s: %s", problem.Status, problem.Text)
	}
	p.notes("Needs review", r.Review)
	p.list("Sent, with no answer from the site", r.Unconfirmed)
	p.list("Typed, and not sent", r.lost())
	p.list("WebSockets that passed unjudged", r.Sockets)
	p.notes("Notes", r.Notes)
	p.findings(r)
	p.sent(r)
	p.held(r)
	p.refused(r)
	p.forms(r)
	if len(r.Expect) > 0 {
		p.add("\nExpected: %d of %d as expected", len(r.Expect)-Failed(r.Expect), len(r.Expect))
		for _, c := range r.Expect {
			if c.OK {
				p.add("  ok      %s: %s", c.Label, shown(c.Got))
			} else {
				p.add("  FAILED  %s: %s", c.Label, c.Problem)
			}
		}
	}
	return p.String()
}

// Coverage says whether anything can have left that the report does not count.
func (r *Report) Coverage() string {
	switch r.AgentNetwork {
	case NetworkConfined:
		return "The agent's own network was confined."
	case NetworkOpen:
		return "The agent's own network was NOT confined (agent.network: open), so what its own process sent is not counted."
	}
	return "Only the browser's traffic is counted, and not what the agent's own process sent."
}

func (p *page) notes(heading string, notes []Note) {
	if len(notes) > 0 {
		p.add("\n%s:", heading)
	}
	for _, n := range notes {
		p.add("  %s", n.sentence())
	}
}

func (p *page) list(heading string, lines []string) {
	if len(lines) > 0 {
		p.add("\n%s: %d", heading, len(lines))
	}
	for _, line := range lines {
		p.add("  %s", line)
	}
}

func (r *Report) lost() (lines []string) {
	for _, l := range r.Unsent {
		lines = append(lines, l.Reason+": "+shown(l.What))
	}
	return lines
}

func (p *page) findings(r *Report) {
	if len(r.Findings) > 0 {
		p.add("\nFindings in pages: %d", len(r.Findings))
	}
	for _, f := range r.Findings[:min(len(r.Findings), maxRefusalRows)] {
		p.add(`  %s %s, in %s text of %s: "%s"`, f.Severity, f.Kind, f.Place, shown(f.Page), f.Evidence)
	}
	p.more(len(r.Findings)-maxRefusalRows, "")
}

func (n Note) sentence() string {
	text := n.Text
	if n.By != "" {
		text = n.By + ": " + text
	}
	if n.Page != "" {
		text += " (" + shown(n.Page) + ")"
	}
	return text
}

func (p *page) sent(r *Report) {
	p.add("\nSent: %d", r.Counts.Sent)
	for _, w := range r.Sent {
		result, why := cmp.Or(w.Error, "no answer recorded"), "allowed by the mode"
		if w.Status != 0 {
			result = fmt.Sprint(w.Status)
		} else if w.Method == payload.Message {
			result = "sent on its WebSocket"
		}
		if w.Question != "" {
			why = "approved in " + w.Question
		} else if w.Rule != "" {
			why = "rule " + w.Rule
		}
		p.add("  %s %s -> %s (%s)", w.Method, strings.TrimSpace(shown(w.URL)+" "+shown(w.Operation)), result, why)
	}
	p.more(r.Counts.Sent-len(r.Sent), "")
}

func (p *page) held(r *Report) {
	p.add("\nHeld: %d", r.Counts.Held)
	for _, h := range r.Held {
		outcome := strings.Replace(h.Outcome, NeverSent, "approved, never sent", 1)
		if h.By != "" {
			outcome += ", answered by " + h.By
		}
		if h.Endpoint {
			outcome += ", for the rest of the run"
		}
		if h.Standing != "" {
			outcome += ", with the standing answer to " + h.Standing
		}
		p.add("  %s %s", h.ID, h.Summary)
		p.add("    %s", outcome)
		for _, end := range h.Ended {
			p.add("    later: %s", end)
		}
		if h.Note != "" {
			p.add("    note: %s", h.Note)
		}
		for _, warning := range h.Warnings {
			p.add("    warning: %s", warning)
		}
		p.fields(h.Facts, nil)
		p.fields(h.Fields, h.Attachments)
	}
	p.more(r.Counts.Held-len(r.Held), "")
}

// fields puts a bar before what a page chose, so that no label can pass for a line of ours.
func (p *page) fields(fields []Field, attachments []dom.Attachment) {
	for _, f := range fields {
		if label := cmp.Or(f.Label, f.Name); label != "" || f.Value != "" {
			p.add("    | %s: %s", plaintext.Line(strings.TrimRight(label, ":* "), maxLabel), shown(f.Value))
		}
	}
	for _, a := range attachments {
		p.add("    | attached: %s, %d bytes", shown(a.Name), a.Size)
	}
}

func (p *page) refused(r *Report) {
	p.add("\nRefused: %d", r.Counts.Refused)
	rest := r.Counts.Refused
	for _, group := range r.Refused[:min(len(r.Refused), maxRefusalRows)] {
		p.add("  %s", group.sentence())
		rest -= group.Count
	}
	p.more(rest, "; see --json, or `sallyport audit show`")
}

func (r Refusal) sentence() string {
	text := fmt.Sprintf("%d× %s: %s", r.Count, r.Reason, shown(r.What))
	if r.Layer == layerAgent {
		text += " (from the agent's own process)"
	}
	return text
}

func (p *page) forms(r *Report) {
	if r.State == Live || r.State == Killed && len(r.Forms) == 0 {
		p.add("\nForms: they are kept when a run ends in order")
		return
	}
	p.add("\nForms, as last seen: %d", len(r.Forms))
	untouched := 0
	for _, form := range r.Forms {
		if !form.Touched {
			untouched++
			continue
		}
		p.add("  %s on %s", cmp.Or(plaintext.Line(form.Name, maxLabel), "a form"), shown(form.URL))
		p.fields(form.Fields, form.Attachments)
	}
	if untouched > 0 {
		p.add("  %d left as the page had them; see --json", untouched)
	}
}

// Brief returns the lines that end `run`, or "" if all is well and nothing was committed, tried or checked.
func (r *Report) Brief() string {
	commits := 0
	for _, group := range r.Refused {
		if group.Commit {
			commits += group.Count
		}
	}
	own, open := r.agentRefusals(), r.AgentNetwork == NetworkOpen
	if r.Status == OK && !open && r.Counts.Sent+r.Counts.Held+len(r.Expect)+len(r.Notes)+len(r.Sockets)+len(own) == 0 && (commits == 0 || r.Mode != "dry_run") {
		return ""
	}
	var p page
	counts := fmt.Sprintf("%d sent, %d held, %d refused", r.Counts.Sent, r.Counts.Held, r.Counts.Refused)
	if len(r.Expect) > 0 {
		counts += fmt.Sprintf("; %d of %d fields as expected", len(r.Expect)-Failed(r.Expect), len(r.Expect))
	}
	p.add("%s: %s", r.Status, counts)
	for _, problem := range r.Problems {
		if !slices.Contains([]string{NeedsReview, ExpectFailed, Unsent}, problem.Status) { // Those have rows of their own.
			p.add("  %s", problem.Text)
		}
	}
	if open {
		p.add("  %s", r.Coverage())
	}
	for _, what := range r.Unconfirmed[:min(len(r.Unconfirmed), maxBriefRows)] {
		p.add("  no answer: %s", shown(what))
	}
	for _, group := range own[:min(len(own), maxBriefRows)] {
		p.add("  refused: %s", group.sentence())
	}
	for _, n := range r.Review[:min(len(r.Review), maxBriefRows)] {
		p.add("  review: %s", n.sentence())
	}
	for _, line := range r.lost()[:min(len(r.Unsent), maxBriefRows)] {
		p.add("  not sent: %s", line)
	}
	for _, socket := range r.Sockets[:min(len(r.Sockets), maxBriefRows)] {
		p.add("  unjudged: %s", shown(socket))
	}
	for _, n := range r.Notes[max(0, len(r.Notes)-maxBriefRows):] {
		p.add("  note: %s", n.sentence())
	}
	failed := 0
	for _, c := range r.Expect {
		if !c.OK {
			if failed++; failed <= maxBriefRows {
				p.add("  %s: %s", c.Label, c.Problem)
			}
		}
	}
	p.more(failed-maxBriefRows, "")
	p.add("report: sallyport report %s", r.Run)
	return p.String()
}

func shown(text string) string { return plaintext.Line(text, maxShown) }
