// Package server is `serve`: it loads policies, routes clients to their pools, reloads and drains.
package server

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"sallyport/internal/run/notice"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/run/warm"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/pool"
	"sallyport/internal/service/remoterun"
	"sallyport/internal/tools/mcphttp"
)

// Options are what a service takes from its flags.
type Options struct {
	MaxRuns int    // at once, over all policies
	Warm    int    // never-used browsers to keep ready for each policy
	Version string // ours, as MCP clients are told it
}

// Service makes a run with one browser of every address that is connected to.
// It is the handler of the CDP port. Load it before it serves, and Close it.
type Service struct {
	options    Options
	config     supervisor.Config
	notices    *notice.Printer
	stopShared func()

	front       atomic.Pointer[endpoint.Endpoint]
	pools       *pool.Set
	remoteRuns  *remoterun.Registry
	mcpSessions *mcphttp.Sessions

	warming     context.Context // ends when the service drains
	stopWarming context.CancelFunc
	refillDelay *warm.RefillDelay
	warmPools   *warm.Pools // only Load and Close use it
}

// New returns a service that has no policy yet.
func New(c supervisor.Config, o Options) (*Service, error) {
	stopShared, err := c.StartShared()
	if err != nil {
		return nil, err
	}
	s := &Service{options: o, config: c, notices: notice.New(c.Stderr), stopShared: stopShared}
	s.pools = pool.NewSet(o.MaxRuns, s.notices)
	s.remoteRuns = remoterun.NewRegistry(s.pools, s.notices, s.front.Load)
	s.mcpSessions = mcphttp.New(s.pools, s.notices, c.StateDir, o.Version)
	s.warming, s.stopWarming = context.WithCancel(context.Background())
	s.refillDelay, s.warmPools = warm.NewRefillDelay(), &warm.Pools{}
	c.Metrics.Capacity(o.MaxRuns)
	return s, nil
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.remoteRuns.Front(r).ServeHTTP(w, r)
}

// Ready says why the service should be sent no new run, or nil. A full one is still ready: a load
// balancer that dropped it would also cut its runs off from their next connections.
func (s *Service) Ready() error {
	if err := s.pools.Ready(); err != nil {
		return err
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
func (s *Service) Active() int { return s.pools.Active() }

// Drain starts no more runs, and returns a channel that closes when the last has ended.
// The caller will Close it at the deadline.
func (s *Service) Drain(deadline time.Time) <-chan struct{} {
	s.config.Control.EndBy(deadline)
	drained := s.pools.Drain()
	s.stopWarming()
	return drained
}

// Close ends every run, and returns when their records are whole.
func (s *Service) Close() {
	drained := s.Drain(time.Time{})
	s.pools.Stop()
	s.warmPools.Close()
	<-drained
	s.stopShared()
}
