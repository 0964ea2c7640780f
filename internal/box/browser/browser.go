// Package browser finds Chromium and starts it in a box whose only
// ways out are the CDP pipe and the connections that it makes to its proxy.
package browser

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

	"sallyport/sandbox"
)

// Options says which browser to start, and what it may see.
type Options struct {
	Binary    Binary
	SPKI      string   // base64 SHA-256 of the network gate's key
	Flags     []string // a client's flags; only those that pass FilterFlags are used
	Env       []string // a client's environment; only what passes FilterEnv is used
	Headed    bool     // draw windows, on a screen that is only in memory
	Profile   string   // host folder that no other browser is using; "" for a fresh profile in memory
	Exchange  string   // host folder in which Start makes downloads/ and uploads/
	StartPage bool     // open one about:blank
	Limits    sandbox.Limits
}

// Browser is a running Chromium.
type Browser struct {
	box    *sandbox.Box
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
	view, err := mounts(o)
	if err != nil {
		return nil, err
	}
	clearClaim(o.Profile)
	ours, theirs, err := newPipes()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	stderr := &tail{}
	box, err := sandbox.Start(ctx, sandbox.Spec{
		Path:       filepath.Join(boxInstall, filepath.Base(o.Binary.Path)),
		Args:       commandLine(o),
		Env:        environment(o),
		Mounts:     view,
		Texts:      managedPolicyFiles(),
		Files:      []*os.File{theirs.in, theirs.out},
		Stderr:     stderr,
		ListenPort: proxyPort,
		Limits:     o.Limits,
	})
	if err != nil {
		_ = ours.Close()
		return nil, err
	}
	b := &Browser{box: box, pipe: ours, done: make(chan struct{})}
	go func() {
		if err := box.Wait(); box.Exceeded() != nil {
			b.err = fmt.Errorf("the browser ended: %w", err)
		} else if b.hung.Load() {
			b.err = errHung
		} else if err != nil && !b.killed.Load() {
			b.err = fmt.Errorf("the browser ended: %w%s", err, stderr.lastWords())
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
