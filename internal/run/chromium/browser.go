// Package chromium finds and pins the browser, starts it in its box under limits, and tells why it ended.
package chromium

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"sallyport/internal/box/browser"
	"sallyport/sandbox"
	"sallyport/sandbox/cgroup"
	"sallyport/sandbox/remedy"
)

// Options says which browser to start. The fields that it shares with browser.Spec are explained there.
type Options struct {
	Binary Binary
	Limits cgroup.Limits

	SPKI, Profile, Exchange string
	Flags, Env              []string
	Headed, StartPage       bool
}

// Browser is a running Chromium.
type Browser struct {
	box    *cgroup.Box
	pipe   pipe
	killed atomic.Bool
	hung   atomic.Bool
	done   chan struct{}
	err    error
}

// Start returns once the browser's process runs; CDP commands may be written at
// once. ctx bounds only the start. The caller closes Pipe.
func Start(ctx context.Context, o Options) (*Browser, error) {
	if !filepath.IsAbs(o.Binary.Path) {
		return nil, errors.New("no browser was chosen; " + installAdvice)
	}
	removeProfileLock(o.Profile)
	ours, theirs, err := newPipes()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	stderr := &tail{}
	box, err := cgroup.Start(o.Limits, func(enter func(*os.Process) error) (*sandbox.Box, error) {
		return browser.Start(ctx, browser.Spec{
			Executable: o.Binary.Path, SPKI: o.SPKI, Profile: o.Profile, Exchange: o.Exchange,
			Flags: o.Flags, Env: o.Env, Headed: o.Headed, StartPage: o.StartPage,
			Commands: theirs.in, Replies: theirs.out, Stderr: stderr, BeforeSetUp: enter,
		})
	})
	if err != nil {
		_ = ours.Close()
		return nil, remedy.Explain(err)
	}
	b := &Browser{box: box, pipe: ours, done: make(chan struct{})}
	go func() {
		if err := box.Wait(); box.Exceeded() != nil {
			b.err = fmt.Errorf("the browser ended: %w", err)
		} else if b.hung.Load() {
			b.err = errHung
		} else if err != nil && !b.killed.Load() {
			b.err = fmt.Errorf("the browser ended: %w%s", err, stderr.lastLines())
		}
		close(b.done)
	}()
	return b, nil
}

// Pipe carries CDP, each message ended by a NUL. Closing it ends the browser.
func (b *Browser) Pipe() io.ReadWriteCloser { return b.pipe }

// Listener accepts the browser's connections to its proxy, and closes when it ends.
func (b *Browser) Listener() net.Listener { return b.box.Listener() }

// Done is closed when no process of the browser is left.
func (b *Browser) Done() <-chan struct{} { return b.done }

// Err says why the browser failed, with the end of its stderr. It is nil while
// the browser runs, after a clean exit and after Kill, but neither
// a limit nor a hang is ever hidden.
func (b *Browser) Err() error {
	select {
	case <-b.done:
		return b.err
	default:
		return nil
	}
}

// Exceeded gives the limit that the browser has run into, if any, even before Done closes.
func (b *Browser) Exceeded() error { return b.box.Exceeded() }

// PIDs counts the browser's processes and threads, if they have a limit.
func (b *Browser) PIDs() int { return b.box.PIDs() }

// Usage gives the memory that the browser holds and the processor time that it has used.
func (b *Browser) Usage() (memoryBytes int64, cpu time.Duration) { return b.box.Usage() }

// Kill ends the browser at once and returns when it is gone.
func (b *Browser) Kill() {
	b.killed.Store(true)
	b.box.Kill()
	<-b.done
}
