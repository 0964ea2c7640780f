package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/payload"
	"sallyport/internal/guard/injection"
	"sallyport/internal/text/plaintext"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

const (
	maxListed = 1000 // entries of each list //limit:report-entries
	maxText   = 2000 // runes of an address or a message
)

// Build streams a run's record into its report. A record that is broken gives what could
// be read of it, and says so.
func Build(stateDir, run string) *Report { return readWhole(stateDir, run).Report() }

// BuildEnding is the report that a live run will have once last has closed its record.
func BuildEnding(stateDir, run string, last audit.Event) *Report {
	f := readWhole(stateDir, run)
	last.Type = "run_end"
	f.lines.add(audit.Entry{Event: last, Time: time.Now().UTC()})
	f.whole.Closed = f.whole.Closed || f.whole.Live
	return f.Report()
}

func newBuilder(run string) *builder {
	return &builder{
		Report: &Report{
			Version: Version, Run: run, State: Unknown, Problems: []Problem{},
			Sent: []Write{}, Held: []Held{}, Refused: []Refusal{}, Review: []Note{}, Notes: []Note{}, Forms: []Form{}, Expect: []Check{},
		},
		inFlight: map[string]int{}, unlisted: [2]map[string]bool{{}}, open: map[string]int{}, groups: map[group]int{},
	}
}

// IsRefusal is true for the lines that every account of a run counts as refused.
func IsRefusal(e audit.Entry) bool {
	return e.Verdict == "refused" && e.Type != "answer" && e.Type != "browser_request"
}

// IsWrite is true for the lines that every account of a run counts as a write that was let out.
func IsWrite(e audit.Entry) bool {
	return e.Type == "request" && e.Verdict == "allowed" && e.Detail["unjudged"] != true && (e.Write || detail(e, "question") != "")
}

type builder struct {
	*Report
	inFlight    map[string]int     // request → its place in Sent
	unlisted    [2]map[string]bool // the latest requests that have no place there, and those before them
	open        map[string]int     // question → its place in Held
	groups      map[group]int      // → its place in Refused
	otherGroups int                // those that are no commit, and not the agent's own
	expected    bool               // the run had --expect
	losses      losses
	answers     answers
	runFacts    runFacts
	crashes     int // of pages and frames
}

type group struct {
	layer, reason, what string
	commit              bool
}

func (b *builder) add(e audit.Entry) {
	b.losses.add(e)
	b.answers.add(e)
	b.runFacts.add(e)
	switch {
	case e.Type == "browser_request": // Chromium's own traffic is none of the agent's doing.
	case IsRefusal(e):
		b.refused(e)
	case e.Type == "run_start":
		b.start(e)
	case e.Type == "run_end":
		var end struct {
			ExitStatus *int `json:"exit_status"`
		}
		decode(e, &end)
		b.Ended, b.ExitStatus, b.Reason = e.Time, end.ExitStatus, short(e.Reason)
	case e.Type == "request" && e.Verdict == "allowed" && e.Detail["unjudged"] == true:
		if socket := short(WithoutQuery(e.URL)); len(b.Sockets) < maxListed && !slices.Contains(b.Sockets, socket) {
			b.Sockets = append(b.Sockets, socket)
		}
	case IsWrite(e):
		b.sent(e)
	case e.Type == "response":
		if i, ok := b.finishRequest(e); ok && i >= 0 {
			b.Sent[i].Status, b.Sent[i].Error = siteStatus(e), short(e.Message)
		}
	case e.Type == "question":
		b.asked(e)
	case e.Type == "answer":
		b.answered(e)
	case e.Type == "standing_end":
		b.standingEnded(e)
	case e.Type == "needs_review":
		b.Review = noted(b.Review, e)
	case e.Type == "note":
		b.Notes = noted(b.Notes, e)
	case e.Type == "cdp" && e.Method == "Inspector.targetCrashed":
		if b.crashes++; b.crashes <= maxBriefRows { // A page can cause any number, which must not crowd out other notes.
			b.Notes = noted(b.Notes, e)
		}
	case e.Type == "finding" && len(b.Findings) < maxListed:
		f := approval.Finding{Page: short(e.Page)}
		decode(e, &f)
		b.Findings = append(b.Findings, f)
	}
}

func (b *builder) start(e audit.Entry) {
	b.Started, b.Policy, b.Mode = e.Time, detail(e, "policy"), detail(e, "commits")
	b.AgentNetwork = short(detail(e, "agent_network"))
	b.expected = e.Detail["expect"] != nil
	if e.Detail["read_only"] == true {
		b.Mode = "read_only"
	} else if b.Mode == "refuse" {
		b.Mode = "dry_run"
	}
}

func (b *builder) sent(e audit.Entry) {
	if b.Counts.Sent++; e.Method == payload.Message {
		b.Counts.Messages++
	}
	// Approved writes have room of their own, so that no flood of allowed ones hides them.
	if question := detail(e, "question"); len(b.Sent) < maxListed || question != "" && len(b.Sent) < 2*maxListed {
		b.inFlight[detail(e, "request")] = len(b.Sent)
		b.Sent = append(b.Sent, Write{Time: e.Time, Method: e.Method, URL: short(e.URL), Operation: operationOf(e), Rule: e.Rule, Question: question})
		return
	}
	if len(b.unlisted[0]) >= 4*maxListed { // No line ends a message that has left, so the oldest are forgotten.
		b.unlisted = [2]map[string]bool{{}, b.unlisted[0]}
	}
	b.unlisted[0][detail(e, "request")] = true
}

// finishRequest ends the wait for the write that a line is about, if it is about one. place is -1 unless it is listed.
func (b *builder) finishRequest(e audit.Entry) (place int, ok bool) {
	id := detail(e, "request")
	if place, ok = b.inFlight[id]; !ok {
		place, ok = -1, b.unlisted[0][id] || b.unlisted[1][id]
	}
	delete(b.inFlight, id)
	delete(b.unlisted[0], id)
	delete(b.unlisted[1], id)
	return place, ok && id != ""
}

func (b *builder) refused(e audit.Entry) {
	// The network gate may still refuse an allowed write, by its address.
	if i, ok := b.finishRequest(e); ok {
		if e.Method == payload.Message {
			b.Counts.Messages--
		}
		if b.Counts.Sent--; i >= 0 {
			b.Sent[i] = Write{}
		}
	}
	b.Counts.Refused++
	g := group{layer: e.Layer, reason: e.Reason, what: subject(e), commit: e.Write || e.Type == "press" || e.Method == "press"}
	grave := g.commit || g.layer == layerAgent // These have room of their own, which no page's reads can fill.
	i, known := b.groups[g]
	switch {
	case known:
		b.Refused[i].Count++
		return
	case grave && len(b.Refused)-b.otherGroups == maxListed, !grave && b.otherGroups == maxListed:
		return
	case !grave:
		b.otherGroups++
	}
	b.groups[g] = len(b.Refused)
	b.Refused = append(b.Refused, Refusal{Layer: g.layer, Reason: g.reason, What: g.what, Rule: e.Rule, Message: short(e.Message), Commit: g.commit, Count: 1})
}

// subject leaves out what varies between repeats: a query, and the path on an undeclared host.
func subject(e audit.Entry) string {
	if e.Type == "press" {
		return short(fmt.Sprintf("%s \"%s\" on %s", detail(e, "role"), detail(e, "name"), WithoutQuery(e.Page)))
	}
	address := WithoutQuery(e.URL)
	if u, err := weburl.Parse(address); err == nil && u.Host != "" && e.Reason == "host_not_declared" {
		address = u.Scheme + "://" + u.Host
	}
	if picked := operationOf(e); picked != "" {
		address += " (" + picked + ")"
	}
	return short(cmp.Or(strings.TrimSpace(e.Method+" "+address), e.Layer))
}

// operationOf says what picks the function of a request. The digest of a body that could not be read says nothing.
func operationOf(e audit.Entry) string {
	var line struct{ Operations []policy.Operation }
	if e.Detail["operations"] != nil {
		decode(e, &line)
	}
	var all []string
	for _, o := range line.Operations {
		if delete(o.Fields, payload.WholeBody); o.Picks() != "" {
			all = append(all, o.Picks())
		}
	}
	return short(strings.Join(all, "; "))
}

// WithoutQuery cuts an address before its query or fragment, which may hold values.
func WithoutQuery(address string) string {
	if i := strings.IndexAny(address, "?#"); i >= 0 {
		return address[:i]
	}
	return address
}

func (b *builder) asked(e audit.Entry) {
	if b.Counts.Held++; len(b.Held) == maxListed {
		return
	}
	var h Held
	decode(e, &h)
	h.Time, h.Page, h.Rule, h.Outcome = e.Time, short(e.Page), e.Rule, "open"
	h.Fields = append([]Field{}, h.Fields...)
	b.open[h.ID] = len(b.Held)
	b.Held = append(b.Held, h)
}

func (b *builder) answered(e audit.Entry) {
	id := detail(e, "id")
	if i, ok := b.open[id]; ok {
		h := &b.Held[i]
		h.Outcome, h.By, h.Note, h.Endpoint = detail(e, "outcome"), detail(e, "by"), detail(e, "note"), e.Detail["endpoint"] == true
		h.Standing = detail(e, "standing")
		delete(b.open, id)
	}
}

func (b *builder) standingEnded(e audit.Entry) {
	if i := slices.IndexFunc(b.Held, func(h Held) bool { return h.ID == detail(e, "question") }); i >= 0 {
		b.Held[i].Ended = append(b.Held[i].Ended, short(StandingEnd(e)))
	}
}

// StandingEnd words a line of type standing_end.
func StandingEnd(e audit.Entry) string {
	if later := detail(e, "replaced_by"); later != "" {
		return fmt.Sprintf("%s ended the standing approval %s with a standing refusal in question %s", detail(e, "by"), detail(e, "id"), later)
	}
	return fmt.Sprintf("%s took back the standing answer %s", detail(e, "by"), detail(e, "id"))
}

func noted(notes []Note, e audit.Entry) []Note {
	if len(notes) == maxListed {
		return notes
	}
	return append(notes, Note{By: detail(e, "by"), Text: short(e.Message), Page: short(e.Page)})
}

func (b *builder) describe(whole records.Report) {
	b.Record.Lines, b.Record.Unsigned = whole.Lines, whole.Lines-whole.Signed
	switch {
	case whole.Closed:
		b.State = Ended
	case whole.Live:
		b.State = Live
	default:
		b.State = Killed
	}
	if whole.Lost > 0 {
		b.Review = append(b.Review, Note{Text: fmt.Sprintf("%d events could not be recorded.", whole.Lost)})
	}
}

// draft is a copy to conclude, which leaves b fit for more lines.
func (b *builder) draft() *builder {
	c, r := *b, *b.Report
	r.Sent, r.Held, r.Refused, r.Review, r.Findings = slices.Clone(r.Sent), slices.Clone(r.Held), slices.Clone(r.Refused), slices.Clone(r.Review), slices.Clone(r.Findings)
	c.Report, c.answers.missing = &r, slices.Clone(b.answers.missing)
	return &c
}

func (b *builder) conclude() *Report {
	slices.SortStableFunc(b.Findings, injection.Graver)
	b.Sent = slices.DeleteFunc(b.Sent, func(w Write) bool { return w.Time.IsZero() })
	slices.SortStableFunc(b.Refused, func(x, y Refusal) int { return rank(x) - rank(y) })
	if b.expected && len(b.Expect) == 0 && b.State != Live {
		b.Expect = []Check{{Label: "--expect", Problem: "the run left no forms to check"}}
	}
	if b.State != Live {
		b.losses.conclude(b.Report)
	}
	b.answers.conclude(b.Report)
	b.judge()
	return b.Report
}

func rank(r Refusal) int {
	switch {
	case r.Commit:
		return 0
	case r.Layer == layerAgent:
		return 1
	}
	return 2
}

func detail(e audit.Entry, key string) string {
	if value := e.Detail[key]; value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// decode keeps what fits: the record ends a long list with a marker of another type.
func decode(e audit.Entry, into any) {
	if data, err := json.Marshal(e.Detail); err == nil {
		_ = json.Unmarshal(data, into)
	}
}

func short(text string) string { return plaintext.Line(text, maxText) }
