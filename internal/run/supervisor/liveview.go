package supervisor

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate/capture"
	"sallyport/cdpgate/full"
	"sallyport/internal/answer/liveinput"
)

const frameEvery = 100 * time.Millisecond

// liveView shares one live picture among a run's watchers. With none, nothing of it runs.
type liveView struct {
	joining  sync.Mutex // held until the capture has started or stopped, so that there are never two
	watchers int
	stop     func()

	takenOver atomic.Pointer[Instance] // the browser that a person has taken over

	mu      sync.Mutex
	frame   *liveinput.Frame
	changed chan struct{}
	period  period
}

// period is the time between one take-over or hand-back and the next. No frame outlasts its period.
type period struct {
	number  int
	private bool
}

// watch calls see with the present frame and each later one, until ctx or the run ends. A slow see skips frames.
func (r *Run) watch(ctx context.Context, see func(liveinput.Frame)) error {
	defer r.liveView.join(r.ctx, r.captureFrames)()
	for {
		frame, changed := r.liveView.now()
		if frame != nil {
			see(*frame)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		case <-r.ctx.Done():
			return nil
		}
	}
}

func (s *liveView) join(life context.Context, capture func(context.Context)) (leave func()) {
	s.joining.Lock()
	defer s.joining.Unlock()
	if s.watchers++; s.watchers == 1 {
		s.show(nil)
		ctx, cancel := context.WithCancel(life)
		var capturing sync.WaitGroup
		capturing.Go(func() { capture(ctx) })
		s.stop = func() {
			cancel()
			capturing.Wait()
			s.show(nil)
		}
	}
	return func() {
		s.joining.Lock()
		defer s.joining.Unlock()
		if s.watchers--; s.watchers == 0 {
			s.stop()
		}
	}
}

func (s *liveView) now() (*liveinput.Frame, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.frame, s.changed
}

func (s *liveView) show(frame *liveinput.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replace(frame)
}

// nextPeriod begins the next period, with an empty frame.
func (s *liveView) nextPeriod(private bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.period = period{s.period.number + 1, private}
	s.replace(&liveinput.Frame{Private: private})
}

func (s *liveView) currentPeriod() period {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.period
}

// offer shows a frame that is new, unless its period has ended while it was made.
func (s *liveView) offer(of period, frame liveinput.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if frame.Private = of.private; of == s.period && (s.frame == nil || !sameFrame(*s.frame, frame)) {
		s.replace(&frame)
	}
}

// replace needs mu.
func (s *liveView) replace(frame *liveinput.Frame) {
	if s.changed != nil {
		close(s.changed)
	}
	s.frame, s.changed = frame, make(chan struct{})
}

// captureFrames follows the browser in front. With no browser or no tab, the frame is empty.
func (r *Run) captureFrames(ctx context.Context) {
	var shown *Instance
	var during period
	var screen *capture.LiveView
	switchTo := func(b *Instance) {
		if screen != nil {
			screen.Close()
		}
		if shown, screen = b, nil; b != nil {
			screen = b.OpenLiveView()
		}
	}
	defer switchTo(nil)
	pace := time.NewTicker(frameEvery)
	defer pace.Stop()
	for ctx.Err() == nil {
		if now, front := r.liveView.currentPeriod(), r.frontBrowser(); front != shown || now != during {
			during = now
			switchTo(front)
		}
		var frame liveinput.Frame
		if screen != nil {
			frame = r.guards.Pages.Shown(screen.Look(ctx))
		}
		frame.ClockRuns = r.mode == "mcp" || slices.ContainsFunc(r.gates(), (*full.Gate).ClockRuns)
		r.liveView.offer(during, frame)
		select {
		case <-pace.C:
		case <-ctx.Done():
		}
	}
}

func sameFrame(a, b liveinput.Frame) bool {
	return a.URL == b.URL && a.Title == b.Title && a.Dialog == b.Dialog && a.ClockRuns == b.ClockRuns &&
		a.Width == b.Width && a.Height == b.Height && bytes.Equal(a.JPEG, b.JPEG)
}

// frontBrowser is the browser whose tab was last acted in or opened. It may be nil.
// A take-over keeps to one, since the agent's process can still start and end others.
func (r *Run) frontBrowser() (front *Instance) {
	var latest time.Time
	takenOver := r.liveView.takenOver.Load()
	for _, b := range r.browsersNow() {
		if since := b.InFrontSince(); !since.Before(latest) && (takenOver == nil || b == takenOver) {
			front, latest = b, since
		}
	}
	return front
}
