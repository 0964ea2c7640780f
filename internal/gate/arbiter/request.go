package arbiter

import (
	"context"
	"errors"
	"net/http"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
	"sallyport/proxy"
)

// outgoing is a request on its way through Decide, with what has been learnt of it.
type outgoing struct {
	*proxy.Request
	pressed  bool               // a press makes it a write, whatever its method
	from     *pagestate.Mention // nil until it is needed
	write    *write             // nil unless it has been decoded
	question string             // that decided it, or byHand
	unshown  bool               // that question did not show it: its answer stood
	settled  string             // an earlier question that showed it, and that a standing answer settled
	hops     int                // how often it has been repeated
	// unseal, if set, puts a sign-in's secrets into it, or into its repeat.
	unseal func(*outgoing) policy.Decision
}

func (r *outgoing) decidedBy(result approval.Result) {
	if r.question != result.ID && !r.unshown {
		r.settled = r.question
	}
	r.question, r.unshown = result.ID, result.ID != "" && result.ID == result.Answer.Standing
}

// Decide judges one request or WebSocket message of the browser. Nothing is allowed that is not in the record.
func (a *Arbiter) Decide(ctx context.Context, sent *proxy.Request) policy.Decision {
	r := &outgoing{Request: sent}
	if sent.FromAgent {
		a.receiveFromAgent(ctx, sent)
	}
	a.scrubReplies(sent)
	d := a.judge(r.Request.Request)
	if d.Verdict == policy.Allow && !d.Write && a.followsPress(ctx, r) {
		r.pressed = true
		d = a.judge(a.facts(r))
	}
	if sealed, taken := a.decideSealed(ctx, r, d); taken {
		d = sealed
	} else if d.Verdict == policy.Ask || d.Reason == policy.ReasonDryRun || d.WantsText {
		d = a.decideWrite(ctx, r, d)
	} else if d.Verdict == policy.Allow {
		a.persisted.noteTexts(r.Content)
		d = a.screen(ctx, r, d)
	} else if d.Reason == policy.ReasonDeniedAction || d.Reason == policy.ReasonWriteOnReadHost {
		a.explainRefusal(ctx, r, d)
	}
	a.settleMention(r)
	if d.Verdict == policy.Allow && !r.AwaitTurn(ctx) {
		d = socketClosed
	}
	if d.Verdict == policy.Allow && r.unseal != nil {
		d = r.unseal(r)
	}
	if d.Verdict == policy.Allow {
		if host := r.URL.Hostname(); a.Policy.Private(host) {
			a.confide(host)
		}
		d = a.letOut(r, d)
	}
	if d.Verdict != policy.Allow {
		d.Verdict = policy.Refuse
		a.refuse(r, d)
	}
	return d
}

var socketClosed = policy.Decision{
	Reason: policy.ReasonWebSocket, Write: true,
	Message: "Its WebSocket closed before the message could leave.", Fix: "Look at the page again before you retry.",
}

// followsPress is true for a read that may be the work of a press which commits.
func (a *Arbiter) followsPress(ctx context.Context, r *outgoing) bool {
	page, dest := navigates(r.Header), r.Header.Get("Sec-Fetch-Dest")
	scripts := dest == "empty" || dest == "" && r.URL.Scheme == "http" && r.Header.Get("Upgrade") == "" // Plain http may not say.
	if !policy.Reads(r.Method) || r.Method == http.MethodOptions || !page && !r.FromAgent && !scripts {
		return false
	}
	r.from = a.senders.FindFirst(ctx, r.Method, r.URL.String(), page)
	return r.from != nil && r.from.Commits() || page && a.permitExpects(r.Request.Request)
}

// sender is what the browser says of a write.
func (a *Arbiter) sender(ctx context.Context, r *outgoing) *pagestate.Mention {
	if r.from == nil {
		r.from = a.senders.Find(context.WithoutCancel(ctx), r.Method, r.URL.String(), navigates(r.Header))
	}
	if r.FromAgent { // A tab may mention it too: route.fetch() sends a page's request.
		r.from.ByAgent, r.from.Script = true, r.from.Script || r.from.Tab == nil
	}
	return r.from
}

// settleMention lets the request's tab go on. A write that needed no question does not wait to hear which tab that is.
func (a *Arbiter) settleMention(r *outgoing) {
	if r.from != nil {
		r.from.Settle()
	} else if (!policy.Reads(r.Method) || r.write != nil) && r.hops == 0 { // The browser does not mention a repeat.
		go func() { a.sender(context.Background(), &outgoing{Request: r.Request}).Settle() }()
	}
}

func (a *Arbiter) letOut(r *outgoing, d policy.Decision) policy.Decision {
	e := a.writeEvent(r)
	e.Verdict, e.Rule, e.Write = "allowed", d.Rule, d.Write
	if d.Unjudged {
		e.Detail["unjudged"] = true
	}
	if d.Write && (r.question == "" || r.unshown) {
		a.noteUnasked(e.Detail, r)
	}
	store := a.Record.Record
	if d.Write || d.Unjudged {
		store, e.Header = a.Record.Commit, r.Header
	}
	if _, err := store(a.secrets.scrubbed(e)); err != nil {
		refused := notRecorded
		refused.Write = d.Write
		return refused
	}
	a.contacted(r)
	if r.Header.Get("Upgrade") != "" {
		a.openSocket(r.Request, d.Unjudged)
	}
	if r.write != nil && r.question != "" {
		a.typing.delivered(r.write.Payload)
		a.concludePress(r, d)
		a.expectRepeat(r, d)
	}
	return d
}

// Refused records a request that did not leave.
func (a *Arbiter) Refused(r *proxy.Request, d policy.Decision) { a.refuse(&outgoing{Request: r}, d) }

func (a *Arbiter) refuse(r *outgoing, d policy.Decision) {
	a.closeSocket(r.Request)
	own := a.OwnTraffic != nil && !r.FromAgent && a.OwnTraffic(r.URL, r.Header)
	if own || d.Reason == policy.ReasonPersistedQuery { // Neither costs the agent anything.
		e := requestEvent("browser_request", r.Request)
		e.Verdict, e.Reason = "refused", string(d.Reason)
		a.record(e)
		return
	}
	a.Counters.Request(false)
	e := a.writeEvent(r)
	if r.Backlog && !r.HotReload() && a.typing.waits() { // The messages behind it are lost unread, and may hold what was typed.
		e.Detail["typed"] = true
	}
	a.block(e, r.Method+" "+r.URL.String(), d)
}

// writeEvent is a request's line, with who decided it and, if it was decoded, its operations.
func (a *Arbiter) writeEvent(r *outgoing) audit.Event {
	e := requestEvent("request", r.Request)
	if r.question == byHand {
		e.Detail["by"] = a.inCharge()
	} else if r.question != "" {
		e.Detail["question"] = r.question
	}
	if r.unshown {
		e.Detail["standing"] = true
	}
	if r.settled != "" {
		e.Detail["settled"] = r.settled
	}
	if r.write != nil {
		a.noteOperations(e.Detail, r.write.operations)
		if a.typing.in(r.write.Payload).found {
			e.Detail["typed"] = true
		}
	} else if r.Content != nil { // A rule or a query has looked into it.
		a.noteOperations(e.Detail, a.facts(r).Operations())
	}
	return e
}

// Redirected records an http navigation that was sent to https.
func (a *Arbiter) Redirected(r *proxy.Request, to string) {
	e := requestEvent("redirect", r)
	e.Message = "Redirected to " + to
	a.record(e)
}

// Finished records how an allowed request ended. It is counted only here, because
// the network gate may still refuse it by its address after Decide.
func (a *Arbiter) Finished(r *proxy.Request, o proxy.Outcome) {
	a.closeSocket(r)
	a.allowed.Add(1)
	a.Counters.Request(true)
	a.Counters.RequestTook(o.Duration)
	e := audit.Event{
		Type: "response", Layer: layerNetwork, Status: o.Status,
		Detail: map[string]any{"request": r.ID, "bytes": o.Bytes, "ms": o.Duration.Milliseconds()},
	}
	if errors.Is(o.Err, context.Canceled) {
		e.Message = "The browser left before the end."
	} else if o.Err != nil {
		e.Reason, e.Message = string(policy.ReasonUpstream), o.Err.Error()
		a.tellFailure(r, o)
	}
	a.record(e)
}

func requestEvent(kind string, r *proxy.Request) audit.Event {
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
