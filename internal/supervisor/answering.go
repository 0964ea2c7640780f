package supervisor

import (
	"context"
	"os"
	"sync"

	"sallyport/internal/control"
	"sallyport/internal/prompt"
	"sallyport/internal/reviewer"
	"sallyport/internal/statedir"
)

// openControl makes the process's runs reachable by the operator's commands.
func (c *Config) openControl() (stop func(), err error) {
	if c.control, err = control.Listen(c.StateDir); err != nil {
		return nil, err
	}
	return c.control.Close, nil
}

// startAnswering must come before the run's first browser, and stop after its board has closed.
func (r *run) startAnswering() (stop func()) {
	board := r.arbiter.Board
	stopReviewer := reviewer.Start(r.policy.Commits.Reviewer, board, r.arbiter)
	remove := r.control.Add(control.Run{ID: r.id, Board: board})
	shown := prompt.Config{
		Board: board, Say: r.notices.Say, State: r.StateDir,
		By: control.Who(os.Getuid(), "at the terminal"),
	}
	if r.terminal != nil {
		shown.Suspend = r.terminal.Suspend
	}
	if usual, _ := statedir.Usual(); r.StateDir == usual || r.StateDir == control.SystemState {
		shown.State = ""
	}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() { prompt.Watch(ctx, shown) })
	return func() {
		remove()
		cancel()
		watching.Wait()
		r.terminal.Close() // The agent's last output comes before our summary.
		stopReviewer()
	}
}
