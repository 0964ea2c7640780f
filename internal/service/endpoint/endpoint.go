// Package endpoint is the HTTP and WebSocket front that CDP clients connect to.
// It decides who may connect, and answers discovery requests as Chromium does.
package endpoint

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"sallyport/cdpgate"
	"sallyport/cdpgate/browserinfo"
	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/frame/server"
	"sallyport/policy"
)

const (
	maxConnections = 8192             // a run of `run --connect` may use 256 //limit:service-connections
	maxHeaderBytes = 64 << 10         //limit:service-headers
	requestTimeout = 10 * time.Second //limit:service-request
	replyTimeout   = 30 * time.Second
	retryAfter     = "5" // seconds
)

var (
	// ErrUnknown is a Source's answer to an address that it does not have.
	ErrUnknown = errors.New("no browser has this address")
	// ErrFull is a Source's answer when it may start no more browsers.
	ErrFull = errors.New("too many browsers are open")
	// ErrDraining is a Source's answer when its service is stopping.
	ErrDraining = errors.New("the service is stopping")
)

// Browser is a gated browser.
type Browser interface {
	Serve(ctx context.Context, conn frame.Conn, c cdpgate.Client) error
}

// Source stands for the browsers behind one base address.
type Source interface {
	// Offer returns the version, and the ID for /devtools/browser/ID.
	Offer(ctx context.Context) (browserinfo.Version, string, error)
	Targets(ctx context.Context) ([]browserinfo.Target, error)
	// Join returns the browser with that ID, or for "" the one whose Targets are listed.
	// The caller calls leave when its connection has ended.
	Join(ctx context.Context, id string) (b Browser, leave func(), err error)
}

// Endpoint serves Default at the root, and each of Named under /p/NAME/.
type Endpoint struct {
	Admission Admission
	Default   Source // may be nil
	Named     map[string]Source
	// Own replaces Admission for the policies that it names. DefaultName is Default's name there.
	Own         map[string]Admission
	DefaultName string
	// ClockPausable, if set, gives cdpgate.Client.ClockPausable for the local socket with this inode.
	ClockPausable func(inode uint32) func() bool
	// MCP, if set, admits to and serves /mcp and /p/NAME/mcp.
	MCP func(http.ResponseWriter, *http.Request, MCPRequest)
}

// Listen serves on l until stop is called. WebSockets end with their browser.
func (e *Endpoint) Listen(l net.Listener) (stop func()) {
	return Listen(l, e)
}

// Listen serves h on l, with bounded connections and waits, until stop is called.
func Listen(l net.Listener, h http.Handler) (stop func()) { return ListenTLS(l, h, nil) }

// ListenTLS is Listen, with TLS unless config is nil. It offers only HTTP/1.1, which WebSockets need.
func ListenTLS(l net.Listener, h http.Handler, config *tls.Config) (stop func()) {
	l = netutil.LimitListener(l, maxConnections)
	if config != nil {
		l = tls.NewListener(l, config)
	}
	server := &http.Server{
		Handler:           h,
		ReadHeaderTimeout: requestTimeout,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	go func() { _ = server.Serve(l) }()
	return func() {
		_ = server.Close()
		_ = l.Close() // Serve may not have begun.
	}
}

// WithDeadlines is for a route that anyone may ask, such as a probe. It gives up on a client that stalls.
func WithDeadlines(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		awaitNoBody(w, r)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(replyTimeout)) // The server lifts it after the reply.
		h.ServeHTTP(w, r)
	})
}

// awaitNoBody is needed because net/http reads the rest of a body, with no deadline, before it replies.
func awaitNoBody(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		w.Header().Set("Connection", "close")
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(requestTimeout))
	}
}

func (e *Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	awaitNoBody(w, r) // Only MCP reads one.
	if e.serveMCP(w, r) {
		return
	}
	v, refusal := e.admit(r)
	if refusal != nil {
		w.Header().Set("Connection", "close")
		refuse(w, http.StatusForbidden, *refusal)
		return
	}
	scheme := "ws://"
	if r.TLS != nil {
		scheme = "wss://"
	}
	source, path, base := e.Default, v.path, scheme+r.Host+v.tokenPath
	if len(path) >= 2 && path[0] == "p" {
		source, base, path = e.Named[path[1]], base+"/p/"+path[1], path[2:]
	}
	if router, ok := source.(Router); ok && router.Route(w, r, path, v.caller) {
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), callerKey{}, v.caller))
	route := strings.Join(path, "/")
	switch {
	case source == nil:
		notFound(w, "No policy is served at this path.", "Use "+e.policyPaths()+".")
	case r.Method != http.MethodGet:
		notFound(w, "This endpoint answers only GET.", "Open, close and activate pages over CDP.")
	case route == "json/version":
		serveVersion(w, r, source, base)
	case route == "json" || route == "json/list":
		serveTargets(w, r, source, base)
	case len(path) == 3 && path[0] == "devtools" && path[1] == "browser":
		serveSocket(w, r, source, path[2], e.client(v, ""))
	case len(path) == 3 && path[0] == "devtools" && path[1] == "page":
		serveSocket(w, r, source, "", e.client(v, path[2]))
	default:
		notFound(w, "This endpoint has no such path.", "Ask /json/version for the browser's address.")
	}
}

// admit judges by the admission of the policy that the path names, with a token before /p/NAME or not.
func (e *Endpoint) admit(r *http.Request) (admittedRequest, *policy.Decision) {
	path := segments(r)
	if len(path) > 1 && path[1] == "p" && path[0] != "p" {
		path = path[1:]
	}
	name := e.nameIn(path)
	admission, own := e.Own[name]
	if !own {
		admission = e.Admission
	}
	v, refusal := admission.admit(r)
	if served := e.nameIn(v.path); refusal == nil && served != name && len(e.Own) > 0 {
		refusal = notAdmitted("The token is in the middle of /p/NAME/.", "Put it at the start of the path, or in the Authorization header.")
	}
	if refusal != nil && admission.Refused != nil {
		admission.Refused(*refusal)
	}
	return v, refusal
}

func (e *Endpoint) nameIn(path []string) string {
	if len(path) >= 2 && path[0] == "p" {
		return path[1]
	}
	return e.DefaultName
}

// Names lists the policies, sorted.
func (e *Endpoint) Names() []string { return slices.Sorted(maps.Keys(e.Named)) }

func (e *Endpoint) client(v admittedRequest, target string) cdpgate.Client {
	client := cdpgate.Client{LocalFiles: v.caller.OwnUser, TargetID: target}
	if e.ClockPausable != nil && v.inode != 0 {
		client.ClockPausable = e.ClockPausable(v.inode)
	}
	return client
}

func (e *Endpoint) policyPaths() string {
	var paths []string
	if e.Default != nil {
		paths = append(paths, "/")
	}
	for _, name := range e.Names() {
		paths = append(paths, "/p/"+name+"/")
	}
	return strings.Join(paths, " or ")
}

func serveVersion(w http.ResponseWriter, r *http.Request, source Source, base string) {
	version, id, err := source.Offer(r.Context())
	if err != nil {
		Fail(w, err)
		return
	}
	writeJSON(w, map[string]string{
		"Browser":              version.Product,
		"Protocol-Version":     version.ProtocolVersion,
		"User-Agent":           version.UserAgent,
		"V8-Version":           version.JSVersion,
		"WebKit-Version":       "537.36 (" + version.Revision + ")",
		"webSocketDebuggerUrl": base + "/devtools/browser/" + id,
	})
}

func serveTargets(w http.ResponseWriter, r *http.Request, source Source, base string) {
	targets, err := source.Targets(r.Context())
	if err != nil {
		Fail(w, err)
		return
	}
	list := []map[string]string{}
	for _, t := range targets {
		list = append(list, map[string]string{
			"id": t.ID, "type": t.Type, "title": t.Title, "url": t.URL, "description": "",
			"webSocketDebuggerUrl": base + "/devtools/page/" + t.ID,
		})
	}
	writeJSON(w, list)
}

func serveSocket(w http.ResponseWriter, r *http.Request, source Source, id string, client cdpgate.Client) {
	// Checked first, so that a plain GET starts no browser.
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		refuse(w, http.StatusUpgradeRequired, policy.Decision{
			Reason: policy.ReasonBadRequest, Message: "This address is a WebSocket.", Fix: "Connect with a CDP client.",
		})
		return
	}
	browser, leave, err := source.Join(r.Context(), id)
	if err != nil {
		Fail(w, err)
		return
	}
	defer leave()
	conn, err := server.Accept(w, r)
	if err != nil {
		return // Accept has answered.
	}
	_ = browser.Serve(r.Context(), conn, client) // It ends when either side goes.
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(value) // The client has gone.
}

func notFound(w http.ResponseWriter, message, fix string) {
	refuse(w, http.StatusNotFound, policy.Decision{Reason: policy.ReasonBadRequest, Message: message, Fix: fix})
}

// Fail answers with a Source's error.
func Fail(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, ErrUnknown):
		notFound(w, "No browser has this address, or it has ended.", "Ask /json/version for a new one.")
	case errors.Is(err, ErrFull):
		w.Header().Set("Retry-After", retryAfter)
		refuse(w, http.StatusServiceUnavailable, policy.Decision{
			Reason: policy.ReasonLimit, Message: "Too many browsers are open.", Fix: "It is busy: close one, or try again shortly.",
		})
	case errors.Is(err, ErrDraining):
		w.Header().Set("Retry-After", retryAfter)
		refuse(w, http.StatusServiceUnavailable, policy.Decision{
			Reason: policy.ReasonDraining, Message: "The service is stopping, and starts no new run.", Fix: "Try again shortly.",
		})
	default:
		http.Error(w, "Sallyport could not start the browser: "+err.Error(), http.StatusInternalServerError)
	}
}

// NewID returns 128 random bits in the shape of Chromium's ids.
func NewID() string {
	b := make([]byte, 16)
	_, _ = rand.Read(b) // It never fails.
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
