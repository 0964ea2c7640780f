package prompt

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"sallyport/internal/gate/approval"
)

const (
	keyWait   = 50 * time.Millisecond // between looks at the queue
	maxTyped  = 4096                  // bytes of an answer
	slowWrite = 250 * time.Millisecond
	// switchDelay keeps an answer that was meant for a question just taken down from landing on the next.
	switchDelay = time.Second
	// quietTime is the pause in input that must come before a question is drawn.
	quietTime = 200 * time.Millisecond

	ctrlD, ctrlU, del = 0x04, 0x15, 0x7f
	notAnAnswer       = "?"
)

var (
	errClosed    = errors.New("the question has closed")
	errPreempted = errors.New("the agent has a question")
	errResumed   = errors.New("the job was stopped and continued")
)

// ask shows one question until it closes. After an error it is still open.
func (c Config) ask(ctx context.Context, tty *terminal, q approval.Question) error {
	ending := c.Queue.Follow(q.ID)
	if ending == nil {
		return nil
	}
	reset, resume := c.Suspend()
	resume = sync.OnceFunc(resume)
	defer resume()
	answer, err := c.readAnswer(ctx, tty, q, reset)
	if err == nil {
		_, err = c.Queue.Answer(q.ID, answer)
	}
	line := "question " + q.ID + " waits behind one of the agent's"
	if _, open, _ := c.Queue.Question(q.ID); !open {
		result := ending()
		line = Ending(q.ID, result.Outcome, result.Answer.By, result.Unsent)
	} else if !errors.Is(err, errPreempted) {
		return err
	}
	line = "sallyport: " + line + "\r\n" // The terminal's own mode may be raw.
	if err == nil {
		_ = tty.write(line) // The record has it.
		return nil
	}
	_ = tty.write("\r\n" + line)
	resume()
	select {
	case <-time.After(switchDelay):
	case <-ctx.Done():
	}
	return nil
}

// readAnswer has the keyboard for as long as it runs.
func (c Config) readAnswer(ctx context.Context, tty *terminal, q approval.Question, reset string) (approval.Answer, error) {
	defer tty.release()
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	if err := errors.Join(tty.take(), tty.write(reset)); err != nil {
		return approval.Answer{}, err
	}
	next := func(wait time.Duration) ([]byte, error) {
		if _, open, _ := c.Queue.Question(q.ID); !open || ctx.Err() != nil {
			return nil, errClosed
		}
		open, _ := c.Queue.Questions()
		if first, found := firstReviewed(open); found && q.Background && !first.Background {
			return nil, errPreempted
		}
		typed, err := tty.read(wait)
		if len(resumed) > 0 { // The shell has had the screen and the keys, so show it anew.
			return nil, errResumed
		}
		return typed, err
	}
	text := "\n" + Text(q, columns(tty.fd)) + "From another terminal: " + Commands(q.ID, c.State) + "\n"
	for {
		if err := discardEarlyInput(next); err != nil {
			return approval.Answer{}, err
		}
		start := time.Now()
		err := tty.write(text + choices(q))
		if err == nil && time.Since(start) > slowWrite {
			err = discardEarlyInput(next)
		}
		if err != nil {
			return approval.Answer{}, err
		}
		line, err := readLine(tty, next)
		if err != nil {
			return approval.Answer{}, err
		}
		if answer, ok := parseAnswer(line, len(q.Operations) > 0); ok {
			answer.By = c.By
			return answer, nil
		}
		text = "That is none of the choices.\n"
	}
}

// discardEarlyInput drops input until there is a pause in it. What comes before a question is not its answer:
// it was typed blind, or it is the terminal's reply to something that the agent wrote.
func discardEarlyInput(next func(time.Duration) ([]byte, error)) error {
	for last := time.Now(); time.Since(last) < quietTime; {
		typed, err := next(keyWait)
		if err != nil {
			return err
		}
		if len(typed) > 0 {
			last = time.Now()
		}
	}
	return nil
}

// readLine edits the line itself. In the kernel's line mode, a reply from the terminal could erase its own opening.
func readLine(tty *terminal, next func(time.Duration) ([]byte, error)) (string, error) {
	var line []byte
	for {
		typed, err := next(keyWait)
		if err != nil {
			return "", err
		}
		echo := ""
		for _, key := range typed {
			switch {
			case key == '\r', key == '\n', key == ctrlD && len(line) == 0:
				return string(line), tty.write(echo + "\n")
			case key == '\b', key == del, key == ctrlU:
				keep := max(len(line)-1, 0)
				if key == ctrlU {
					keep = 0
				}
				echo += strings.Repeat("\b \b", len(line)-keep)
				line = line[:keep]
			case key < ' ', key > del: // Every reply opens with one of these.
				return notAnAnswer, tty.write(echo + "\n")
			case len(line) < maxTyped:
				line, echo = append(line, key), echo+string(key)
			}
		}
		if err := tty.write(echo); err != nil {
			return "", err
		}
	}
}

func choices(q approval.Question) string {
	if len(q.Operations) > 0 {
		return "For the rest of the run, a allows what is listed as standing, and r refuses it.\nApprove " + q.ID + "? [y/N/a/r] "
	}
	return "Approve " + q.ID + "? [y/N] "
}

func parseAnswer(line string, canStand bool) (a approval.Answer, ok bool) {
	switch strings.ToLower(strings.TrimSpace(line)) {
	case "y", "yes":
		return approval.Answer{Approve: true}, true
	case "", "n", "no":
		return approval.Answer{}, true
	case "a":
		return approval.Answer{Approve: true, Endpoint: true}, canStand
	case "r":
		return approval.Answer{Endpoint: true}, canStand
	}
	return a, false
}
