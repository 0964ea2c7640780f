// Package drive is the CDP client behind the MCP tools. It has no authority of its own: its clicks and keys are
// input that the gate judges, and it runs only the fixed script in page.js, in an isolated world.
//
// The run's commits.hold must be 0, and Watch must be called. The gate then keeps a question open and answers at once,
// so no press waits where it could not be taken back. The driver waits for the answer, and presses once more.
package drive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"sallyport/cdpgate/cdpclient"
	"sallyport/cdpgate/frame"
	"sallyport/internal/gate/approval"
	"sallyport/internal/tools/outline"
	"sallyport/policy"
)

// The viewport, at scale 1, so that a picture's pixels are the coordinates of input.
const (
	Width  = 1280
	Height = 800
)

// Browser drives the tab in front. Its methods are called one at a time, except Close and Done.
type Browser struct {
	client    *cdpclient.Client
	questions func() ([]approval.Question, <-chan struct{})

	last         *outline.Outline
	documents    map[string]string // the loader of each frame of the last outline
	nextRef      int
	unfinished   string                      // the action whose write was still waiting when its caller left
	again        func(context.Context) error // the last action
	cancelled    *dialog                     // a confirm() that the gate closed while its question stays open
	sentPassword bool                        // the last step of a sign-in was its final one

	mu       sync.Mutex
	changed  chan struct{} // closed and replaced at each event
	tabs     []*tab        // the last is in front
	sessions map[string]*session
	alerts   []string // since the last action began
	traffic  traffic

	answerLimit, writeLimit time.Duration // tests shorten them
}

// Place is what the tab in front shows. Dialog describes a dialog that awaits Answer, or else the alerts
// that were dismissed since the last action began. It holds the page's text.
type Place struct {
	URL, Title, Dialog string
	Width, Height      int
}

// Connect opens a blank tab. ctx bounds only that. conn is closed by Close, or on an error.
func Connect(ctx context.Context, conn frame.Conn) (*Browser, error) {
	b := &Browser{client: cdpclient.New(conn), nextRef: 1, changed: make(chan struct{}), sessions: map[string]*session{}, traffic: newTraffic()}
	b.answerLimit, b.writeLimit = answerLimit, writeLimit
	go b.client.Run(b.onEvent)
	err := b.call(ctx, "", "Target.setDiscoverTargets", object{"discover": true}, nil)
	if err == nil {
		_, err = b.front(ctx)
	}
	if err != nil {
		b.Close()
		return nil, fmt.Errorf("open a tab: %w", err)
	}
	return b, nil
}

// Watch tells the driver of the run's open questions: questions lists them, with a channel that closes at their next change.
// Without it a held press is repeated until it is answered, which counts against limits.actions.
func (b *Browser) Watch(questions func() ([]approval.Question, <-chan struct{})) {
	b.questions = questions
}

// Close ends the connection.
func (b *Browser) Close() { b.client.Close() }

// Done closes when the connection has ended.
func (b *Browser) Done() <-chan struct{} { return b.client.Done() }

// Open loads an address in the tab in front. It dismisses a dialog that shows, and replaces a tab that does not answer.
func (b *Browser) Open(ctx context.Context, url string) error {
	var went struct {
		ErrorText  string
		IsDownload bool
	}
	err := b.act(ctx, "open "+url, func(ctx context.Context) error {
		t, err := b.responsive(ctx)
		if err != nil {
			return err
		}
		if b.dialogOf(t) != nil { // Else a caller who may only open pages could never leave this one.
			if err := b.reply(ctx, t, false, ""); err != nil {
				return err
			}
		}
		b.mu.Lock()
		b.traffic.arrived = true // What the page sends as it loads is its own doing.
		b.mu.Unlock()
		return b.held(ctx, func(ctx context.Context) error { return t.page.Call(ctx, "Page.navigate", object{"url": url}, &went) })
	})
	switch {
	case err != nil || went.ErrorText == "" || went.ErrorText == "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
		return err
	case went.IsDownload:
		return errors.New("that address is a download, not a page; the file is kept only if allow.downloads lists its host")
	}
	return fmt.Errorf("the page did not load: %s", went.ErrorText)
}

// Read outlines the page. From then on only its references hold. While a dialog shows, the error is ErrDialog.
func (b *Browser) Read(ctx context.Context) (*outline.Outline, error) {
	o, documents, err := b.readOutline(ctx, b.nextRef)
	if err != nil {
		return nil, err
	}
	b.last, b.documents = o, documents
	b.nextRef += len(o.Elements()) // No reference is used twice, so an old one cannot name something new.
	return o, nil
}

// ReadAfterTyping is Read, except that the references stay if all that has changed is that the field ref holds text.
func (b *Browser) ReadAfterTyping(ctx context.Context, ref, text string) (kept bool, err error) {
	before, documents := b.last, b.documents
	o, err := b.Read(ctx)
	if err != nil || before == nil || !maps.Equal(documents, b.documents) {
		return false, err
	}
	same := before.AfterTyping(o, ref, text)
	b.last = cmp.Or(same, o)
	return same != nil, nil
}

// WriteOverdue is true while the site has not answered a write that an action has stopped waiting for.
func (b *Browser) WriteOverdue() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.traffic.anyOverdue()
}

// TakeLateRefusal returns, once, why a write was refused that its action did not wait for. It is "" if there is none.
func (b *Browser) TakeLateRefusal() (reason policy.Reason) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := b.traffic.untold; r != nil {
		reason, b.traffic.untold = r.reason, nil
	}
	return reason
}

// Last returns what Read last did, or nil.
func (b *Browser) Last() *outline.Outline { return b.last }

// Where works while a dialog shows, too.
func (b *Browser) Where(ctx context.Context) (Place, error) {
	t, err := b.front(ctx)
	if err != nil {
		return Place{}, err
	}
	var about struct{ TargetInfo struct{ URL, Title string } }
	if err := b.call(ctx, "", "Target.getTargetInfo", object{"targetId": t.id}, &about); err != nil {
		return Place{}, err
	}
	return Place{
		URL: about.TargetInfo.URL, Title: outline.WithoutInjection(about.TargetInfo.Title, maxMessage),
		Dialog: b.describeDialog(t), Width: Width, Height: Height,
	}, nil
}

// Look returns a PNG of the viewport.
func (b *Browser) Look(ctx context.Context) ([]byte, error) {
	t, err := b.front(ctx)
	if err != nil {
		return nil, err
	}
	var picture struct{ Data []byte }
	err = t.page.Call(ctx, "Page.captureScreenshot", object{"format": "png"}, &picture)
	return picture.Data, err
}

// Value reads an element's value as it is now. That of a password or code field is "".
func (b *Browser) Value(ctx context.Context, ref string) (string, error) {
	return b.Values(ctx)(ref)
}

// Values is Value for many elements, from one reading of the page at the first that is asked for.
func (b *Browser) Values(ctx context.Context) func(ref string) (string, error) {
	var o *outline.Outline
	var shown map[string]string
	return func(ref string) (string, error) {
		was, err := b.lastSeen(ref)
		if err == nil && o == nil {
			o, shown, err = b.readOutline(ctx, 1)
		}
		if err != nil {
			return "", err
		}
		e, err := findAgain(ref, was, b.documents, o, shown)
		return e.Value, err
	}
}
