package waiting

import (
	"context"
	"fmt"
	"slices"

	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

// tell makes the refusal of a held write known in the page, and returns what the tab's next command says of it.
func (ws *Writes) tell(r *arbiter.Request, from *pagestate.Mention, d policy.Decision) pagestate.Ending {
	page := policy.Navigates(r.Header)
	keeps := page && from.Act != nil && from.Act.Pressed != nil && from.Act.Waits
	switch {
	case d.Reason == policy.ReasonDuplicateWrite || page && !keeps: // Its twin has left, or the block page says why.
		return pagestate.Ending{Decision: allowed}
	case keeps:
		r.KeepPage()
	case from.Tab != nil:
		from.Tab.Banner(fmt.Sprintf("Sallyport refused a write (%s): %s", d.Reason, d.Message))
	}
	return ws.ending(r, d)
}

func (ws *Writes) ending(r *arbiter.Request, d policy.Decision) pagestate.Ending {
	d.Verdict, d.Message = policy.Refuse, fmt.Sprintf("%s The write was %s %s.", d.Message, r.Method, plaintext.Line(ws.Passwords.Endpoint(r.URL), mask.MaxName))
	id := r.ID
	ws.concludePress(r, d)
	return pagestate.Ending{Decision: d, Told: func() { ws.Journal.Told(id) }}
}

// refusedUnasked sees that work is not lost in silence: the press hears of it, and the record of typed values.
func (ws *Writes) refusedUnasked(ctx context.Context, r *arbiter.Request, d policy.Decision) {
	if d.Reason == policy.ReasonDryRun {
		ws.tellOfDryRun(r.Sender(ctx), r, d)
		return
	}
	if !d.Write || !slices.Contains([]policy.Reason{policy.ReasonDeniedAction, policy.ReasonWriteOnReadHost, policy.ReasonDeclined}, d.Reason) {
		return
	}
	if ws.Typing.Any() {
		_ = r.Decode(ctx) // It is refused either way.
	}
	if from := r.Sender(ctx); from.Commits() && !policy.Navigates(r.Header) && !arbiter.IsBeacon(r.Header) {
		from.Tab.Hold()(ws.ending(r, d))
	}
}

func (ws *Writes) tellOfDryRun(from *pagestate.Mention, r *arbiter.Request, d policy.Decision) {
	if !ws.lanes.isAgents(from, r, ws.Typing.In(r.Decoded.Payload).Waiting) {
		ws.lanes.noteOwn(r)
		return
	}
	if ws.Submitted(); from.Tab != nil && !policy.Navigates(r.Header) {
		from.Tab.Banner(dryRunBanner(d))
	}
}

func bannerForDryRun(p pagestate.Press, d pagestate.PressDecision) {
	if d.Reason == policy.ReasonDryRun && !p.Dialog {
		p.Tab.Banner(dryRunBanner(d.Decision))
	}
}

func dryRunBanner(d policy.Decision) string {
	return "Sallyport dry run (dry_run): nothing was sent. " + d.Message
}
