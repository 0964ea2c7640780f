package prompt

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"sallyport/internal/approval"
)

const (
	keyWait   = 50 * time.Millisecond // between looks at the board
	maxTyped  = 4096                  // bytes of an answer
	slowWrite = 250 * time.Millisecond
	// changeover keeps an answer that was meant for a question just taken down from landing on the next.
	changeover = time.Second
)

var (
	errClosed  = errors.New("the question has closed")
	errResumed = errors.New("the job was stopped and continued")
)

// ask shows one question until it closes. After an error it is still open.
func (c Config) ask(ctx context.Context, tty *terminal, q approval.Question) error {
	ending := c.Board.Follow(q.ID)
	if ending == nil {
		return nil
	}
	answer, err := c.converse(ctx, tty, q)
	if err == nil {
		_, err = c.Board.Answer(q.ID, answer)
	}
	if _, open, _ := c.Board.Question(q.ID); open {
		return err
	}
	result := ending()
	line := "sallyport: " + Ending(q.ID, result.Outcome, result.Answer.By) + "\r\n" // The agent's mode may be raw.
	if err == nil {
		_ = tty.write(line) // The record has it.
		return nil
	}
	_ = tty.write("\r\n" + line)
	select {
	case <-time.After(changeover):
	case <-ctx.Done():
	}
	return nil
}

// converse has the keyboard for as long as it runs.
func (c Config) converse(ctx context.Context, tty *terminal, q approval.Question) (approval.Answer, error) {
	defer tty.release()
	if err := tty.take(); err != nil {
		return approval.Answer{}, err
	}
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	text := "\n" + Text(q, columns(tty.fd)) + "From another terminal: " + Commands(q.ID, c.State) + "\n"
	for {
		start := time.Now()
		err := tty.write(text + choices(q))
		if err == nil && time.Since(start) > slowWrite {
			err = tty.discard() // What was typed meanwhile was typed blind.
		}
		if err != nil {
			return approval.Answer{}, err
		}
		line, err := c.readLine(ctx, tty, q.ID, resumed)
		if err != nil {
			return approval.Answer{}, err
		}
		if answer, ok := understand(line, q.Kind); ok {
			answer.By = c.By
			return answer, nil
		}
		text = "That is none of the choices.\n"
	}
}

func (c Config) readLine(ctx context.Context, tty *terminal, id string, resumed <-chan os.Signal) (string, error) {
	var line []byte
	for {
		if _, open, _ := c.Board.Question(id); !open || ctx.Err() != nil {
			return "", errClosed
		}
		typed, err := tty.read(keyWait)
		switch {
		case len(resumed) > 0: // The shell has had the screen and the keys, so show it anew.
			return "", errResumed
		case errors.Is(err, io.EOF): // Ctrl+D declines.
			return "", tty.write("\n")
		case err != nil:
			return "", err
		}
		line = append(line, typed...)
		if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
			return string(line[:end]), nil
		}
		line = line[:min(len(line), maxTyped)]
	}
}

func choices(q approval.Question) string {
	if q.Kind == approval.KindRequest {
		return "For the rest of the run, a allows this endpoint and r refuses it.\nApprove " + q.ID + "? [y/N/a/r] "
	}
	return "Approve " + q.ID + "? [y/N] "
}

func understand(line, kind string) (a approval.Answer, ok bool) {
	switch strings.ToLower(strings.TrimSpace(line)) {
	case "y", "yes":
		return approval.Answer{Approve: true}, true
	case "", "n", "no":
		return approval.Answer{}, true
	case "a":
		return approval.Answer{Approve: true, Endpoint: true}, kind == approval.KindRequest
	case "r":
		return approval.Answer{Endpoint: true}, kind == approval.KindRequest
	}
	return a, false
}
