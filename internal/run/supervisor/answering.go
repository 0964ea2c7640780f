package supervisor

import (
	"context"
	"os"
	"sync"

	"sallyport/internal/answer/control"
	"sallyport/internal/answer/prompt"
	"sallyport/internal/answer/reviewer"
	"sallyport/internal/state/statedir"
	"sallyport/internal/text/plaintext"
)

const maxSite = 253 // characters of a host's name

// startAnswering must come before the run's first browser, and stop after its queue has closed.
func (r *Run) startAnswering() (stop func()) {
	queue := r.guards.Arbiter.Queue
	stopReviewer := reviewer.Start(r.Policy.Commits.Reviewer, queue, r.guards.Journal)
	shown := r.startPrompter()
	operated := &controls{run: r, prompter: shown}
	remove := r.Control.Add(control.Run{
		ID: r.ID, Policy: r.Policy.Name, Mode: r.mode, Caller: r.caller, Began: r.began, Queue: queue, Controls: operated,
		Answers: r.guards.Arbiter.Answers, Screen: operated, BarStarter: !r.Policy.Commits.SelfApproval,
	})
	stopNotifying := r.startNotifying() // Only now does a link lead to its card.
	return func() {
		stopNotifying()
		remove()
		operated.close()
		shown.stop()
		r.terminal.Close() // The agent's last output comes before our summary.
		stopReviewer()
	}
}

// prompter shows a run's questions at its terminal, or names them on stderr.
type prompter struct {
	config prompt.Config
	stop   func()
}

func (r *Run) startPrompter() *prompter {
	p := &prompter{config: prompt.Config{
		Queue: r.guards.Arbiter.Queue, Say: r.Notices.Say, State: r.StateDir,
		By: control.LocalPerson(os.Getuid(), "at the terminal").String(),
	}}
	if r.terminal != nil && r.Policy.Commits.SelfApproval {
		p.config.Suspend = r.terminal.Suspend
	}
	if usual, _ := statedir.Usual(); r.StateDir == usual || r.StateDir == control.SystemState {
		p.config.State = ""
	}
	if r.mode == "run" {
		p.start(prompt.Watch, p.config)
	} else {
		p.start(logQuestions, p.config)
	}
	return p
}

func (p *prompter) start(show func(context.Context, prompt.Config), c prompt.Config) {
	ctx, cancel := context.WithCancel(context.Background())
	var showing sync.WaitGroup
	showing.Go(func() { show(ctx, c) })
	p.stop = func() {
		cancel()
		showing.Wait()
	}
}

// ask says whether answers are taken at the terminal. During a pause questions are only named there.
func (p *prompter) ask(atTerminal bool) {
	c := p.config
	if c.Suspend == nil {
		return
	}
	if !atTerminal {
		c.Suspend = nil
	}
	p.stop()
	p.start(prompt.Watch, c)
}

// logQuestions is for a service, whose log has more readers than its questions.
// It leaves out the summary, which may quote an address or a dialog with values in it.
func logQuestions(ctx context.Context, c prompt.Config) {
	for logged := map[string]bool{}; ctx.Err() == nil; {
		open, changed := c.Queue.Questions()
		ids := map[string]bool{}
		for _, q := range open {
			if ids[q.ID] = true; !logged[q.ID] {
				c.Say("question %s: %s on %s\n  read it with `sallyport questions`, then: %s",
					q.ID, q.Kind, plaintext.Line(q.Site, maxSite), prompt.Commands(q.ID, c.State))
			}
		}
		logged = ids
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}
