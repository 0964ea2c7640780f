package prompt

import (
	"context"
	"errors"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/text/plaintext"
)

const (
	maxSummary = 300 // runes of a summary on stderr
	// foregroundPoll is how often a job in the background sees whether it has the terminal now.
	foregroundPoll = 250 * time.Millisecond
)

// Config says where one run's questions are shown.
type Config struct {
	Queue *approval.Queue
	Say   func(format string, args ...any) // prints on stderr
	State string                           // for --state-dir, or "" if the commands need none
	By    string                           // who answers at the terminal

	// Suspend keeps the agent from the controlling terminal until resume; reset undoes what it did to the screen.
	// Without it, nothing is asked there.
	Suspend func() (reset string, resume func())
}

// Watch shows each question until ctx ends. It then leaves the terminal as it found it.
func Watch(ctx context.Context, c Config) {
	var tty *terminal
	if c.Suspend != nil {
		if tty = openTerminal(); tty != nil {
			defer func() { _ = tty.file.Close() }()
		}
	}
	announced := map[string]bool{}
	for ctx.Err() == nil {
		open, changed := c.Queue.Questions()
		if tty != nil && len(open) > 0 && tty.foreground() {
			if q, ok := firstReviewed(open); ok {
				if err := c.ask(ctx, tty, q); err == nil || errors.Is(err, errResumed) || ctx.Err() != nil {
					continue
				}
			}
		}
		announced = c.announce(open, announced)
		var again <-chan time.Time
		if tty != nil && len(open) > 0 {
			again = time.After(foregroundPoll)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-again:
		}
	}
}

// firstReviewed keeps a question from the terminal until the reviewer's note can be shown with it.
func firstReviewed(open []approval.Question) (approval.Question, bool) {
	for _, q := range open {
		if !q.Reviewing {
			return q, true
		}
	}
	return approval.Question{}, false
}

// announce names on stderr the questions that are new, and returns the ids of all.
func (c Config) announce(open []approval.Question, before map[string]bool) map[string]bool {
	ids := map[string]bool{}
	for _, q := range open {
		if ids[q.ID] = true; !before[q.ID] {
			c.Say("question %s: %s\n  read it with `sallyport questions`, then: %s",
				q.ID, plaintext.Line(q.Summary, maxSummary), Commands(q.ID, c.State))
		}
	}
	return ids
}
