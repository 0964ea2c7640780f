// Package remoterun is a run whose agent is at a `run --connect`: the service's side of it, and in client.go the agent's.
// Package connect has the protocol between them.
package remoterun

import (
	"crypto/sha256"
	"net/http"
	"path"
	"strings"
	"sync"

	"sallyport/internal/run/notice"
	"sallyport/internal/service/connect"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/pool"
)

// Registry holds the remote runs of a service. It outlasts reloads.
type Registry struct {
	pools   *pool.Set
	notices *notice.Printer
	front   func() *endpoint.Endpoint
	runs    sync.Map // the digest of a run's key gives its *remoteRun
}

// NewRegistry returns an empty one. front gives the service's endpoint as of the last reload.
func NewRegistry(pools *pool.Set, notices *notice.Printer, front func() *endpoint.Endpoint) *Registry {
	return &Registry{pools: pools, notices: notices, front: front}
}

// Front returns the endpoint that is to admit a request: for a further connection of a run, the one that admitted the run.
func (reg *Registry) Front(r *http.Request) *endpoint.Endpoint {
	if remote := reg.find(r); remote != nil {
		return remote.front
	}
	return reg.front()
}

// WithRoutes adds the routes of `run --connect` to a pool.
func (reg *Registry) WithRoutes(p *pool.Pool) endpoint.Source { return router{p, reg} }

// find returns the live run of which a request is a further connection. The opening of a run is none.
func (reg *Registry) find(r *http.Request) *remoteRun {
	folder, route := path.Split(r.URL.Path)
	if !strings.HasSuffix(folder, "/"+connect.Prefix+"/"+connect.Version+"/") || route == "" || route == connect.RouteControl {
		return nil
	}
	entry, _ := reg.runs.Load(digest(r.Header.Get(connect.KeyHeader)))
	rr, _ := entry.(*remoteRun)
	return rr
}

func digest(key string) [sha256.Size]byte { return sha256.Sum256([]byte(key)) }
