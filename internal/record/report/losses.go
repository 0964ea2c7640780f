package report

import (
	"maps"
	"slices"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/policy"
)

// losses follows what was typed or approved, and did not leave. The zero value is ready.
type losses struct {
	lost    map[string]*Lost // by what it was
	untold  map[string]*Lost // by request
	told    map[string]bool  // requests whose line has yet to come
	awaited map[string]bool  // questions whose write has not left, each with whether it holds typed values
}

func (l *losses) add(e audit.Entry) {
	if l.lost == nil {
		l.lost, l.untold, l.told, l.awaited = map[string]*Lost{}, map[string]*Lost{}, map[string]bool{}, map[string]bool{}
	}
	switch reason := policy.Reason(e.Reason); {
	case e.Type == "question" && e.Detail["sends"] == true && len(l.awaited) < maxListed:
		l.awaited[detail(e, "id")] = e.Detail["typed"] == true && e.Detail["background"] != true
	case e.Type == "answer" && detail(e, "outcome") != string(approval.Approved):
		delete(l.awaited, detail(e, "id"))
	case e.Type == "told" && l.untold[detail(e, "request")] != nil:
		l.untold[detail(e, "request")].Silent = false
	case e.Type == "told" && len(l.told) < maxListed:
		l.told[detail(e, "request")] = true
	case e.Type != "request" && e.Type != "press":
	case e.Verdict == "allowed":
		if e.Type == "request" {
			delete(l.awaited, detail(e, "question"))
			delete(l.awaited, detail(e, "settled"))
		}
		if len(l.lost) > 0 && (e.Write && e.Detail["typed"] == true || e.Type == "press") {
			delete(l.lost, subject(e))
		}
	case e.Detail["typed"] != true || reason == policy.ReasonDryRun || reason == policy.ReasonDuplicateWrite:
	case len(l.lost) < maxListed:
		if _, awaited := l.awaited[detail(e, "question")]; awaited {
			l.awaited[detail(e, "question")] = false // This line speaks for it.
		}
		known := slices.Contains([]policy.Reason{policy.ReasonDeclined, policy.ReasonDeniedAction, policy.ReasonWriteOnReadHost}, reason)
		lost := &Lost{What: subject(e), Reason: e.Reason, Silent: e.Type == "request" && !known && !l.told[detail(e, "request")]}
		if l.lost[lost.What] = lost; lost.Silent && len(l.untold) < maxListed {
			l.untold[detail(e, "request")] = lost
		}
	}
}

// conclude is for a run that has ended, when no retry can use an approval any more.
func (l *losses) conclude(r *Report) {
	for _, what := range slices.Sorted(maps.Keys(l.lost)) {
		r.Unsent = append(r.Unsent, *l.lost[what])
	}
	for i, h := range r.Held {
		if typed, awaited := l.awaited[h.ID]; awaited && h.Outcome == string(approval.Approved) {
			if r.Held[i].Outcome = NeverSent; typed && len(l.lost) == 0 {
				r.Unsent = append(r.Unsent, Lost{What: h.Summary, Reason: NeverSent, Silent: true})
			}
		}
	}
}
