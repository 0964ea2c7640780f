package arbiter

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"sallyport/audit"
	"sallyport/internal/guard/standin"
	"sallyport/proxy"
)

const sentByAgent = "The agent's own program sends this, with the browser's login."

// receiveFromAgent does for a request of the agent's own process what the CDP gate does for a command.
func (a *Arbiter) receiveFromAgent(ctx context.Context, r *proxy.Request) {
	if a.Unpaused != nil {
		a.Unpaused(ctx)
	}
	if r.SavedLogin {
		a.confide(r.URL.Hostname())
	}
	if r.UnknownCookies > 0 {
		message := fmt.Sprintf("Cookies left out of a request of the agent's own: %d. %s", r.UnknownCookies, standin.Unknown)
		a.record(audit.Event{Type: "cookies", Layer: layerNetwork, URL: r.URL.String(), Message: message})
		a.toldOfCookies.Do(func() { go a.Notices.Say("%s", message) })
	}
	r.OnAnswer(func(res *http.Response) {
		if res != nil && strings.HasPrefix(res.Header.Get("Content-Type"), "text/html") {
			a.visited(nil, r.URL.String())
		}
	})
}
