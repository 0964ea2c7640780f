package report

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"sallyport/audit"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

// answers follows each write until the site has answered it. The zero value is ready.
type answers struct {
	awaited map[string]awaited // by request
	missing []string
	count   int
}

type awaited struct {
	line uint64
	what string
}

func (a *answers) add(e audit.Entry) {
	if a.awaited == nil {
		a.awaited = map[string]awaited{}
	}
	if e.Type != "request" && e.Type != "response" {
		return
	}
	id := detail(e, "request")
	if write, ok := a.awaited[id]; ok {
		if delete(a.awaited, id); e.Type == "response" && siteStatus(e) == 0 {
			a.miss(write.what)
		}
	}
	switch {
	case e.Verdict != "allowed" || !e.Write || e.Method == payload.Message: // No message has an answer.
	case len(a.awaited) < 16*maxListed:
		a.awaited[id] = awaited{e.Seq, subject(e)}
	default:
		a.miss(subject(e))
	}
}

// siteStatus leaves out the 502 that the network gate makes when the site gave no answer.
func siteStatus(response audit.Entry) int {
	if response.Status == http.StatusBadGateway && response.Reason == string(policy.ReasonUpstream) {
		return 0
	}
	return response.Status
}

func (a *answers) miss(what string) {
	if a.count++; len(a.missing) < maxListed {
		a.missing = append(a.missing, what)
	}
}

// conclude leaves a live run's writes time to be answered.
func (a *answers) conclude(r *Report) {
	if r.State != Live {
		for _, write := range slices.SortedFunc(maps.Values(a.awaited), func(x, y awaited) int { return cmp.Compare(x.line, y.line) }) {
			a.miss(write.what)
		}
	}
	r.Unconfirmed, r.Counts.Unconfirmed = a.missing, a.count
}
