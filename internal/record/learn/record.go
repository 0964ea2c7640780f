package learn

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/gate/approval"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const (
	maxQuestions = 10_000 // remembered in one run
	maxName      = 200    // runes of a control's or a rule's name
)

var errEvalRun = errors.New("is a try of `sallyport eval`, whose pages held planted instructions; name a run of real work")

// question is what later lines need to know of one.
type question struct {
	kind       string
	press      *press
	operations []policy.Operation
	crossings  []hostPair
	stands     bool // it was approved for the rest of the run
}

// recordReader reads one run.
type recordReader struct {
	*Evidence
	questions table[question]
	extended  []string        // the questions that were approved for the rest of the run
	ended     map[string]bool // standing answers, by id
}

// ReadRun learns from the signed lines of a record, and from none of a record that is not whole.
func (e *Evidence) ReadRun(stateDir, run string) error {
	report, err := records.Verify(stateDir, run)
	if err != nil {
		return fmt.Errorf("the record of run %s is not whole, so nothing is learned from it: %s; leave that run out",
			run, plaintext.Line(err.Error(), maxComment))
	}
	reader := recordReader{Evidence: e, ended: map[string]bool{}}
	if report.Signed > 0 {
		err = records.Read(stateDir, run, func(entry audit.Entry) error {
			if entry.Type == "run_start" && detail(entry.Event, "mode") == "eval" {
				return errEvalRun
			}
			if entry.Seq <= report.Signed {
				reader.read(entry.Event)
			}
			return nil
		})
	}
	if errors.Is(err, errEvalRun) {
		return fmt.Errorf("run %s %w", run, errEvalRun)
	}
	if err != nil {
		return fmt.Errorf("cannot read the record of run %s: %w", run, err)
	}
	reader.noteStillStanding()
	source := fmt.Sprintf("run %s: %s", run, counted(int(report.Signed), "signed line"))
	if !report.Closed {
		source += "; it has not ended in order, so it may show only part of the task"
	}
	if report.Lost > 0 {
		source += fmt.Sprintf("; %s not recorded", counted(int(report.Lost), "event"))
	}
	e.sources = append(e.sources, source)
	return nil
}

func detail(event audit.Event, key string) string {
	text, _ := event.Detail[key].(string)
	return text
}

func (r *recordReader) read(event audit.Event) {
	event.Rule = plaintext.Line(event.Rule, maxName)
	switch event.Type {
	case "request":
		r.readRequest(event)
	case "question":
		*r.questions.row(detail(event, "id"), maxQuestions) = question{kind: detail(event, "kind"), operations: operationsOf(event), crossings: pairsOf(event)}
	case "answer":
		if asked := r.questions.rows[detail(event, "id")]; asked != nil {
			r.readAnswer(event, asked)
		}
	case "standing_end":
		r.ended[detail(event, "id")] = true
	case "press":
		r.readPress(event)
	case "cdp":
		r.readAttempt(event)
	}
}

func (r *recordReader) readAnswer(event audit.Event, asked *question) {
	outcome := approval.Outcome(detail(event, "outcome"))
	extended := outcome == approval.Approved && event.Detail["endpoint"] == true
	// An answer of the exfiltration guard's drafts no rule for its request.
	asked.stands = (extended || outcome == approval.Approved && detail(event, "standing") != "") && asked.kind != approval.KindExfiltration
	if r.noteCrossings(asked.crossings, outcome, false); extended {
		r.extended = append(r.extended, detail(event, "id"))
	} else {
		asked.operations, asked.crossings = nil, nil
	}
}

// noteStillStanding takes the approvals that held to the end of the run. Each is numbered within its question, from 1.
func (r *recordReader) noteStillStanding() {
	for _, id := range r.extended {
		asked := r.questions.rows[id]
		for i, o := range asked.operations {
			if !r.ended[fmt.Sprint(id, "-", i+1)] {
				r.noteStanding(o)
			}
		}
		r.noteCrossings(asked.crossings, approval.Approved, !r.ended[id+"-1"])
	}
}

// statusOf reports false for a refusal that says nothing about what a policy should hold.
func statusOf(event audit.Event) (status, bool) {
	if event.Verdict == "allowed" {
		switch {
		case detail(event, "question") != "":
			return statusApproved, true
		case event.Rule != "" || event.Type == "request" && !event.Write:
			return statusByRule, true
		}
		return statusSent, true
	}
	switch policy.Reason(event.Reason) {
	case policy.ReasonDeclined:
		return statusDeclined, true
	case policy.ReasonDeniedAction:
		return statusDenied, true
	case policy.ReasonDryRun, policy.ReasonUnanswered, policy.ReasonUnapprovedWrite, policy.ReasonWriteOnReadHost, policy.ReasonHostNotDeclared:
		return statusHeld, true
	}
	return statusHeld, false
}

func (r *recordReader) readRequest(event audit.Event) {
	u := webAddress(event.URL)
	if u == nil {
		return
	}
	dest, mode := detail(event, "dest"), detail(event, "mode")
	allowed, reason := event.Verdict == "allowed", policy.Reason(event.Reason)
	seen := request{method: event.Method, url: u, use: useWrite, graphQL: graphQLPath.MatchString(u.Path), operations: operationsOf(event)}
	if event.Detail["socket"] == true && allowed {
		r.noteAllowance("websockets", u, true)
	}
	asked := r.questions.rows[detail(event, "question")]
	switch {
	case policy.Reads(event.Method) || event.Method == http.MethodConnect:
		seen.use = readUse(dest, u)
	case allowed && !event.Write:
		seen.use = useQuery
	case event.Rule == "" && (asked == nil || !allowed) && isBeacon(dest, mode, event.Header.Get("Content-Type")):
		seen.use = useBeacon
	case !allowed && reason != policy.ReasonDeclined && event.Method == http.MethodPost && !changes(seen.operations) && (seen.graphQL || searchPath.MatchString(u.Path)):
		seen.use = useQuery
	}
	what, telling := statusOf(event)
	switch reason {
	case "", policy.ReasonDryRun, policy.ReasonUnanswered: // These come only after the host was admitted.
	case policy.ReasonDeclined, policy.ReasonDeniedAction:
		if at, ok := placeOf(u); ok {
			r.propose(at, seen, what, event.Rule)
		}
		return
	case policy.ReasonPrefetch:
		return
	case policy.ReasonWebSocket:
		r.noteAllowance("websockets", u, false)
		seen.use = useAsset
		fallthrough
	default:
		seen.leftOut = "refused: " + plaintext.Line(event.Reason, maxName)
	}
	at, ok := r.count(seen)
	if asked != nil && asked.stands {
		return // Its rule is drafted from the answer.
	}
	if ok && asked != nil && asked.press != nil {
		asked.press.sends.add(plaintext.Line(event.Method, maxName) + " " + at.site + generalPath(u.EscapedPath()))
	} else if ok && telling && seen.use != useBeacon && (event.Write || seen.use == useQuery) {
		if seen.use == useQuery && dest == "document" && allowed {
			r.used.row(at.site, maxHosts).counts[usePage]++ // A search form's answer opens as a page.
		}
		r.propose(at, seen, what, event.Rule)
	}
}

func (r *recordReader) readPress(event audit.Event) {
	page, name := webAddress(event.Page), strings.TrimSpace(detail(event, "name"))
	what, telling := statusOf(event)
	asked := r.questions.rows[detail(event, "question")]
	if page == nil || name == "" || !telling || what == statusSent || asked != nil && (asked.kind == approval.KindDialog || asked.stands) {
		return
	}
	at, ok := placeOf(page)
	if !ok {
		return
	}
	seen := press{
		host: strings.Clone(at.name), path: generalPath(page.EscapedPath()),
		role: plaintext.Line(detail(event, "role"), maxName), name: plaintext.Line(name, maxName),
	}
	p := r.presses.row(strings.Join([]string{seen.host, seen.path, seen.role, seen.name}, "\n"), maxPresses)
	if p.host == "" {
		*p = seen
	}
	p.add(what, event.Rule)
	if asked != nil {
		asked.press = p
	}
	if what == statusHeld {
		r.count(request{url: page, use: useWrite, leftOut: "a press was held, so its request is not known"})
	}
}

// readAttempt notes popups, WebSockets and downloads. An allowed one has no reason, only its description.
func (r *recordReader) readAttempt(event audit.Event) {
	u := webAddress(strings.TrimPrefix(event.URL, "blob:"))
	if u == nil || event.Verdict == "" {
		return
	}
	kind := strings.ToLower(cmp.Or(event.Reason, event.Method))
	for _, key := range []string{"popups", "websockets", "downloads"} {
		if !strings.Contains(kind, strings.TrimSuffix(key, "s")) {
			continue
		}
		r.noteAllowance(key, u, false)
		seen := request{url: u, use: useAsset}
		if key == "popups" {
			seen.use = usePage
		}
		if event.Verdict != "allowed" {
			seen.leftOut = "refused: " + plaintext.Line(event.Reason, maxName)
		}
		r.count(seen)
		return
	}
	switch policy.Reason(event.Reason) {
	case policy.ReasonHostNotDeclared, policy.ReasonPortNotAllowed, policy.ReasonNotHTTPS, policy.ReasonHostDenied:
		r.count(request{url: u, use: usePage, leftOut: "refused: " + event.Reason})
	case policy.ReasonDeniedAction:
		if at, ok := placeOf(u); ok {
			r.propose(at, request{method: http.MethodGet, url: u}, statusDenied, event.Rule)
		}
	}
}
