package control

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"sallyport/internal/approval"
)

const (
	maxRequest  = 64 << 10 // bytes of a request's headers, and of its body
	requestTime = 10 * time.Second
	closeTime   = time.Second // for replies under way when the process ends
)

// Run is what the operator can reach of a live run.
type Run struct {
	ID    string
	Board *approval.Board
}

// Server is one process's socket.
type Server struct {
	path string
	http *http.Server

	mu   sync.Mutex
	runs map[string]Run
}

// peerKey holds the peer's uid in a request's context, if the kernel gave one.
type peerKey struct{}

// Listen serves the operator's commands until Close.
func Listen(state string) (*Server, error) {
	_, _ = each(state, func(p process) error { // Clears away what killed processes left.
		conn, err := dial(p.socket)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	l, path, err := listen(state)
	if err != nil {
		return nil, fmt.Errorf("cannot open the socket for `sallyport questions`: %w; choose another --state-dir", err)
	}
	s := &Server{path: path, runs: map[string]Run{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+version+"/questions", s.questions)
	routes.HandleFunc("POST "+version+"/questions/{id}/answer", s.answer)
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "it does not know this request; use the sallyport that started it", http.StatusNotImplemented)
	})
	s.http = &http.Server{
		Handler: admit(os.Geteuid(), http.MaxBytesHandler(routes, maxRequest)), ErrorLog: log.New(io.Discard, "", 0),
		MaxHeaderBytes: maxRequest, ReadHeaderTimeout: requestTime, IdleTimeout: requestTime,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if uid, err := peerUser(conn); err == nil {
				return context.WithValue(ctx, peerKey{}, uid)
			}
			return ctx
		},
	}
	go func() { _ = s.http.Serve(l) }() // It returns at Close.
	return s, nil
}

// admit holds even if somebody has widened the socket's mode.
func admit(owner int, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if uid, known := r.Context().Value(peerKey{}).(int); !known || uid != owner && uid != 0 {
			http.Error(w, fmt.Sprintf("only uid %d and root may use it (not_admitted)", owner), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Add offers a run until remove is called.
func (s *Server) Add(r Run) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs[r.ID] = r
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.runs, r.ID)
	}
}

// Close removes the socket. An approval often ends the run, so its reply is given time to leave.
func (s *Server) Close() {
	_ = os.Remove(s.path) // Else the next command clears it away.
	ctx, cancel := context.WithTimeout(context.Background(), closeTime)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
}

func (s *Server) live() []Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.runs))
}

func reply(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // The peer may have left.
}
