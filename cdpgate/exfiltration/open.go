package exfiltration

import (
	"context"
	"strings"

	"sallyport/cdpgate"
	"sallyport/cdpgate/wire"
	"sallyport/internal/guard/pagewatch"
)

// openings keeps a client's navigations in order while they wait for a person. Its other commands go on meanwhile.
type openings struct{ wire.Lane }

// onOpen lets a navigation go on once the guard allows its address.
func (w *Watch) onOpen(o cdpgate.Opening, next func()) {
	cmd, peer := o.Command, o.Command.Peer()
	if cdpgate.IsMadeUp(o.Address) && w.Active() { // The agent supplies the document.
		w.followRequests()
	}
	w.text.CatchUp()
	if !cdpgate.IsWeb(o.Address) {
		next()
		return
	}
	d := pagewatch.Disclosure{
		Method: cmd.Method(), Page: cmd.Session().Info().URL, Address: o.Address,
		Linked: func(ctx context.Context) bool { return w.linked(ctx, o.Address) },
	}
	if t := cmd.Tab(); t != nil {
		d.Picture = t.Picture
	}
	lane := &cdpgate.Local[openings](peer).Lane
	if !w.guard.GuardActive() && lane.Idle() {
		if d.Early = true; w.disclose(cmd, d) {
			next()
		}
		return
	}
	cmd.Queue(lane, func() {
		if d.ClockPausable, d.Waits = peer.CanPauseClock(), peer.Timeout(); !w.disclose(cmd, d) {
			return
		}
		if w.guard.GuardActive() && !w.guard.Crosses(o.Address) {
			w.followRelays()
		} else if strings.Contains(o.Address, "#") { // The guard has judged this fragment.
			w.addLinks(o.Address)
		}
		next()
	})
}
