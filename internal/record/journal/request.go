package journal

import (
	"context"
	"errors"
	"net/url"

	"sallyport/audit"
	"sallyport/internal/gate/arbiter"
	"sallyport/policy"
	"sallyport/proxy"
)

// Request records what was decided of a request. The line of a write that is allowed is on disk when it returns,
// and chained hears when it has its place in the record.
func (j *Journal) Request(r *arbiter.Request, d policy.Decision, chained func()) error {
	if d.Verdict != policy.Allow {
		j.refused(r, d)
		return nil
	}
	if r.ByHand {
		j.endKeyRun()
	}
	e := j.decisionEvent(r)
	e.Verdict, e.Rule, e.Write = "allowed", d.Rule, d.Write
	if d.Unjudged {
		e.Detail["unjudged"] = true
	}
	if d.Write && (!r.Answered() || r.Unshown) {
		j.noteUnasked(e.Detail, r)
	}
	if d.Write || d.Unjudged {
		e.Header = r.Header
		_, err := j.config.Record.CommitThen(j.maskedEvent(e), chained)
		return err
	}
	return j.Record(e)
}

func (j *Journal) refused(r *arbiter.Request, d policy.Decision) {
	own := j.config.OwnTraffic != nil && !r.FromAgent && j.config.OwnTraffic(r.URL, r.Header)
	if own || d.Reason == policy.ReasonPersistedQuery { // Neither costs the agent anything.
		e := requestEvent("browser_request", r)
		e.Verdict, e.Reason = "refused", string(d.Reason)
		j.Add(e)
		return
	}
	j.config.Counters.Request(false)
	e := j.decisionEvent(r)
	if r.Backlog && !r.HotReload() && j.config.Typing.Waits() { // The messages behind it are lost unread, and may hold what was typed.
		e.Detail["typed"] = true
	}
	j.block(e, r.Method+" "+r.URL.String(), d)
}

// decisionEvent is a request's line, with who decided it and, if it was decoded, its operations.
func (j *Journal) decisionEvent(r *arbiter.Request) audit.Event {
	e := requestEvent("request", r)
	if r.Question != "" {
		e.Detail["question"] = r.Question
	} else if r.ByHand {
		e.Detail["by"] = j.config.InCharge()
	}
	if r.Unshown {
		e.Detail["standing"] = true
	}
	if r.Settled != "" {
		e.Detail["settled"] = r.Settled
	}
	if r.Decoded != nil {
		j.noteOperations(e.Detail, r.Decoded.RuleOperations)
		if j.config.Typing.In(r.Decoded.Payload).Found {
			e.Detail["typed"] = true
		}
	} else if r.Content != nil { // A rule or a query has looked into it.
		j.noteOperations(e.Detail, r.Operations())
	}
	return e
}

func requestEvent(kind string, r *arbiter.Request) audit.Event {
	e := audit.Event{
		Type: kind, Layer: layerNetwork, Method: r.Method,
		URL: r.URL.String(), Page: r.Header.Get("Referer"),
		Detail: map[string]any{"request": r.ID},
	}
	if r.Header.Get("Upgrade") != "" {
		e.Detail["socket"] = true
	}
	if r.FromAgent {
		e.Detail["from_agent"] = true
	}
	// `learn` tells pages from assets, and writes from beacons, by these.
	if dest := policy.Destination(r.Header); dest != "" {
		e.Detail["dest"], e.Detail["mode"] = dest, r.Header.Get("Sec-Fetch-Mode")
	}
	return e
}

// SecretUsed records, on disk, which fields of a request get a stored credential.
func (j *Journal) SecretUsed(r *arbiter.Request, s arbiter.Secret) error {
	var fields []any
	for _, slot := range s.Slots {
		fields = append(fields, map[string]any{"name": j.config.Passwords.Shown(slot.Name), "receives": slot.Part()})
	}
	return j.commit(audit.Event{
		Type: "secret_used", Layer: layerNetwork, Method: r.Method, URL: r.URL.String(),
		Detail: map[string]any{"name": s.Name, "fields": fields, "request": r.ID, "question": r.Question},
	})
}

// Redirected records an http navigation that was sent to https.
func (j *Journal) Redirected(r *arbiter.Request, to string) {
	e := requestEvent("redirect", r)
	e.Message = "Redirected to " + to
	j.Add(e)
}

// Finished records how an allowed request ended. It is counted only here, because
// the network gate may still refuse it by its address after it is decided.
func (j *Journal) Finished(id uint64, method string, address *url.URL, o proxy.Outcome) {
	j.allowed.Add(1)
	j.config.Counters.Request(true)
	j.config.Counters.RequestTook(o.Duration)
	e := audit.Event{
		Type: "response", Layer: layerNetwork, Status: o.Status,
		Detail: map[string]any{"request": id, "bytes": o.Bytes, "ms": o.Duration.Milliseconds()},
	}
	if errors.Is(o.Err, context.Canceled) {
		e.Message = "The browser left before the end."
	} else if o.Err != nil { // The browser reports only a name for it, so the person is told why.
		e.Reason, e.Message = string(policy.ReasonUpstream), o.Err.Error()
		j.config.Notices.Failed(layerNetwork, j.Masked(method+" "+address.String()), policy.Decision{
			Reason: policy.ReasonUpstream, Message: j.typed.scrub(e.Message), Fix: o.Fix,
		})
	}
	j.Add(e)
}

// Allowed is the number of requests let out so far.
func (j *Journal) Allowed() int { return int(j.allowed.Load()) }

// Handshake records a connection that is opened before any request on it is judged.
func (j *Journal) Handshake(origin *url.URL) error {
	return j.Record(audit.Event{Type: "handshake", Layer: layerNetwork, URL: origin.String()})
}

// FetchesIssuer records the fetch of a certificate that a host has left out of its chain.
func (j *Journal) FetchesIssuer(host string, from *url.URL) error {
	return j.Record(audit.Event{
		Type: "issuer", Layer: layerNetwork, URL: from.String(), Detail: map[string]any{"host": host},
		Message: "Asked for a certificate that " + host + " leaves out of its chain.",
	})
}

// CookiesLeftOut records that a request of the agent's own went without some cookies.
func (j *Journal) CookiesLeftOut(address, message string) {
	j.Add(audit.Event{Type: "cookies", Layer: layerNetwork, URL: address, Message: message})
}

// Told records that a command of the agent's failed with a request's refusal.
func (j *Journal) Told(request uint64) {
	j.Add(audit.Event{Type: "told", Layer: layerCDP, Detail: map[string]any{"request": request}})
}
