package arbiter

import (
	"cmp"

	"sallyport/cdpgate"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

// Admit judges a popup, download, permission or WebSocket by the policy's allow lists.
func (a *Arbiter) Admit(attempt cdpgate.Attempt) policy.Decision {
	u, p := weburl.ParseOrEmpty(cmp.Or(attempt.Source, attempt.URL)), a.config.Policy
	d := policy.Decision{Reason: policy.ReasonCDPMethod, Message: "Nothing allows this.", Fix: "Do without it."}
	switch attempt.Kind {
	case policy.ReasonPopup:
		d = p.JudgePopup(u)
	case policy.ReasonDownload:
		d = p.JudgeDownload(u)
	case policy.ReasonPermission:
		d = p.JudgePermission(u)
	case policy.ReasonWebSocket:
		d = p.JudgeWebSocket(u)
	}
	return recorded(d, func(d policy.Decision) error { return a.config.Journal.Attempt(attempt, d) })
}
