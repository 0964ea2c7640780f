package shim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/frame/room"
)

const (
	maxShims       = 256
	requestTimeout = 10 * time.Second
	exitGrace      = time.Second // for a shim to print its error and exit
	acceptPause    = 50 * time.Millisecond
)

// Launch is a client's request for a browser.
type Launch struct {
	Args     []string
	Env      []string // all of it, with whatever secrets the agent has
	Profile  Folder
	Pipe     frame.Conn   // nil without --remote-debugging-pipe
	PipeEnd  *os.File     // one end of Pipe, to tell who has the other
	Listener net.Listener // nil without --remote-debugging-port
	// Ready lets the shim announce the browser, whose WebSocket has this path.
	Ready func(path string)
}

// Handler is the supervisor as a shim sees it.
type Handler interface {
	Version(ctx context.Context) (string, error)
	// Launch returns when the browser has ended. ctx ends when the shim dies or is told to stop.
	Launch(ctx context.Context, l Launch) error
	// Failed hears each error that a shim is told.
	Failed(err error)
}

// Server answers shims that run as our own user.
type Server struct {
	listener *net.UnixListener
	handler  Handler
	cancel   context.CancelFunc
	active   sync.WaitGroup
}

// Listen serves at the socket's path. Its folder is the caller's to remove.
func Listen(socket string, h Handler) (*Server, error) {
	s := &Server{handler: h}
	err := shortAddress(socket, func(address *net.UnixAddr) (err error) {
		s.listener, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot listen for the agent's browsers: %w", err)
	}
	s.listener.SetUnlinkOnClose(false) // The short address no longer means our folder.
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	s.active.Go(func() { s.accept(ctx) })
	return s, nil
}

// Close ends every launch, and waits for them.
func (s *Server) Close() {
	s.cancel()
	_ = s.listener.Close()
	s.active.Wait()
}

func (s *Server) accept(ctx context.Context) {
	slots := make(chan struct{}, maxShims)
	for ctx.Err() == nil {
		slots <- struct{}{}
		conn, err := s.listener.AcceptUnix()
		if err != nil {
			<-slots
			if !errors.Is(err, net.ErrClosed) {
				time.Sleep(acceptPause) // Out of descriptors, for now.
			}
			continue
		}
		s.active.Go(func() {
			defer func() { <-slots }()
			s.answer(ctx, conn)
		})
	}
}

func (s *Server) answer(ctx context.Context, conn *net.UnixConn) {
	defer func() { _ = conn.Close() }()
	if !ownUser(conn) {
		return
	}
	tell := func(r reply) {
		_ = conn.SetWriteDeadline(time.Now().Add(requestTimeout))
		_ = json.NewEncoder(conn).Encode(r) // A dead shim is noticed by the reader.
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_ = conn.SetReadDeadline(time.Now().Add(requestTimeout))
	req, files, err := receive(conn)
	defer func() {
		for _, file := range files {
			_ = file.Close()
		}
	}()
	if err == nil {
		_ = conn.SetReadDeadline(time.Time{})
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			cancel()
		}()
		err = s.serveRequest(ctx, req, files, tell)
	}
	if err != nil && ctx.Err() == nil {
		s.handler.Failed(err)
		tell(reply{Error: err.Error()})
		// A client stops reading stderr once its pipe closes, so the shim must print this first.
		select {
		case <-ctx.Done():
		case <-time.After(exitGrace):
		}
		return
	}
	tell(reply{Ended: true})
}

func (s *Server) serveRequest(ctx context.Context, req request, files []*os.File, tell func(reply)) error {
	if req.Problem != "" {
		return errors.New(req.Problem)
	}
	if req.WantsVersion {
		version, err := s.handler.Version(ctx)
		if err == nil {
			tell(reply{Version: version})
		}
		return err
	}
	launch := Launch{Args: req.Args, Env: req.Env, Ready: func(path string) { tell(reply{Path: path}) }}
	if req.Profile != "" {
		if !filepath.IsAbs(req.Profile) {
			return errors.New("the shim sent a relative --user-data-dir")
		}
		launch.Profile, files = Folder{Path: filepath.Clean(req.Profile), files: files[len(files)-1]}, files[:len(files)-1]
		defer context.AfterFunc(ctx, func() { _ = launch.Profile.files.Close() })() // It ends a copy.
	}
	if req.HasPipe {
		launch.Pipe, launch.PipeEnd = room.Pipe(files[0], files[1]), files[0]
	}
	if req.HasListener {
		listener, err := net.FileListener(files[len(files)-1])
		if err != nil {
			return fmt.Errorf("cannot take over the debugging port: %w", err)
		}
		defer func() { _ = listener.Close() }()
		launch.Listener = listener
	}
	return s.handler.Launch(ctx, launch)
}

func ownUser(conn *net.UnixConn) bool {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	own := false
	err = raw.Control(func(fd uintptr) {
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		own = err == nil && (peer.Uid == 0 || int(peer.Uid) == os.Geteuid())
	})
	return err == nil && own
}
