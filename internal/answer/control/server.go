package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"sallyport/internal/gate/approval"
)

const (
	maxRequest  = 64 << 10 // bytes of a request's headers, and of its body
	requestTime = 10 * time.Second
	closeTime   = time.Second // for replies under way when the process ends
)

// Server is one process's socket, in front of its runs.
type Server struct {
	Registry
	path string
	http *http.Server

	approvers []uint32
	starter   *Starter // nil if there is none to keep out
	console   atomic.Pointer[consoleOffer]
}

// peerKey holds the peer in a request's context, if the kernel named one.
type peerKey struct{}

// Listen serves the operator's commands until Close, to this user, root and the members of the approvers' groups.
// The starter, unless nil, may only list, decline, pause and stop.
func Listen(state string, starter *Starter, approvers ...string) (*Server, error) {
	groups, err := parseGroups(approvers)
	if err != nil {
		return nil, err
	}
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
	if err := openTo(groups, path); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the state folder to --approver-group: %w; "+
			"keep it on a file system with ACLs, or name one group of which the service's user is a member", err), l.Close(), os.Remove(path))
	}
	s := &Server{path: path, approvers: groups, starter: starter}
	people := http.NewServeMux() // A new route belongs here, unless it can only hold a run back.
	people.HandleFunc("GET "+version+"/questions/{id}/picture", s.picture)
	people.HandleFunc("POST "+version+"/runs/{id}/resume", operate(Resume, s.Resume))
	people.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "it does not know this request; use the sallyport that started it", http.StatusNotImplemented)
	})
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+version+"/questions", s.questions)
	routes.HandleFunc("POST "+version+"/questions/{id}/answer", s.answer)
	routes.HandleFunc("GET "+version+"/runs", s.list)
	routes.HandleFunc("POST "+version+"/runs/{id}/pause", operate(Pause, s.Pause))
	routes.HandleFunc("POST "+version+"/runs/{id}/stop", operate(Stop, s.Stop))
	routes.Handle("/", s.forPeople(people))
	front := http.NewServeMux()
	front.Handle("POST "+version+"/console", s.forPeople(http.HandlerFunc(s.link))) // the one route that viewers reach
	front.Handle("/", admit(os.Geteuid(), groups, routes))
	s.http = &http.Server{
		Handler: http.MaxBytesHandler(front, maxRequest), ErrorLog: log.New(io.Discard, "", 0),
		MaxHeaderBytes: maxRequest, ReadTimeout: requestTime, IdleTimeout: requestTime,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if who, err := peerOf(conn, starter != nil); err == nil {
				return context.WithValue(ctx, peerKey{}, who)
			}
			return ctx
		},
	}
	go func() { _ = s.http.Serve(l) }() // It returns at Close.
	return s, nil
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

func reply(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // The peer may have left.
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusConflict
	if errors.Is(err, ErrNoRun) || errors.Is(err, approval.ErrNoQuestion) {
		status = http.StatusNotFound
	}
	http.Error(w, err.Error(), status)
}
