package frames

import (
	"context"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/wire"
)

// MaxLinger bounds the wait for a page's report: one that navigates, or shows a dialog, does not answer.
const MaxLinger = 200 * time.Millisecond

// Linger keeps an act open until the page's guard has reported what it stopped, so that the act's own answer can tell of it.
func Linger(cmd *cdpgate.Command) {
	if cmd.Tab() == nil {
		return
	}
	cmd.OnReply(func(m wire.Message, next func(wire.Message)) {
		go func() {
			defer next(m)
			ctx, cancel := context.WithTimeout(cmd.Peer().Context(), MaxLinger)
			defer cancel()
			// After input, a task comes only with the next frame. What is stopped that late keeps the client's next command waiting.
			if cmd.IsInput() && !cmd.Peer().FollowsWrites {
				cmd.Session().Own().CatchUp(ctx)
			} else if at, err := cmd.Session().Enter(ctx); err == nil {
				NextTask(ctx, at)
			}
		}()
	})
}

// NextTask waits for a document to finish what it is doing, or to go.
func NextTask(ctx context.Context, at cdpgate.ElementRef) {
	_ = at.Evaluate(ctx, wire.Object{"expression": "new Promise(next => setTimeout(next))", "awaitPromise": true}, nil)
}
