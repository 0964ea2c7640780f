package supervisor

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate"
	"sallyport/internal/gate/pagestate"
)

const frameEvery = 100 * time.Millisecond

// screen shares one live picture among a run's watchers. With none, nothing of it runs.
type screen struct {
	joining  sync.Mutex // held until the camera has started or stopped, so that there are never two
	watchers int
	stop     func()

	worked atomic.Pointer[instance] // the browser that a person has taken over

	mu      sync.Mutex
	frame   *pagestate.Frame
	changed chan struct{}
	take    take
}

// take is the time between one take-over or hand-back and the next. No frame outlasts its take.
type take struct {
	number  int
	private bool
}

// watch calls see with the present frame and each later one, until ctx or the run ends. A slow see skips frames.
func (r *run) watch(ctx context.Context, see func(pagestate.Frame)) error {
	defer r.screen.join(r.ctx, r.film)()
	for {
		frame, changed := r.screen.now()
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

func (s *screen) join(life context.Context, film func(context.Context)) (leave func()) {
	s.joining.Lock()
	defer s.joining.Unlock()
	if s.watchers++; s.watchers == 1 {
		s.show(nil)
		ctx, cancel := context.WithCancel(life)
		var filming sync.WaitGroup
		filming.Go(func() { film(ctx) })
		s.stop = func() {
			cancel()
			filming.Wait()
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

func (s *screen) now() (*pagestate.Frame, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.frame, s.changed
}

func (s *screen) show(frame *pagestate.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replace(frame)
}

// cut begins the next take, with an empty frame.
func (s *screen) cut(private bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.take = take{s.take.number + 1, private}
	s.replace(&pagestate.Frame{Private: private})
}

func (s *screen) rolling() take {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.take
}

// offer shows a frame that is new, unless its take has ended while it was made.
func (s *screen) offer(of take, frame pagestate.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if frame.Private = of.private; of == s.take && (s.frame == nil || !sameFrame(*s.frame, frame)) {
		s.replace(&frame)
	}
}

// replace needs mu.
func (s *screen) replace(frame *pagestate.Frame) {
	if s.changed != nil {
		close(s.changed)
	}
	s.frame, s.changed = frame, make(chan struct{})
}

// film follows the browser in front. With no browser or no tab, the frame is empty.
func (r *run) film(ctx context.Context) {
	var filmed *instance
	var during take
	var camera *cdpgate.Screen
	turnTo := func(b *instance) {
		if camera != nil {
			camera.Close()
		}
		if filmed, camera = b, nil; b != nil {
			camera = b.OpenScreen()
		}
	}
	defer turnTo(nil)
	pace := time.NewTicker(frameEvery)
	defer pace.Stop()
	for ctx.Err() == nil {
		if now, front := r.screen.rolling(), r.frontBrowser(); front != filmed || now != during {
			during = now
			turnTo(front)
		}
		var frame pagestate.Frame
		if camera != nil {
			frame = r.arbiter.Shown(camera.Look(ctx))
		}
		frame.ClockRuns = r.mode == "mcp" || slices.ContainsFunc(r.gates(), (*cdpgate.Gate).ClockRuns)
		r.screen.offer(during, frame)
		select {
		case <-pace.C:
		case <-ctx.Done():
		}
	}
}

func sameFrame(a, b pagestate.Frame) bool {
	return a.URL == b.URL && a.Title == b.Title && a.Dialog == b.Dialog && a.ClockRuns == b.ClockRuns &&
		a.Width == b.Width && a.Height == b.Height && bytes.Equal(a.JPEG, b.JPEG)
}

// frontBrowser is the browser whose tab was last acted in or opened. It may be nil.
// A take-over keeps to one, since the agent's process can still start and end others.
func (r *run) frontBrowser() (front *instance) {
	var latest time.Time
	worked := r.screen.worked.Load()
	for _, b := range r.browsersNow() {
		if since := b.InFrontSince(); !since.Before(latest) && (worked == nil || b == worked) {
			front, latest = b, since
		}
	}
	return front
}
