package replay

import (
	"cmp"
	"strings"

	"sallyport/audit"
	"sallyport/internal/record/report"
	"sallyport/internal/run/notice"
	"sallyport/policy"
)

const (
	maxRequests = 20     // listed in one step
	maxPending  = 20_000 // requests that await their answer

	requestOverhead = 128 // bytes of a Request beside its address
)

// pendingRequest is an allowed request that has no answer yet.
type pendingRequest struct {
	write bool
	step  *Step // nil for a read before the first action
	index int   // in the step's Requests, or -1
}

func (b *builder) requested(e audit.Entry) {
	question := detail(e, "question")
	f := pendingRequest{write: report.IsWrite(e), index: -1}
	c, listed := classWrite, true
	switch asked := b.questions[question]; {
	case asked != nil && e.Detail["standing"] != true && (len(asked.Requests) == 0 || asked == b.latest && len(asked.Requests) < maxRequests):
		f.step, c = asked, classDecision
	case f.write:
		f.step = b.wrote(e, question)
	case detail(e, "dest") == "document" || b.navigating(e):
		f.step, c = b.arrived(e), classAction
	default:
		f.step, listed = b.latest, false
	}
	b.count(f.step, f.counts(1))
	if listed {
		f.index = b.list(f.step, c, e)
	} else if f.step != nil {
		f.step.Reads++
	}
	if len(b.pending) < maxPending || f.index >= 0 {
		b.pending[label(detail(e, "request"))] = f
	}
}

func (f pendingRequest) counts(n int) Counts {
	if f.write {
		return Counts{Writes: n}
	}
	return Counts{Reads: n}
}

// list adds a request to those of s and returns its place, or -1 if there is no room.
func (b *builder) list(s *Step, c class, e audit.Entry) int {
	r := Request{Method: label(e.Method), URL: short(e.URL), Rule: label(e.Rule)}
	if !s.kept() || len(s.Requests) == maxRequests || len(s.Requests) > 0 && !b.spend(c, len(r.URL)+requestOverhead) {
		s.Unlisted++
		return -1
	}
	r.Fields = b.unaskedFields(e)
	s.Requests = append(s.Requests, r)
	return len(s.Requests) - 1
}

func (b *builder) wrote(e audit.Entry, question string) *Step {
	s := Step{Kind: kindWrite, Actor: byPage, Title: "Sent " + label(e.Method) + " " + place(e.URL)}
	c := classWrite
	if e.Detail["standing"] == true {
		s.Message = "Allowed by the standing answer to question " + label(question) + "."
	} else if question != "" {
		s.Message, c = "Approved in question "+label(question)+".", classDecision
	} else if by := detail(e, "by"); by != "" {
		s.Actor, s.Message, c = byPerson, "Sent by hand, by "+label(by)+".", classDecision
	}
	return b.merge(c, s.Title+"\n"+label(e.Rule)+"\n"+s.Message, e, s)
}

// arrived returns the step for the request of a tab's document: the agent's navigation, or one of the page's own.
func (b *builder) arrived(e audit.Entry) *Step {
	if b.navigating(e) {
		return b.latest
	}
	s := b.keep(classNoise, e, Step{Kind: kindNavigate, Actor: byPage, Title: "The page went to " + place(e.URL)})
	b.latest, b.unseen = s, s // Repeats still merge: a page that reloads itself is no action.
	return s
}

// navigating is true if request e is for the latest step's navigation, or follows its redirect.
func (b *builder) navigating(e audit.Entry) bool {
	switch s := b.latest; {
	case s == nil || s.Kind != kindNavigate:
		return false
	case detail(e, "dest") != "document": // Over plain http, a record may not say what a request is for.
		return e.Detail["dest"] == nil && len(s.Requests) == 0 && s.URL != "" && s.URL == e.URL
	case len(s.Requests) == 0:
		return host(s.URL) == host(e.URL)
	default:
		return len(s.Requests) < maxRequests && s.Requests[len(s.Requests)-1].Status/100 == 3
	}
}

// finishRequest ends the pending request that a line is about, if it is about one.
func (b *builder) finishRequest(e audit.Entry) (pendingRequest, bool) {
	id := label(detail(e, "request"))
	f, ok := b.pending[id]
	delete(b.pending, id)
	return f, ok && id != ""
}

func (b *builder) responded(e audit.Entry) {
	if f, ok := b.finishRequest(e); ok && f.index >= 0 {
		r := &b.alter(f.step).Requests[f.index]
		r.Status, r.Error = e.Status, label(e.Message)
	}
}

func (b *builder) blocked(e audit.Entry) {
	if f, ok := b.finishRequest(e); ok {
		b.markRefused(f, e)
	}
	s := Step{Kind: kindBlocked, Actor: byAgent, Message: e.Message, Fix: notice.RemedyOf(short(detail(e, "fix")), detail(e, "flag"))}
	if b.navigating(e) && b.latest.Actor == byAgent {
		if where, opened := strings.CutPrefix(b.latest.Title, "Opened "); opened {
			b.alter(b.latest).Title = "Tried to open " + where
		}
	} else if e.Type == "request" || e.Type == "cdp" && !strings.Contains(e.Method, ".") && e.Method != "press" {
		s.Actor = byPage // a request, popup, download, permission or socket
	}
	if detail(e, "by") != "" {
		s.Actor = byPerson
	}
	switch {
	case e.Type == "press":
		s.Title = "Blocked a press on " + target(e)
	case e.Reason == string(policy.ReasonHostNotDeclared) && e.URL != "":
		s.Title = "Blocked " + host(e.URL)
	case e.Method == "" && e.URL == "":
		s.Actor, s.Title = bySallyport, "Blocked by the "+cmp.Or(label(e.Layer), "run")+"'s rules"
	default:
		s.Title = "Blocked " + subject(e)
	}
	c := classNoise
	if e.Type == "press" {
		c = classWrite
	}
	b.count(b.merge(c, s.Title+"\n"+label(e.Reason)+"\n"+s.Fix.Line, e, s), Counts{Blocked: 1})
}

// markRefused corrects an allowed request that was then refused, by its address or for want of a record.
func (b *builder) markRefused(f pendingRequest, e audit.Entry) {
	b.count(f.step, f.counts(-1))
	switch {
	case f.index >= 0:
		b.alter(f.step).Requests[f.index].Refused = label(e.Reason)
		if what, sent := strings.CutPrefix(f.step.Title, "Sent "); sent && f.step.Count == 0 {
			f.step.Title = "Tried to send " + what
		}
	case !f.write && f.step != nil && f.step.Reads > 0:
		b.alter(f.step).Reads--
	}
}
