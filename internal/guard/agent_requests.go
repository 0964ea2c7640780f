package guard

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"sallyport/internal/gate/arbiter"
	"sallyport/internal/guard/exfiltration"
	"sallyport/internal/guard/standin"
	"sallyport/internal/record/journal"
)

// agentRequests does for a request of the agent's own process what the CDP gate does for a command.
type agentRequests struct {
	unpaused      func(context.Context)
	journal       *journal.Journal
	notices       Notices
	exfiltration  *exfiltration.Guard
	toldOfCookies sync.Once
}

func (a *agentRequests) hooks() arbiter.Guard {
	return arbiter.Guard{Request: func(ctx context.Context, r *arbiter.Request) *arbiter.Refusal {
		if r.FromAgent {
			a.receive(ctx, r)
		}
		return nil
	}}
}

func (a *agentRequests) receive(ctx context.Context, r *arbiter.Request) {
	if a.unpaused != nil {
		a.unpaused(ctx)
	}
	if r.SavedLogin {
		a.exfiltration.MarkPrivate(r.URL.Hostname())
	}
	if r.UnknownCookies > 0 {
		message := fmt.Sprintf("Cookies left out of a request of the agent's own: %d. %s", r.UnknownCookies, standin.Unknown)
		a.journal.CookiesLeftOut(r.URL.String(), message)
		a.toldOfCookies.Do(func() { go a.notices.Say("%s", message) })
	}
	r.OnAnswer(func(res *http.Response) {
		if res != nil && strings.HasPrefix(res.Header.Get("Content-Type"), "text/html") {
			a.exfiltration.Visited(nil, r.URL.String())
		}
	})
}
