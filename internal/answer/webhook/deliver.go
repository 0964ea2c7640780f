package webhook

import (
	"context"
	"crypto/rand"
	"encoding/json"
	random "math/rand/v2"
	"sync"
	"time"

	"sallyport/internal/gate/approval"
)

// Bounds of one target.
const (
	maxQueued  = 1024 //limit:webhook-queue
	maxSending = 4
)

// How a notice ends.
const (
	delivered = "delivered"
	failed    = "failed"
	dropped   = "dropped"  // the queue was full
	unneeded  = "unneeded" // its question closed first, with no sign of trouble
)

type retryTiming struct{ try, firstWait, longestWait time.Duration }

var usualTiming = retryTiming{
	try:         15 * time.Second, //limit:webhook-try
	firstWait:   time.Second,
	longestWait: time.Minute,
}

// Queue gives the open questions, and a channel that closes at the next change.
type Queue interface {
	Questions() ([]approval.Question, <-chan struct{})
}

// Config is what one run notifies with.
type Config struct {
	Targets []*Target
	Queue   Queue
	Policy  string
	// ConsoleURL, if set, gives the console's address, or "".
	ConsoleURL func() string
	// Count hears how each notice ended: delivered, failed, dropped or unneeded.
	Count     func(result string)
	Warn, Say func(format string, args ...any)
}

// Start notifies the targets of each question that opens. stop waits for no receiver.
func Start(c Config) (stop func()) {
	if len(c.Targets) == 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	n := &notifier{Config: c}
	n.working.Go(func() { n.watch(ctx) })
	return func() {
		cancel()
		n.working.Wait()
	}
}

type notifier struct {
	Config
	working sync.WaitGroup
}

func (n *notifier) watch(ctx context.Context) {
	for before := map[string]context.CancelFunc{}; ctx.Err() == nil; {
		questions, changed := n.Queue.Questions()
		open := map[string]context.CancelFunc{}
		for _, q := range questions {
			if open[q.ID] = before[q.ID]; open[q.ID] == nil {
				open[q.ID] = n.announce(ctx, q)
			}
			delete(before, q.ID)
		}
		for _, giveUp := range before {
			giveUp()
		}
		before = open
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

func (n *notifier) announce(ctx context.Context, q approval.Question) (giveUp context.CancelFunc) {
	ctx, giveUp = context.WithCancel(ctx)
	console := ""
	if n.ConsoleURL != nil {
		console = n.ConsoleURL()
	}
	e := newEvent(q, n.Policy, console)
	for _, t := range n.Targets {
		select {
		case t.queue <- struct{}{}:
			n.working.Go(func() {
				result := n.deliver(ctx, t, e)
				<-t.queue
				n.Count(result)
			})
		default:
			n.warnOnce(t, "too many notices wait for it, so new ones are dropped")
			n.Count(dropped)
		}
	}
	return giveUp
}

// deliver tries until the receiver takes the notice or turns it down, or ctx ends.
func (n *notifier) deliver(ctx context.Context, t *Target, e event) (result string) {
	var form any = e
	if t.slack {
		form = e.Data.forSlack()
	}
	body, err := json.Marshal(form)
	if err != nil {
		n.warnOnce(t, err.Error())
		return failed
	}
	id, result := "msg_"+rand.Text(), unneeded
	for wait := t.retryTiming.firstWait; ; wait = min(2*wait, t.retryTiming.longestWait) {
		f := t.postInTurn(ctx, id, body)
		switch {
		case f == nil:
			if t.failing.Swap(false) {
				n.Say("%s works again", t.name)
			}
			return delivered
		case ctx.Err() != nil && t.failing.Load():
			return failed
		case ctx.Err() != nil:
			return result
		}
		result = failed
		n.warnOnce(t, f.why)
		if f.final {
			return failed
		}
		select {
		case <-ctx.Done():
			return failed
		case <-time.After(max(f.after, wait) + random.N(wait/4+1)): //nolint:gosec // Jitter.
		}
	}
}

func (t *Target) postInTurn(ctx context.Context, id string, body []byte) *failure {
	select {
	case <-ctx.Done():
		return &failure{why: "its turn never came"}
	case t.sending <- struct{}{}:
		defer func() { <-t.sending }()
		return t.post(ctx, id, body)
	}
}

// warnOnce speaks once for each spell of trouble.
func (n *notifier) warnOnce(t *Target, why string) {
	if !t.failing.Swap(true) {
		n.Warn("%s did not take a notice: %s\n  questions can still be answered; until it works again, its failures are only counted", t.name, why)
	}
}
