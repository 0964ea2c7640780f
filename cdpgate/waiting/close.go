package waiting

import (
	"context"

	"sallyport/cdpgate"
	"sallyport/cdpgate/wire"
)

// onClose lets a command that closes tabs go on once their writes are answered, however long that takes. It fails for none.
func (w *waiter) onClose(cmd *cdpgate.Command, next func()) {
	var named cdpgate.TargetInfo
	if !cmd.Decode(&named) {
		return
	}
	own := cmd.Tab()
	w.afterLastWrites(cmd, next, func(t *cdpgate.Tab) bool {
		if cmd.Method() == "Target.disposeBrowserContext" {
			return t.Page().Info().Context == named.Context
		}
		return cmd.Method() == "Browser.close" || t.ID() == named.ID || named.ID == "" && t == own
	})
}

func (w *waiter) afterLastWrites(cmd *cdpgate.Command, next func(), closes func(*cdpgate.Tab) bool) {
	ctx := cmd.Peer().Context()
	for _, t := range w.gate.Tabs() {
		if !closes(t) {
			continue
		}
		w.gate.Senders.AwaitFirst(ctx, t)
		if answered := w.awaitQuiet(ctx, t); answered != nil {
			w.pause.Enqueue(cmd, new(wire.Lane), func() { // The client's other tabs go on meanwhile.
				select {
				case <-answered:
					w.afterLastWrites(cmd, next, closes) // The page may answer an approved write with its next.
				case <-ctx.Done():
				}
			})
			return
		}
	}
	next()
}

// awaitQuiet waits for the tab's writes to leave. If some wait for a person, it returns what closes when none does.
func (w *waiter) awaitQuiet(ctx context.Context, t *cdpgate.Tab) (answered <-chan struct{}) {
	soon, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	if w.gate.Senders.Current(t) != nil {
		t.CatchUp(soon)
	}
	w.gate.Senders.AwaitSettled(ctx, t)
	if h := holdsOf(t); h.count > 0 {
		return h.none
	}
	w.senders.AwaitInFlight(ctx, t) // One that a rule let out may not have left yet.
	return nil
}
