package control

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

// operateTime is far more than an operation needs. A pause may wait for an approval's second look at a busy page.
const operateTime = 90 * time.Second

// Operation is something to do to a run.
type Operation string

// The operations.
const (
	Pause  Operation = "pause"
	Resume Operation = "resume"
	Stop   Operation = "stop"
)

// Live is a run, and the process that holds it.
type Live struct {
	Status
	process process
}

// Runs returns every live run, oldest first.
func (c Client) Runs(ctx context.Context) ([]Live, error) {
	var mu sync.Mutex
	var all []Live
	err := c.ask(func(p process) error {
		var runs []Status
		if err := p.call(ctx, replyTime, http.MethodGet, "/runs", nil, &runs); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		for _, run := range runs {
			all = append(all, Live{run, p})
		}
		return nil
	})
	slices.SortFunc(all, func(x, y Live) int { return cmp.Compare(x.ID, y.ID) })
	return all, err
}

// Do returns the run's status once the operation is complete.
func (l Live) Do(ctx context.Context, o Operation) (after Status, err error) {
	err = l.process.call(ctx, operateTime, http.MethodPost, "/runs/"+url.PathEscape(l.ID)+"/"+string(o), nil, &after)
	return after, err
}

func (s *Server) list(w http.ResponseWriter, _ *http.Request) {
	runs, _ := s.List()
	reply(w, runs)
}

func operate(o Operation, do func(id, by string) (Status, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		after, err := do(r.PathValue("id"), sender(r, "with sallyport "+string(o)).String())
		if err != nil {
			refuse(w, err)
			return
		}
		reply(w, after)
	}
}
