package supervisor

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/coder/websocket"

	"sallyport/cdpgate"
	"sallyport/cdpgate/frame"
	"sallyport/internal/box/shim"
	"sallyport/internal/box/tunnel"
	"sallyport/internal/service/connect"
	"sallyport/internal/service/endpoint"
	"sallyport/policy"
)

// guests finds a connected run by the digest of its key. It outlives a reload.
var guests sync.Map

// guestOf finds the live run of which a request is a further connection. The opening of a run is none.
func guestOf(r *http.Request) *guest {
	folder, route := path.Split(r.URL.Path)
	if !strings.HasSuffix(folder, "/"+connect.Prefix+"/"+connect.Version+"/") || route == "" || route == connect.RouteControl {
		return nil
	}
	entry, _ := guests.Load(digest(r.Header.Get(connect.KeyHeader)))
	g, _ := entry.(*guest)
	return g
}

// Route serves the requests of `run --connect`.
func (p *pool) Route(w http.ResponseWriter, r *http.Request, path []string, caller endpoint.Caller) (handled bool) {
	if len(path) != 3 || path[0] != connect.Prefix || r.Method != http.MethodGet {
		return false
	}
	if path[1] != connect.Version {
		turnAway(w, http.StatusNotFound, policy.ReasonBadRequest, "This service speaks protocol "+connect.Version+" of `run --connect`. Install the same Sallyport on both sides.")
		return true
	}
	if path[2] == connect.RouteControl {
		front := p.front.Load()
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			p.welcome(connect.NewLink(conn), caller, front)
		}
		return true
	}
	g := guestOf(r)
	if g == nil {
		turnAway(w, http.StatusNotFound, policy.ReasonNotAdmitted, "No run has this key, or it has ended. Behind a load balancer, keep a client with one service.")
		return true
	}
	select {
	case g.requests <- struct{}{}:
		defer func() { <-g.requests }()
		g.route(w, r, path[2])
	default:
		turnAway(w, http.StatusServiceUnavailable, policy.ReasonLimit, "This run has too many connections open. Close one, then try again.")
	}
	return true
}

func turnAway(w http.ResponseWriter, status int, reason policy.Reason, text string) {
	w.Header().Set("Sallyport-Reason", string(reason))
	http.Error(w, "Sallyport refused this ("+string(reason)+"): "+text, status)
}

func (g *guest) route(w http.ResponseWriter, r *http.Request, route string) {
	query := r.URL.Query()
	port, portErr := strconv.ParseUint(query.Get("port"), 10, 16)
	switch {
	case route == connect.RouteLaunch:
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			g.launch(connect.NewLink(conn))
		}
	case route == connect.RouteTunnel && portErr == nil:
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			tunnel.Carry(g.run.ctx, g.Tunnels(), connect.Stream(conn), policy.Endpoint{Host: query.Get("host"), Port: int(port)})
		}
	case route == connect.RouteErrand:
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			number, _ := strconv.ParseUint(query.Get("number"), 10, 64) // No errand has 0.
			g.files.Arrive(number, connect.Stream(conn))
		}
	case route == connect.RoutePort && g.isEndpoint(query.Get("target")):
		answer(w, struct{}{}, g.run.tunnelOpened(query.Get("target")))
	case route == connect.RouteVersion, route == connect.RouteTargets, route == connect.RouteCDP:
		g.routeBrowser(w, r, route)
	default:
		turnAway(w, http.StatusNotFound, policy.ReasonBadRequest, "A run has no such request. Install the same Sallyport on both sides.")
	}
}

func (g *guest) routeBrowser(w http.ResponseWriter, r *http.Request, route string) {
	query := r.URL.Query()
	entry, _ := g.sources.Load(query.Get("browser"))
	source, found := entry.(endpoint.Source)
	switch {
	case !found:
		endpoint.Fail(w, endpoint.ErrUnknown)
	case route == connect.RouteVersion:
		version, _, err := source.Offer(r.Context())
		answer(w, version, err)
	case route == connect.RouteTargets:
		targets, err := source.Targets(r.Context())
		answer(w, targets, err)
	default:
		gate, leave, err := source.Join(r.Context(), "")
		if err != nil {
			endpoint.Fail(w, err)
			return
		}
		defer leave()
		conn, err := frame.Accept(w, r)
		if err != nil {
			return // Accept has answered.
		}
		connection, _ := strconv.ParseUint(query.Get("connection"), 10, 64)
		// Never LocalFiles: a path that the agent names is on its own side.
		_ = gate.Serve(g.linked, conn, cdpgate.Client{
			TargetID: query.Get("target"), ClockPausable: g.patience(connection), Save: g.files.Save, Read: g.files.Read,
		})
	}
}

func answer(w http.ResponseWriter, value any, err error) {
	if err != nil {
		endpoint.Fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(value) // The client has gone.
}

// launch keeps a browser for as long as the link, and takes no profile from the client.
func (g *guest) launch(link *connect.Link) {
	defer context.AfterFunc(g.linked, link.Close)()
	var asked connect.Launch
	if link.Receive(&asked) != nil {
		return
	}
	ctx, stop := context.WithCancel(g.run.ctx)
	defer stop()
	go func() {
		defer stop()
		_ = link.Receive(&connect.Launch{})
	}()
	b, err := g.Open(ctx, asked.Args, asked.Env, shim.Folder{})
	if err == nil {
		g.sources.Store(b.ID, b.Source)
		_ = link.Send(connect.Launched{Browser: b.ID}) // A failure closes the link, which stops the browser.
		err = b.Wait()
		g.sources.Delete(b.ID)
	}
	var last connect.Launched
	if err != nil {
		last.Error = err.Error()
	}
	link.Finish(last)
}

func (g *guest) isEndpoint(target string) bool {
	return slices.ContainsFunc(g.run.Policy.Agent.Endpoints, func(e policy.Endpoint) bool { return e.String() == target })
}
