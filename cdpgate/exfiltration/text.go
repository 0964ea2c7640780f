package exfiltration

import (
	"context"
	"strings"

	"sallyport/cdpgate"
	"sallyport/cdpgate/focus"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/pagewatch"
	"sallyport/internal/text/weburl"
)

// Text is what input puts into a page.
type Text struct {
	Shown     string // in a question
	Typed     string // by this command itself
	Continues bool   // it goes on from the last
}

// AdmitText is for while the guard is active. A field's first text then waits for a person if private data could cross to its site.
// If it returns false, the command has been refused.
func (w *Watch) AdmitText(cmd *cdpgate.Command, t *cdpgate.Tab, text Text) bool {
	peer := cmd.Peer()
	ctx, cancel := context.WithTimeout(peer.Context(), cdpgate.ReadTimeout)
	defer cancel()
	at, err := focus.Field(ctx, t)
	var admitted bool
	if w.withEdits(t, func(e *pageEdits) { admitted = e.fields[at] }); admitted {
		return true
	}
	d := pagewatch.Disclosure{
		Method: cmd.Method(), Page: t.URL(), Text: text.Shown, Picture: t.PictureOf(at),
		ClockPausable: peer.CanPauseClock(), Waits: peer.Timeout(), Resent: peer.Resending.Load(),
	}
	if err == nil {
		d.Field, err = focus.Describe(ctx, at)
	}
	switch {
	case err != nil:
		cmd.RefuseAct(t.Unreadable(err).Decision)
		return false
	case w.typesUnasked(t, d.Field, text):
		return true
	case !w.disclose(cmd, d):
		return false
	}
	ctx, cancel = context.WithTimeout(peer.Context(), cdpgate.ReadTimeout)
	defer cancel()
	if now, err := focus.Field(ctx, t); err != nil || now != at {
		cmd.RefuseAct(t.Changed("The focus left the field while its question was open.").Decision)
		return false
	}
	w.withEdits(t, func(e *pageEdits) {
		if e.fields == nil {
			e.fields = map[cdpgate.ElementRef]bool{}
		}
		e.fields[at] = true
	})
	w.typesUnasked(t, d.Field, text) // The answer may have been for its whole host.
	return true
}

// typesUnasked reports whether text may go into a field with no question. What the tab then sends elsewhere is watched instead.
func (w *Watch) typesUnasked(t *cdpgate.Tab, field pagestate.TypedField, text Text) bool {
	// No site can read a tab that is of no declared host and has no opener, so the agent has made what it shows.
	blank := field.Origin == "null" && (cdpgate.IsBlank(field.Top) || strings.HasPrefix(field.Top, "data:"))
	if u, err := weburl.Parse(field.Origin); err == nil && cdpgate.IsWeb(field.Origin) && cdpgate.IsWeb(field.Top) {
		blank = !w.gate.Policy.Declares(u.Hostname())
	}
	if blank && t.Page().Info().Opener == "" {
		t.MarkSupplied()
	} else if !w.guard.MayType(field.Reader(), text.Typed, text.Continues) {
		return false
	}
	w.followRelays()
	w.withEdits(t, func(e *pageEdits) { e.typedUnasked = true })
	return true
}
