package arbiter

import (
	"cmp"
	"net/url"
	"strings"

	"sallyport/audit"
	"sallyport/cdpgate"
	"sallyport/internal/gate/payload"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

// Admit judges a popup, download, permission or WebSocket by the policy's allow lists.
func (a *Arbiter) Admit(attempt cdpgate.Attempt) policy.Decision {
	u, err := weburl.Parse(cmp.Or(attempt.Source, attempt.URL))
	if err != nil {
		u = &url.URL{}
	}
	d := policy.Decision{Reason: policy.ReasonCDPMethod, Message: "Nothing allows this.", Fix: "Do without it."}
	switch attempt.Kind {
	case policy.ReasonPopup:
		d = a.Policy.JudgePopup(u)
	case policy.ReasonDownload:
		d = a.Policy.JudgeDownload(u)
	case policy.ReasonPermission:
		d = a.Policy.JudgePermission(u)
	case policy.ReasonWebSocket:
		d = a.Policy.JudgeWebSocket(u)
	}
	if d.Verdict == policy.Allow {
		e := attemptEvent(attempt)
		e.Verdict = "allowed"
		if _, err := a.Record.Record(a.secrets.scrubbed(e)); err == nil {
			return d
		}
		d = notRecorded
	}
	d.Verdict = policy.Refuse
	a.Refuse(attempt, d)
	return d
}

// Refuse records a refusal of the CDP gate.
func (a *Arbiter) Refuse(attempt cdpgate.Attempt, d policy.Decision) {
	a.block(attemptEvent(attempt), strings.TrimSpace(attempt.What+" "+attempt.URL), d)
}

// Note records what the agent did, or what was quietly left undone.
func (a *Arbiter) Note(attempt cdpgate.Attempt, message string) {
	e := attemptEvent(attempt)
	e.Message = message
	if name, named := e.Detail["name"].(string); named {
		e.Detail["name"] = payload.ForRecord("", "", a.shown(name))
	}
	a.record(e)
}

// Advise records a note, and tells the person once.
func (a *Arbiter) Advise(attempt cdpgate.Attempt, message string) {
	a.Note(attempt, message)
	go a.Notices.SayOnce("%s", message)
}

// RendererCrashed records and counts a page or frame that lost its renderer. The run goes on.
func (a *Arbiter) RendererCrashed(attempt cdpgate.Attempt) {
	a.Counters.Crashed("renderer")
	a.Note(attempt, "The renderer of this page or frame crashed.")
}

func attemptEvent(attempt cdpgate.Attempt) audit.Event {
	return audit.Event{
		Type: "cdp", Layer: layerCDP, Method: attempt.What, URL: attempt.URL, Page: attempt.Page, Detail: attempt.Detail,
	}
}
