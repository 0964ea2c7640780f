package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"sallyport/audit"
	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/full"
	"sallyport/internal/run/chromium"
	"sallyport/internal/run/probe"
	"sallyport/internal/run/warm"
	"sallyport/internal/service/endpoint"
)

const maxBrowsers = 32 // open at once in a run //limit:browsers

var errRunEnded = errors.New("the run has ended")

// Instance is a browser in its box, behind its CDP gate.
type Instance struct {
	*full.Gate
	cancel context.CancelCauseFunc // a cause is why we closed it unasked
	ended  chan struct{}
	err    error // why it failed; set before ended closes
}

// Stop closes the browser and returns when it is gone.
func (b *Instance) Stop() {
	b.cancel(nil)
	<-b.ended
}

// Gone closes when the browser's process has ended.
func (b *Instance) Gone() <-chan struct{} { return b.ended }

// Failure says why the browser failed, or is nil. It must follow Gone or Stop.
func (b *Instance) Failure() error { return b.err }

// StartBrowser starts a headless browser with one empty page. ctx bounds only the start.
func (r *Run) StartBrowser(ctx context.Context) (*Instance, error) {
	return r.startBrowserWith(ctx, chromium.Options{StartPage: true}, nil, nil)
}

// startBrowserWith fills in the options that the run decides.
// It takes over kept, which may be nil, and closes it when the browser is gone.
func (r *Run) startBrowserWith(ctx context.Context, o chromium.Options, dropped []string, kept *keptProfile) (*Instance, error) {
	folder, closeProfile := "", func() {}
	if kept != nil {
		o.Profile, folder = kept.Dir, kept.folder
		closeProfile = func() { kept.Close(kept.Public && !r.guards.Exfiltration.Private()) }
	}
	number, err := r.reserve()
	if err != nil {
		closeProfile()
		return nil, err
	}
	o = r.withBox(o)
	o.SPKI, o.Exchange = r.network.SPKI(), filepath.Join(r.exchange, strconv.Itoa(number))
	ready := r.takeWarm(o)
	r.note(audit.Event{Type: "browser_start", Detail: map[string]any{"browser": number, "dropped_flags": dropped, "profile": folder, "warm": ready != nil}})
	release := func(err error, started bool) {
		event := audit.Event{Type: "browser_end", Detail: map[string]any{"browser": number, "started": started}}
		if err != nil {
			event.Message = err.Error()
		}
		r.note(event)
		closeProfile()
		_ = os.RemoveAll(o.Exchange) // The run's end tries again, and reports.
		r.mu.Lock()
		r.open--
		r.mu.Unlock()
		r.browsers.Done()
	}
	box, gate, err := r.startGatedBrowser(ctx, o, ready)
	if err != nil {
		// A start that was called off is no crash.
		if r.overLimit(err) != nil || ctx.Err() == nil && r.ctx.Err() == nil {
			err = r.browserFailed(err)
		}
		release(err, false)
		return nil, err
	}
	life, cancel := context.WithCancelCause(r.ctx)
	b := &Instance{Gate: gate, cancel: cancel, ended: make(chan struct{})}
	unwatch := r.Counters.WatchBrowser(box.Usage)
	r.mu.Lock()
	r.running = append(r.running, b)
	r.mu.Unlock()
	go func() {
		defer close(b.ended)
		defer cancel(nil)
		defer func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.running = slices.DeleteFunc(r.running, func(other *Instance) bool { return other == b })
		}()
		if b.err = r.awaitBrowserEnd(life, box, gate); b.err == nil && errors.As(context.Cause(life), &launchRefused{}) {
			b.err = context.Cause(life)
		}
		unwatch()
		release(b.err, true)
	}()
	if kept != nil {
		r.watchProfile(ctx, kept, b)
	}
	return b, nil
}

// browsersNow lists the open browsers, oldest first.
func (r *Run) browsersNow() []*Instance {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.running)
}

// closeBrowsers returns when all are gone, and so when one that ran out of memory has halted the run.
// Its client may well have seen the crash, and left, before that.
func (r *Run) closeBrowsers() {
	r.mu.Lock()
	r.cancel() // Under the lock, so that no browser is counted after the wait begins.
	r.mu.Unlock()
	r.guards.Arbiter.Queue.Close()
	r.browsers.Wait()
}

func (r *Run) reserve() (number int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return 0, errRunEnded
	}
	if r.open == maxBrowsers {
		return 0, fmt.Errorf("%w (limit): a run has at most %d at once; close one first", endpoint.ErrFull, maxBrowsers)
	}
	r.open++
	r.started++
	r.browsers.Add(1)
	return r.started, nil
}

// openBox puts a browser behind the network gate: the warm one if there is one, else a new one.
func (r *Run) openBox(ctx context.Context, o chromium.Options, ready *warm.Browser) (*chromium.Browser, frame.Conn, error) {
	if ready != nil {
		go func() { _ = r.network.ServeWith(ready.Box.Listener(), ready.Key) }() // It returns when the box ends.
		return ready.Box, ready.Conn, nil
	}
	if err := os.Mkdir(o.Exchange, 0o700); err != nil {
		return nil, nil, err
	}
	box, err := chromium.Start(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	go func() { _ = r.network.Serve(box.Listener()) }() // It returns when the box ends.
	return box, frame.Pipe(box.Pipe(), box.Pipe()), nil
}

func (r *Run) startGatedBrowser(ctx context.Context, o chromium.Options, ready *warm.Browser) (*chromium.Browser, *full.Gate, error) {
	ctx, cancel := context.WithTimeout(ctx, probe.StartTimeout)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	box, conn, err := r.openBox(ctx, o, ready)
	if err != nil {
		return nil, nil, err
	}
	gate, err := r.startCDPGate(ctx, conn, box, o)
	if err != nil {
		return nil, nil, probe.StartFailure(ctx, box, err)
	}
	return box, gate, nil
}

// awaitBrowserEnd returns when the browser is gone. It never lets one outlive its CDP gate by more than probe.CloseTimeout.
// A halted run's browser gets no time to save its profile.
func (r *Run) awaitBrowserEnd(life context.Context, box *chromium.Browser, gate *full.Gate) error {
	go box.KillIfHung(func(ctx context.Context) { _, _ = gate.Targets(ctx) }) // Any answer will do.
	select {
	case <-life.Done():
	case <-gate.Done():
	case <-box.Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), probe.CloseTimeout)
	defer cancel()
	go func() { _ = gate.Shutdown(ctx) }() // Kill follows whatever the answer.
	select {
	case <-box.Done():
	case <-ctx.Done():
	case <-r.halted:
	}
	box.Kill()
	err := box.Err()
	if err != nil {
		err = r.browserFailed(err)
	}
	_ = gate.Close()
	_ = box.Pipe().Close()
	return err
}
