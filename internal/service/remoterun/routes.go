package remoterun

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/coder/websocket"

	"sallyport/cdpgate"
	"sallyport/cdpgate/frame/server"
	"sallyport/internal/box/tunnel"
	"sallyport/internal/run/shim"
	"sallyport/internal/service/connect"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/pool"
	"sallyport/policy"
)

// router is the endpoint.Router of one policy.
type router struct {
	*pool.Pool
	registry *Registry
}

// Route serves the requests of `run --connect`.
func (p router) Route(w http.ResponseWriter, r *http.Request, path []string, caller endpoint.Caller) (handled bool) {
	if len(path) != 3 || path[0] != connect.Prefix || r.Method != http.MethodGet {
		return false
	}
	if path[1] != connect.Version {
		endpoint.Refuse(w, http.StatusNotFound, policy.ReasonBadRequest, "This service speaks protocol "+connect.Version+" of `run --connect`. Install the same Sallyport on both sides.")
		return true
	}
	if path[2] == connect.RouteControl {
		front := p.registry.front()
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			p.registry.serve(p.Pool, connect.NewLink(conn), caller, front)
		}
		return true
	}
	rr := p.registry.find(r)
	if rr == nil {
		endpoint.Refuse(w, http.StatusNotFound, policy.ReasonNotAdmitted, "No run has this key, or it has ended. Behind a load balancer, keep a client with one service.")
		return true
	}
	select {
	case rr.requests <- struct{}{}:
		defer func() { <-rr.requests }()
		rr.route(w, r, path[2])
	default:
		endpoint.Refuse(w, http.StatusServiceUnavailable, policy.ReasonLimit, "This run has too many connections open. Close one, then try again.")
	}
	return true
}

func (rr *remoteRun) route(w http.ResponseWriter, r *http.Request, route string) {
	query := r.URL.Query()
	port, portErr := strconv.ParseUint(query.Get("port"), 10, 16)
	switch {
	case route == connect.RouteLaunch:
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			rr.launch(connect.NewLink(conn))
		}
	case route == connect.RouteTunnel && portErr == nil:
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			tunnel.Carry(rr.run.Context(), rr.backend.Tunnels(), connect.Stream(conn), policy.Endpoint{Host: query.Get("host"), Port: int(port)})
		}
	case route == connect.RouteTransfer:
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			number, _ := strconv.ParseUint(query.Get("number"), 10, 64) // No transfer has 0.
			rr.files.Accept(number, connect.Stream(conn))
		}
	case route == connect.RoutePort && rr.isEndpoint(query.Get("target")):
		reply(w, struct{}{}, rr.run.RecordTunnel(query.Get("target")))
	case route == connect.RouteVersion, route == connect.RouteTargets, route == connect.RouteCDP:
		rr.routeBrowser(w, r, route)
	default:
		endpoint.Refuse(w, http.StatusNotFound, policy.ReasonBadRequest, "A run has no such request. Install the same Sallyport on both sides.")
	}
}

func (rr *remoteRun) routeBrowser(w http.ResponseWriter, r *http.Request, route string) {
	query := r.URL.Query()
	entry, _ := rr.sources.Load(query.Get("browser"))
	source, found := entry.(endpoint.Source)
	switch {
	case !found:
		endpoint.Fail(w, endpoint.ErrUnknown)
	case route == connect.RouteVersion:
		version, _, err := source.Offer(r.Context())
		reply(w, version, err)
	case route == connect.RouteTargets:
		targets, err := source.Targets(r.Context())
		reply(w, targets, err)
	default:
		gate, leave, err := source.Join(r.Context(), "")
		if err != nil {
			endpoint.Fail(w, err)
			return
		}
		defer leave()
		conn, err := server.Accept(w, r)
		if err != nil {
			return // Accept has answered.
		}
		connection, _ := strconv.ParseUint(query.Get("connection"), 10, 64)
		// Never LocalFiles: a path that the agent names is on its own side.
		_ = gate.Serve(rr.linked, conn, cdpgate.Client{
			TargetID: query.Get("target"), ClockPausable: rr.askClockPausable(connection), Save: rr.files.Save, Read: rr.files.Read,
		})
	}
}

func reply(w http.ResponseWriter, value any, err error) {
	if err != nil {
		endpoint.Fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(value) // The client has gone.
}

// launch keeps a browser for as long as the link, and takes no profile from the client.
func (rr *remoteRun) launch(link *connect.Link) {
	defer context.AfterFunc(rr.linked, link.Close)()
	var asked connect.Launch
	if link.Receive(&asked) != nil {
		return
	}
	ctx, stop := context.WithCancel(rr.run.Context())
	defer stop()
	go func() {
		defer stop()
		_ = link.Receive(&connect.Launch{})
	}()
	b, err := rr.backend.Open(ctx, asked.Args, asked.Env, shim.Folder{})
	if err == nil {
		rr.sources.Store(b.ID, b.Source)
		_ = link.Send(connect.Launched{Browser: b.ID}) // A failure closes the link, which stops the browser.
		err = b.Wait()
		rr.sources.Delete(b.ID)
	}
	var last connect.Launched
	if err != nil {
		last.Error = err.Error()
	}
	link.Finish(last)
}

func (rr *remoteRun) isEndpoint(target string) bool {
	return slices.ContainsFunc(rr.run.Policy.Agent.Endpoints, func(e policy.Endpoint) bool { return e.String() == target })
}
