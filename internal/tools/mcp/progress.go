package mcp

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/gate/approval"
)

// progressEvery is well under the 60 s after which clients commonly give up on a silent call.
const progressEvery = 5 * time.Second

// watch follows the run's questions during one call, and tells the client of them.
type watch struct {
	run  Run
	stop func()

	mu   sync.Mutex
	seen map[string]bool // by id: whether it holds a write
	old  map[string]bool // open before the call
}

func startWatch(ctx context.Context, run Run, req *sdk.CallToolRequest) *watch {
	w := &watch{run: run, seen: map[string]bool{}, old: map[string]bool{}}
	before, _ := run.Questions()
	for _, q := range before {
		w.old[q.ID] = true
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { w.report(ctx, req) })
	w.stop = func() {
		cancel()
		watching.Wait()
	}
	return w
}

func (w *watch) report(ctx context.Context, req *sdk.CallToolRequest) {
	tick := time.NewTicker(progressEvery)
	defer tick.Stop()
	token := req.Params.GetProgressToken()
	for count := 1.0; ctx.Err() == nil; count++ {
		open, changed := w.look()
		if len(open) > 0 && token != nil {
			id := open[len(open)-1].ID
			// A client that cannot be told is about to cancel the call.
			_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{
				ProgressToken: token, Progress: count,
				Message: fmt.Sprintf("Waiting for a person to answer question %s. They can run `sallyport questions` or `sallyport console` in a terminal of their own.", id),
			})
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-tick.C:
		}
	}
}

func (w *watch) look() ([]approval.Question, <-chan struct{}) {
	open, changed := w.run.Questions()
	open = slices.DeleteFunc(open, func(q approval.Question) bool { return q.Background }) // They keep no call waiting.
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, q := range open {
		w.seen[q.ID] = len(q.Held) > 0 && q.Kind != approval.KindExfiltration
	}
	return open, changed
}

// asked says whether any question has been open during the call.
func (w *watch) asked() bool {
	w.look()
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.seen) > 0
}

// answered says whether a question has ended during the call.
func (w *watch) answered() bool {
	open, _ := w.look()
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.seen) > len(open)
}

// requests lists the call's questions that hold a request. The page has seen the input that made those.
func (w *watch) requests() (ids []string) {
	w.look()
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, holds := range w.seen {
		if holds && !w.old[id] {
			ids = append(ids, id)
		}
	}
	return ids
}

func (w *watch) anyOpen(ids []string) bool {
	open, _ := w.look()
	return slices.ContainsFunc(open, func(q approval.Question) bool { return slices.Contains(ids, q.ID) })
}

// awaitAnswers returns when none of the questions is open.
func (w *watch) awaitAnswers(ctx context.Context, ids []string) error {
	for {
		_, changed := w.look()
		if !w.anyOpen(ids) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}
