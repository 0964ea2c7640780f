package reviewer

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"sallyport/internal/gate/approval"
)

const (
	// By is the reviewer's name in the record.
	By = approval.Reviewer
	// finishGrace is the time left to a review that is under way when its run ends.
	finishGrace = 5 * time.Second
)

// Record takes what a reviewer says of a run.
type Record interface {
	Flag(by, why string)
	Remark(by, text string)
}

type watcher struct {
	command []string
	limit   time.Duration
	queue   *approval.Queue
	record  Record
}

// Start reviews each question that the queue opens from now on, and keeps it from being approved until then.
// Call stop after the queue has closed and before the record does.
func Start(command []string, queue *approval.Queue, record Record) (stop func()) {
	if len(command) == 0 {
		return func() {}
	}
	return watcher{command, timeLimit, queue, record}.start()
}

func (w watcher) start() (stop func()) {
	w.queue.RequireReview()
	watching, stopWatching := context.WithCancel(context.Background())
	reviewing, stopReviewing := context.WithCancel(context.Background())
	var all sync.WaitGroup
	all.Go(func() {
		queued := map[string]context.CancelFunc{}
		for watching.Err() == nil {
			open, changed := w.queue.Questions()
			still := map[string]context.CancelFunc{}
			for _, q := range open {
				if still[q.ID] = queued[q.ID]; still[q.ID] == nil {
					queue, leave := context.WithCancel(watching)
					still[q.ID] = leave
					all.Go(func() { w.review(queue, reviewing, q) })
				}
				delete(queued, q.ID)
			}
			for _, leave := range queued {
				leave()
			}
			queued = still
			select {
			case <-changed:
			case <-watching.Done():
			}
		}
	})
	return func() {
		stopWatching()
		defer stopReviewing()
		defer time.AfterFunc(finishGrace, stopReviewing).Stop()
		all.Wait()
	}
}

// review is skipped if the question closes before its turn. Once begun it goes on, since it may flag the run.
func (w watcher) review(queue, ctx context.Context, q approval.Question) {
	done, err := acquireSlot(queue)
	if err != nil {
		return
	}
	q.Reviewing = false
	v, err := runReviewer(ctx, w.command, w.limit, "question", q)
	done()
	if err != nil {
		v = Verdict{Flag: true, Note: fmt.Sprintf("The reviewer failed, so it has not checked this: %v.", err)}
	}
	about := "question " + q.ID + ": "
	if v.Note != "" {
		_ = w.queue.Note(q.ID, v.Note) // It may have closed.
		w.record.Remark(By, about+v.Note)
	}
	if v.triedToApprove {
		w.record.Remark(By, about+"its approval was ignored: a reviewer cannot approve")
	}
	if v.Flag {
		_ = w.queue.Note(q.ID, "The run is flagged for review.")
		w.record.Flag(By, about+cmp.Or(v.Note, "flagged with no note"))
	}
	if v.Decline {
		_, _ = w.queue.Answer(q.ID, approval.Answer{By: By, Note: v.Note, Endpoint: v.Endpoint && len(q.Operations) > 0})
		return
	}
	w.queue.Reviewed(q.ID)
}
