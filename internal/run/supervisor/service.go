package supervisor

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/internal/run/notice"
	"sallyport/internal/run/warm"
	"sallyport/internal/service/endpoint"
)

// Service is `serve`: every address that is connected to becomes a run with one browser.
// It is the handler of the CDP port. Load it before it serves, and Close it.
type Service struct {
	Version string // ours, as MCP clients are told it; set it before Load
	Warm    int    // never-used browsers to keep ready for each policy; set it before Load

	config  Config
	notices *notice.Printer
	maxRuns int
	tools   *toolDesk
	front   atomic.Pointer[endpoint.Endpoint]

	ctx     context.Context // ends when the runs must
	cancel  context.CancelFunc
	runs    sync.WaitGroup
	cleanUp []func()

	warming     context.Context // ends when the service drains
	stopWarming context.CancelFunc
	refillDelay *warm.RefillDelay
	warmPools   *warm.Pools // only Load and Close use it

	mu       sync.Mutex // also guards every pool and lease
	pools    map[string]*pool
	active   int
	draining bool
}

// NewService returns a service that holds at most maxRuns runs at once, over all policies.
func NewService(c Config, maxRuns int) (*Service, error) {
	closeControl, err := c.openControl()
	if err != nil {
		return nil, err
	}
	s := &Service{config: c, notices: notice.New(c.Stderr), maxRuns: maxRuns, cleanUp: []func(){closeControl, keepMemoryLow()}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.warming, s.stopWarming = context.WithCancel(s.ctx)
	s.refillDelay, s.warmPools = warm.NewRefillDelay(), &warm.Pools{}
	s.tools = newToolDesk(s)
	c.Metrics.Capacity(maxRuns)
	return s, nil
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	front := s.front.Load()
	if g := guestOf(r); g != nil {
		front = g.front
	}
	front.ServeHTTP(w, r)
}

// Ready says why the service should be sent no new run, or nil. A full one is still ready: a load
// balancer that dropped it would also cut its runs off from their next connections.
func (s *Service) Ready() error {
	s.mu.Lock()
	loaded, draining := len(s.pools) > 0, s.draining
	s.mu.Unlock()
	switch {
	case draining:
		return endpoint.ErrDraining
	case !loaded:
		return errors.New("the service is starting")
	}
	// No run starts without its record.
	file, err := os.CreateTemp(s.config.StateDir, ".ready-")
	if err == nil {
		_, err = file.WriteString("ready")
		_, _ = file.Close(), os.Remove(file.Name())
	}
	if err != nil {
		return errors.New("the state folder cannot be written")
	}
	return nil
}

// Active counts the runs. It blocks if the service is stuck, which is what a watchdog wants of it.
func (s *Service) Active() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.active
}

// Drain starts no more runs, and returns a channel that closes when the last has ended.
// The caller will Close it at the deadline.
func (s *Service) Drain(deadline time.Time) <-chan struct{} {
	s.config.control.EndBy(deadline)
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	s.stopWarming()
	drained := make(chan struct{})
	go func() {
		s.runs.Wait()
		close(drained)
	}()
	return drained
}

// Close ends every run, and returns when their records are whole.
func (s *Service) Close() {
	drained := s.Drain(time.Time{})
	s.cancel()
	s.warmPools.Close()
	<-drained
	for _, f := range s.cleanUp {
		f()
	}
}
