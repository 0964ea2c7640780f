package drive

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sallyport/internal/tools/outline"
	"sallyport/policy"
)

const maxAlerts = 5 // that are reported for one action

// ErrDialog is the error of a call that needs the page while a dialog shows.
var ErrDialog = errors.New("the page shows a dialog, which has to be answered first")

type dialog struct{ kind, text string }

func (d *dialog) String() string {
	if d.kind == "beforeunload" {
		return "beforeunload: Leave this page? Changes may not be saved."
	}
	return d.kind + ": " + d.withoutInjection()
}

// withoutInjection withholds an injected text. The scan of a page never sees a dialog's.
func (d *dialog) withoutInjection() string {
	text := outline.WithoutInjection(d.text, maxMessage)
	if text == "" && outline.Sanitize(d.text) != "" {
		return "(text withheld)"
	}
	return text
}

// onDialog is called with b.mu held, as is unblock.
func (b *Browser) onDialog(t *tab, d *dialog) {
	if d.kind != "alert" {
		t.dialog = d
		t.block()
		return
	}
	if len(b.alerts) < maxAlerts {
		b.alerts = append(b.alerts, "alert (dismissed): "+d.withoutInjection())
	}
	s := t.page
	go func() { _ = b.call(s.alive, s.id, "Page.handleJavaScriptDialog", object{"accept": false}, nil) }()
}

func (t *tab) unblock() {
	if t.dialog != nil {
		t.dialog = nil
		t.free, t.block = context.WithCancel(context.Background())
	}
}

func (b *Browser) dialogOf(t *tab) *dialog {
	b.mu.Lock()
	defer b.mu.Unlock()
	return t.dialog
}

func (b *Browser) describeDialog(t *tab) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if t.dialog != nil {
		return t.dialog.String()
	}
	return strings.Join(b.alerts, "; ")
}

// Answer accepts or dismisses the dialog that shows. text is the answer to a prompt.
func (b *Browser) Answer(ctx context.Context, accept bool, text string) error {
	t, err := b.front(ctx)
	if err != nil {
		return err
	}
	what := fmt.Sprint("answer ", accept, text)
	want, reopen := b.dialogOf(t), b.again
	if want == nil && accept {
		want = b.cancelled
	}
	if want == nil && b.unfinished != what {
		return errors.New("no dialog is showing")
	}
	return b.act(ctx, what, func(ctx context.Context) error {
		b.again = reopen
		err := b.heldAfter(ctx, func(ctx context.Context) error { return b.reopen(ctx, t, want) }, func(ctx context.Context) error {
			return b.reply(ctx, t, accept, text)
		})
		if ctx.Err() != nil && err != nil {
			b.cancelled = want
		}
		return err
	})
}

func (b *Browser) reply(ctx context.Context, t *tab, accept bool, text string) error {
	shown := b.dialogOf(t)
	err := b.call(ctx, t.page.id, "Page.handleJavaScriptDialog", object{"accept": accept, "promptText": text}, nil)
	b.mu.Lock()
	defer b.mu.Unlock()
	if t.dialog == shown && (err == nil || questionOf(err) != "") { // Its event may come later.
		t.unblock()
	}
	return err
}

// reopen repeats the action that opened a confirm(). The gate answers Cancel to one that has to wait for a person.
func (b *Browser) reopen(ctx context.Context, t *tab, want *dialog) error {
	if b.dialogOf(t) == nil && b.again != nil {
		if err := b.again(ctx); err != nil && !errors.Is(err, errInputUnanswered) {
			return err
		}
		_ = b.awaitQuiet(ctx, t, false) // A dialog ends it.
	}
	if now := b.dialogOf(t); now == nil || *now != *want {
		return refuse(policy.ReasonPageChanged, "The dialog that was asked about did not show again, so nothing was accepted. Read the page again.")
	}
	return nil
}
