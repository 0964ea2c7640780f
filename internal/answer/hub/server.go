package hub

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	probeTime = 3 * time.Second  // a server that takes longer is down //limit:hub-probe
	slowTime  = 15 * time.Second // for which one that missed a list is shown as slow
)

var prober = Caller{Name: "hub", Means: "as a probe", Role: "viewer"}

// server is one `serve`. It counts as up until a probe fails.
type server struct {
	name        string
	consoleConn consoleConn
	fleet       *Fleet
	listed      context.Context // ends when it leaves the fleet
	remove      context.CancelCauseFunc

	mu     sync.Mutex
	up     context.Context // ends when it goes down, with the *Problem as its cause
	goDown context.CancelCauseFunc
	missed time.Time // when it was last too slow for a list
}

// watch probes the server for as long as it is listed.
func (s *server) watch() {
	defer s.consoleConn.transport.CloseIdleConnections()
	var said string
	for {
		problem := s.probe()
		if s.listed.Err() != nil {
			return
		}
		s.set(problem)
		state, news := stateOf(s.name, problem), "up"
		if problem != nil {
			news = problem.Reason
		}
		if news != said {
			said = news
			s.fleet.config.Report(state)
		}
		if !sleep(s.listed, s.fleet.config.Interval) {
			return
		}
	}
}

func (s *server) probe() *Problem {
	ctx, cancel := context.WithTimeout(s.listed, probeTime)
	defer cancel()
	var session struct{ Name string }
	response, err := s.consoleConn.send(ctx, prober.header(s.fleet.trust.Load().Secret), get("/session")) //nolint:bodyclose // decode does.
	if err == nil {
		err = decode(response, &session)
	}
	if err != nil {
		return problemOf(err)
	} else if session.Name != prober.Name {
		return errGarbled
	}
	return nil
}

func (s *server) set(problem *Problem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.up == nil || s.up.Err() != nil {
		s.up, s.goDown = context.WithCancelCause(s.listed)
	}
	if problem != nil {
		s.goDown(problem)
	}
}

func (s *server) markSlow() {
	s.mu.Lock()
	s.missed = time.Now()
	s.mu.Unlock()
	s.fleet.change(func() {})
}

func (s *server) slow() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.missed) < slowTime
}

// downError is a call that was not made, since its server is known to be down.
type downError struct{ *Problem }

func (e downError) Unwrap() error { return e.Problem }

// send fails at once if the server is down, and is cut off if it goes down, so nobody waits for one that hangs.
func (s *server) send(ctx context.Context, who Caller, c Call) (*http.Response, error) {
	s.mu.Lock()
	up := s.up
	s.mu.Unlock()
	if up.Err() != nil {
		return nil, downError{problemOf(context.Cause(up))}
	}
	ctx, cancel := context.WithCancel(ctx)
	unhook := context.AfterFunc(up, cancel)
	release := func() { unhook(); cancel() }
	response, err := s.consoleConn.send(ctx, who.header(s.fleet.trust.Load().Secret), c)
	if err != nil {
		release()
		return nil, err
	}
	response.Body = releasingBody{response.Body, release}
	return response, nil
}

type releasingBody struct {
	io.ReadCloser
	release func()
}

func (r releasingBody) Close() error {
	defer r.release()
	return r.ReadCloser.Close()
}

// sleep is false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
