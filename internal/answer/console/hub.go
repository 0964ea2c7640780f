package console

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sallyport/internal/answer/control"
	"sallyport/internal/answer/hub"
	"sallyport/internal/service/token"
)

// missingHeader names the servers whose part a list lacks.
const missingHeader = "Sallyport-Missing"

// passedHeaders are all that a server may set in the hub's reply.
var passedHeaders = []string{"Content-Type", "Content-Length", "Content-Disposition", "X-Accel-Buffering"}

// NewHub returns the console of a fleet's servers. It admits the personal tokens of a state folder.
func NewHub(fleet *hub.Fleet, state string, public *url.URL) (*Server, error) {
	s := newServer(new(control.Registry), state, public)
	s.people = token.NewStore(state)
	return s, s.mount(s.hubRoutes(fleet))
}

// hubRoutes passes on whatever is below a run or a question, so a server's new route needs no line here.
func (s *Server) hubRoutes(fleet *hub.Fleet) []route {
	routes := slices.DeleteFunc(s.routes(), func(r route) bool { return !strings.HasPrefix(r.path, "/session") })
	routes = append(routes,
		route{"POST", "/links", s.linkForToken, anySession},
		route{"GET", "/events", func(w http.ResponseWriter, r *request) error {
			return s.stream(w, r, func(ctx context.Context, offer func(any)) { fleet.Follow(ctx, r.caller(), offer) })
		}, byMethod},
		route{"GET", "/questions", list(func(r *request) (hub.List, error) { return fleet.Questions(r.Context(), r.caller()) }), byMethod},
		route{"GET", "/runs", list(func(r *request) (hub.List, error) {
			limit, _ := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), strconv.Itoa(usualRuns))) // The servers refuse a bad one.
			return fleet.Runs(r.Context(), r.caller(), r.URL.Query().Encode(), limit)
		}), byMethod},
	)
	for _, method := range []string{"GET", "POST", "PUT", "DELETE"} {
		routes = append(routes,
			route{method, "/runs/{run}", forward(fleet.ToRun, "run"), byMethod},
			route{method, "/runs/{run}/{rest...}", forward(fleet.ToRun, "run"), byMethod},
			route{method, "/questions/{id}", forward(fleet.ToQuestion, "id"), byMethod},
			route{method, "/questions/{id}/{rest...}", forward(fleet.ToQuestion, "id"), byMethod},
		)
	}
	return routes
}

// caller is all that a server learns of a request's sender. No two sessions of a person end at the same instant.
func (r *request) caller() hub.Caller {
	p := r.session
	return hub.Caller{Name: p.person.Name, Means: p.person.Means, Role: string(p.role), Session: strconv.FormatInt(p.expires.UnixNano(), 10)}
}

func list(gather func(*request) (hub.List, error)) func(http.ResponseWriter, *request) error {
	return func(w http.ResponseWriter, r *request) error {
		merged, err := gather(r)
		if err != nil {
			return err
		}
		if len(merged.Missing) > 0 {
			w.Header().Set(missingHeader, strings.Join(merged.Missing, ", "))
		}
		return reply(w, merged.Elements)
	}
}

// forward makes a new request, so that no header of the client's, with its cookie or a claim, reaches a server.
func forward(to func(context.Context, hub.Caller, string, hub.Call) (*http.Response, error), key string) func(http.ResponseWriter, *request) error {
	return func(w http.ResponseWriter, r *request) error {
		response, err := to(r.Context(), r.caller(), r.PathValue(key), hub.Call{
			Method: r.Method, Path: strings.TrimPrefix(r.URL.RequestURI(), apiPrefix), ContentType: r.Header.Get("Content-Type"), Body: r.body,
		})
		_ = http.NewResponseController(w).SetWriteDeadline(writeDeadline()) // An approval may have waited for the reviewer.
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		for _, name := range passedHeaders {
			if value := response.Header.Get(name); value != "" {
				w.Header().Set(name, value)
			}
		}
		w.Header().Add("Content-Security-Policy", "sandbox")
		w.WriteHeader(response.StatusCode)
		_ = http.NewResponseController(w).Flush() // A stream may begin with silence.
		if _, err := io.Copy(flushed{w}, response.Body); err != nil {
			panic(http.ErrAbortHandler) // Half a reply must not pass for a whole one.
		}
		return nil
	}
}

// flushed passes a stream on as it comes.
type flushed struct{ w http.ResponseWriter }

func (f flushed) Write(p []byte) (int, error) {
	n, err := timed(f).Write(p)
	if err == nil {
		err = http.NewResponseController(f.w).Flush()
	}
	return n, err
}
