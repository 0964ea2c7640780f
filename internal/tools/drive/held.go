package drive

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/approval"
	"sallyport/policy"
)

const (
	releaseGrace = 2 * time.Second // a press that has begun is finished, even if its caller leaves
	listedIn     = 2 * time.Second // a question is listed once its picture has been taken
	settlesIn    = 200 * time.Millisecond
	repeatAfter  = time.Second // without Watch
)

// errInputUnanswered says that input reached the page, which then opened a dialog or closed instead of answering.
var errInputUnanswered = errors.New("the page took the input and did not answer")

var stillOpen = regexp.MustCompile(`^(?:It could carry private data out\. )?This waits for a person's approval \(question (\w+)\)`)

// questionOf returns the question that a refusal only waits for, or "".
func questionOf(err error) string {
	var r *Refusal
	if errors.As(err, &r) && (r.Reason == policy.ReasonUnanswered || r.Reason == policy.ReasonExfiltration) {
		if m := stillOpen.FindStringSubmatch(r.Message); m != nil {
			return m[1]
		}
	}
	return ""
}

func (b *Browser) openQuestions() ([]approval.Question, <-chan struct{}) {
	if b.questions == nil {
		return nil, nil
	}
	return b.questions()
}

// held sends something that the gate may ask a person about, and sends it again when they have answered.
// While it waits nothing is under way, so if ctx ends, an approval delivers nothing and is kept for the next try.
func (b *Browser) held(ctx context.Context, send func(context.Context) error) error {
	return b.heldAfter(ctx, func(context.Context) error { return nil }, send)
}

// heldAfter is held with a step before each sending.
func (b *Browser) heldAfter(ctx context.Context, prepare, send func(context.Context) error) error {
	t, err := b.front(ctx)
	if err != nil {
		return err
	}
	document := func() int {
		b.mu.Lock()
		defer b.mu.Unlock()
		return t.commits
	}
	for asked, shown := "", document(); ; {
		if err := cmp.Or(prepare(ctx), ctx.Err()); err != nil {
			return err
		}
		if asked != "" && document() != shown {
			return refuse(policy.ReasonPageChanged, "The page changed while its question was open, so nothing was sent. Read the page again.")
		}
		blocked := b.dialogOf(t) != nil
		err := withGrace(ctx, send)
		question := questionOf(err)
		switch {
		case errors.Is(err, ErrDialog) && !blocked, errors.Is(err, errTabGone):
			return errInputUnanswered
		case question == "":
			return err
		case asked != "" && question != asked:
			return refuse(policy.ReasonPageChanged, "Question %s ended with no approval for the page as it is now, and nothing was sent. "+
				"Question %s asks anew: check the page, and do the same again to wait for it.", asked, question)
		}
		if err := b.awaitAnswer(ctx, question, asked != ""); err != nil {
			return err
		}
		asked = question
	}
}

func withGrace(ctx context.Context, do func(context.Context) error) error {
	longer, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(releaseGrace, func() { cancel(ctx.Err()) }) })()
	return do(longer)
}

// awaitAnswer returns when a question is no longer open. closing means that it was awaited before.
func (b *Browser) awaitAnswer(ctx context.Context, id string, closing bool) error {
	unlisted := time.After(listedIn)
	if b.questions == nil {
		unlisted = time.After(repeatAfter)
	} else if closing {
		unlisted = time.After(settlesIn)
	}
	for asked := (approval.Question{}); ; {
		open, changed := b.openQuestions()
		switch i := slices.IndexFunc(open, func(q approval.Question) bool { return q.ID == id }); {
		case i >= 0:
			asked, unlisted = open[i], nil
		case unlisted != nil:
		case !asked.Expired():
			unlisted, changed = time.After(settlesIn), nil // The gate reads the page again before an approval counts.
		default: // To try again would ask again.
			return refuse(policy.ReasonUnanswered, "Nobody approved this in time, and nothing was sent. Have a person ready to answer, or raise commits.timeout.")
		}
		select {
		case <-changed:
		case <-unlisted:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-b.Done():
			return wire.ErrClosed
		}
	}
}
