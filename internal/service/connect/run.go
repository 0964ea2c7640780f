package connect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate/files"
	"sallyport/policy"
)

// endTimeout is the service's time to close a run, which includes its reviewer's last word.
const endTimeout = 5 * time.Minute

// Listener hears the service. Its functions are called in order, and must not wait long.
type Listener struct {
	Say  func(text string) // text is not yet safe to print
	Hold func(stop bool)
	// Hidden is what the agent cannot reach, so no file is written or read there for it.
	Hidden []string
	// Permits is as in full.Config.
	Permits func(path string, write bool) bool
}

// Run is a run at a service, as its client sees it.
type Run struct {
	Welcome
	service *Service
	link    *Link

	ctx     context.Context // ends with the link
	stopped chan struct{}
	end     End
	told    bool  // to stop
	lost    error // like end and told, set before ctx ends

	tunnels       chan struct{}
	connections   atomic.Uint64
	clockPausable sync.Map // a connection's number gives its func() bool

	namedPaths    namedPaths
	transfers     sync.WaitGroup
	transferSlots chan struct{}
}

// Open starts a run. Call Listen next, and Finish at the end.
func (s *Service) Open(ctx context.Context, o Open) (*Run, error) {
	ctx, cancel := context.WithTimeout(ctx, maxSilence)
	defer cancel()
	conn, err := s.dial(ctx, "", RouteControl, nil)
	if err != nil {
		return nil, err
	}
	link := NewLink(conn)
	defer context.AfterFunc(ctx, link.Close)()
	var first Down
	if err = link.Send(Up{Open: &o}); err == nil {
		err = link.Receive(&first)
	}
	switch {
	case err != nil:
	case first.Welcome != nil:
		return &Run{
			Welcome: *first.Welcome, service: s, link: link, stopped: make(chan struct{}), tunnels: make(chan struct{}, maxTunnels),
			transferSlots: make(chan struct{}, MaxRequests), // A transfer ends later here than at the service.
		}, nil
	case first.End != nil:
		err = errors.New(s.quote(first.End.Error))
	default:
		err = errors.New("it sent no welcome")
	}
	link.Close()
	return nil, fmt.Errorf("%s started no run: %w", s, err)
}

// Listen passes on what the service says, until the link ends. The clock then runs on.
func (r *Run) Listen(l Listener) {
	var cancel func()
	r.ctx, cancel = context.WithCancel(context.Background())
	stop := sync.OnceFunc(func() {
		l.Hold(false)
		close(r.stopped)
	})
	go func() {
		defer r.link.Close()
		defer cancel()
		defer stop()
		for {
			var m Down
			switch r.lost = r.link.Receive(&m); {
			case r.lost != nil:
				return
			case m.End != nil:
				r.end = *m.End
				return
			case m.Stop:
				r.told = true
				stop()
			case m.Hold != nil:
				l.Hold(*m.Hold)
			case m.AskClock != 0:
				go r.answerClock(m.AskClock)
			case m.Transfer != nil:
				r.startTransfer(*m.Transfer, files.Disk{Protected: l.Hidden, Permits: l.Permits, Uploads: r.Uploads})
			case m.Say != "":
				l.Say(m.Say)
			default:
				r.lost = errors.New("it sent a message out of turn")
				return
			}
		}
	}()
}

func (r *Run) answerClock(connection uint64) {
	entry, _ := r.clockPausable.Load(connection)
	clockPausable, _ := entry.(func() bool)
	r.Tell(Up{ClockAnswer: &ClockAnswer{Connection: connection, ClockPausable: clockPausable != nil && clockPausable()}})
}

// Stopped is closed when the agent must be stopped: the service says so, or the link is lost.
func (r *Run) Stopped() <-chan struct{} { return r.stopped }

// Tell sends a message. A failure closes the link, and Finish reports that.
func (r *Run) Tell(m Up) { _ = r.link.Send(m) }

// Finish tells how the agent ended, and waits for the service's account.
func (r *Run) Finish(exit Exit) (End, error) {
	r.Tell(Up{Exit: &exit})
	defer time.AfterFunc(endTimeout, r.link.Close).Stop()
	<-r.ctx.Done()
	r.transfers.Wait() // Each removes what it has half written.
	switch {
	case r.lost != nil && r.told: // A service that is shutting down may not stay for its last word.
		return End{Limited: true}, nil
	case r.lost != nil:
		return End{}, fmt.Errorf("lost the service at %s: %w; run %s has ended, and its record is there", r.service, r.lost, r.service.quote(r.Run))
	case r.end.Error != "":
		return r.end, errors.New(r.service.quote(r.end.Error))
	}
	return r.end, nil
}

// within gives a context that also ends with the link.
func (r *Run) within(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(r.ctx, cancel)
	return ctx, func() {
		release()
		cancel()
	}
}

func (r *Run) get(ctx context.Context, route string, query url.Values, answer any) error {
	ctx, cancel := r.within(ctx)
	defer cancel()
	return r.service.get(ctx, r.Key, route, query, answer)
}

// Tunnel opens a stream that the service treats as the agent's connection to port, or for 0 to its proxy.
func (r *Run) Tunnel(ctx context.Context, to policy.Endpoint) (net.Conn, error) {
	ctx, cancel := r.within(ctx)
	defer cancel()
	select {
	case r.tunnels <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	release := sync.OnceFunc(func() { <-r.tunnels })
	conn, err := r.service.dial(ctx, r.Key, RouteTunnel, url.Values{"host": {to.Host}, "port": {strconv.Itoa(to.Port)}})
	if err != nil {
		release()
		return nil, err
	}
	return newStream(conn, release), nil
}

// RecordPort returns once the service has recorded a connection to one of the agent's endpoints.
func (r *Run) RecordPort(target string) error {
	return r.get(r.ctx, RoutePort, url.Values{"target": {target}}, &struct{}{})
}
