// Package console serves the page on which a person watches, approves, takes over and replays runs, and the
// JSON API behind it. docs/reference/api.md lists the routes, and who may use them.
package console

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/internal/answer/control"
	"sallyport/internal/service/token"
)

const (
	apiPrefix = "/api/v1"
	drainTime = time.Second
)

// Server is the console of one process, or of a hub.
type Server struct {
	registry *control.Registry
	state    string
	public   *url.URL
	proxy    atomic.Pointer[Proxy]

	hubSecret      atomic.Pointer[string]
	people         *token.Store // nil but at a hub
	callerSessions callerSessions

	cookieName      string // its own, since a browser sends a host's cookies to every port
	codes, sessions logins
	streams         quota
	reading         chan struct{} // holds a place for each record that is being read

	changing sync.RWMutex // shared by the requests under way that change something

	origins *http.CrossOriginProtection
	mux     *http.ServeMux
}

// route is one operation of the API. Each needs a session, and each but a GET an approver's, unless it says otherwise.
type route struct {
	method, path string
	serve        func(http.ResponseWriter, *request) error
	audience     audience
}

type audience int

const (
	byMethod audience = iota
	anySession
	noSession
)

func (s *Server) routes() []route {
	return []route{
		{"POST", "/session", s.signIn, noSession},
		{"GET", "/session", s.whoAmI, byMethod},
		{"DELETE", "/session", s.signOut, anySession},
		{"GET", "/events", s.events, byMethod},
		{"GET", "/questions", s.questions, byMethod},
		{"GET", "/questions/{id}/picture", s.questionPicture, byMethod},
		{"GET", "/questions/{id}/ending", s.ending, byMethod},
		{"POST", "/questions/{id}/answer", s.answer, byMethod},
		{"GET", "/runs", s.runs, byMethod},
		{"GET", "/runs/{run}", s.run, byMethod},
		{"POST", "/runs/{run}/pause", operation(s.registry.Pause), byMethod},
		{"POST", "/runs/{run}/resume", operation(s.registry.Resume), byMethod},
		{"POST", "/runs/{run}/stop", operation(s.registry.Stop), byMethod},
		{"POST", "/runs/{run}/takeover", s.takeOver, byMethod},
		{"POST", "/runs/{run}/handback", s.handBack, byMethod},
		{"GET", "/runs/{run}/live", s.live, byMethod},
		{"POST", "/runs/{run}/input", s.input, byMethod},
		{"GET", "/runs/{run}/questions/{id}/ending", s.ending, byMethod},
		{"GET", "/runs/{run}/standing", s.standing, byMethod},
		{"DELETE", "/runs/{run}/standing/{id}", s.takeBack, byMethod},
		{"GET", "/runs/{run}/timeline", s.timeline, byMethod},
		{"GET", "/runs/{run}/pictures/{name}", s.runPicture, byMethod},
		{"GET", "/runs/{run}/report", s.report, byMethod},
	}
}

// New returns the console of a registry's live runs and a state folder's records. People reach it at public.
func New(registry *control.Registry, state string, public *url.URL) (*Server, error) {
	s := newServer(registry, state, public)
	return s, s.mount(s.routes())
}

func newServer(registry *control.Registry, state string, public *url.URL) *Server {
	return &Server{
		callerSessions: callerSessions{logins: logins{life: sessionLife}, all: map[callerKey]*login{}},

		registry: registry, state: state, public: public, cookieName: "sallyport-" + rand.Text()[:8],
		codes: logins{life: CodeLife}, sessions: logins{life: sessionLife}, reading: make(chan struct{}, maxReaders),
		origins: http.NewCrossOriginProtection(), mux: http.NewServeMux(),
	}
}

func (s *Server) mount(routes []route) error {
	for _, r := range routes {
		s.mux.Handle(r.method+" "+apiPrefix+r.path, s.admit(r))
	}
	s.mux.Handle("/api/", s.admit(route{serve: func(http.ResponseWriter, *request) error { return errNoRoute }, audience: anySession}))
	s.mux.HandleFunc("/", s.servePage)
	return s.origins.AddTrustedOrigin(s.public.String()) // A proxy may pass on another Host.
}

// Trust sets the sign-on proxy, or with nil none.
func (s *Server) Trust(p *Proxy) { s.proxy.Store(p) }

// Drain waits a moment for replies under way, since an approval or a stop often ends the process.
func (s *Server) Drain() {
	idle := make(chan struct{})
	go func() {
		s.changing.Lock()
		defer s.changing.Unlock()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(drainTime):
	}
}

// Link returns an address that signs a person in, once. The code is in the fragment, which no browser sends.
func (s *Server) Link(p control.Person, viewer bool) (string, error) {
	g := grant{person: p, role: roleApprover}
	if viewer {
		g.role = roleViewer
	}
	code, err := s.codes.add(&login{grant: g})
	if err != nil {
		return "", err
	}
	return s.public.String() + "/sign-in#" + code, nil
}
