package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/cdpgate/frame"
	"sallyport/internal/box/browser"
	"sallyport/proxy"
)

const (
	// abandonedAfter keeps a sweep from taking a folder that another process has made and not yet locked.
	abandonedAfter = time.Minute
	maxWaiting     = 1024 // connections that a spare may have made; Chromium keeps far fewer to one proxy
)

var errSpareEnded = errors.New("its process has ended")

// spare is a browser that was started before its run, in the box and cgroup that it will keep.
// It has no gates yet: no client reaches its pipe, and nothing answers at its proxy's port.
// It goes to one run, or is discarded.
type spare struct {
	box     *browser.Browser
	conn    frame.Conn
	key     *proxy.Key // it trusts no other, and no other browser trusts this one
	options browser.Options
	file    os.FileInfo // its executable, as it was at the start
	lock    *os.File    // on options.Exchange, until that is a run's
}

// spareSource gives a run a browser that is already running.
type spareSource interface {
	// take returns a spare that was started as o says, or nil. ctx ends with the run.
	take(ctx context.Context, o browser.Options) *spare
}

// withBox completes a client's options with what the policy decides, and by default with our own time zone and language.
func (s *Setup) withBox(o browser.Options) browser.Options {
	o.Binary, o.Limits = s.Binary, boxLimits(s.Policy.Limits)
	if o.Env == nil { // No launch asked for it.
		o.Env = os.Environ()
	}
	o.Env, _ = browser.FilterEnv(o.Env, nil)
	return o
}

// startSpare returns once the browser's process runs.
func startSpare(ctx context.Context, stateDir string, o browser.Options) (_ *spare, err error) {
	s := &spare{}
	if s.file, err = os.Stat(o.Binary.Path); err != nil {
		return nil, err
	}
	if s.key, err = proxy.NewKey(); err != nil {
		return nil, err
	}
	if s.lock, err = lockedFolder(filepath.Join(stateDir, "warm")); err != nil {
		return nil, err
	}
	o.SPKI, o.Exchange = s.key.SPKI(), s.lock.Name()
	s.options = o
	if s.box, err = browser.Start(ctx, o); err != nil {
		s.removeFolder()
		return nil, err
	}
	s.conn = frame.Pipe(s.box.Pipe(), s.box.Pipe())
	return s, nil
}

// sameBrowser reports whether two starts differ only in their key and their folder.
func sameBrowser(a, b browser.Options) bool {
	return a.Binary == b.Binary && a.Limits == b.Limits && a.Profile == b.Profile &&
		a.StartPage == b.StartPage && a.Headed == b.Headed && slices.Equal(a.Flags, b.Flags) && slices.Equal(a.Env, b.Env)
}

// outdated is an error once the browser has ended, or its executable has been replaced, as by an update.
func (s *spare) outdated() error {
	select {
	case <-s.box.Done():
		return cmp.Or(s.box.Err(), errSpareEnded)
	default:
	}
	now, err := os.Stat(s.options.Binary.Path)
	if err == nil && (!os.SameFile(now, s.file) || !now.ModTime().Equal(s.file.ModTime())) {
		err = fmt.Errorf("%s has changed", s.options.Binary.Path)
	}
	return err
}

// handOver moves the browser's folder into a run's, where its mounts follow it, and drops
// the connections that it has made so far, so that no gate ever reads them.
func (s *spare) handOver(exchange string) error {
	if err := dropWaiting(s.box.Listener()); err != nil {
		return err
	}
	if err := os.Rename(s.options.Exchange, exchange); err != nil {
		return err
	}
	_ = s.lock.Close() // It was only read.
	return nil
}

func (s *spare) discard() {
	s.box.Kill()
	_ = s.conn.Close()
	s.removeFolder()
}

func (s *spare) removeFolder() {
	_ = os.RemoveAll(s.options.Exchange) // A later sweep tries again.
	_ = s.lock.Close()
}

// dropWaiting closes, unread, every connection that waits to be accepted.
func dropWaiting(l net.Listener) error {
	raw, err := l.(*net.TCPListener).SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = raw.Control(func(listener uintptr) {
		for range maxWaiting {
			fd, _, err := unix.Accept4(int(listener), unix.SOCK_CLOEXEC)
			switch {
			case err == nil:
				_ = unix.Close(fd)
			case errors.Is(err, unix.EAGAIN):
				return
			case !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ECONNABORTED):
				failure = os.NewSyscallError("accept4", err)
				return
			}
		}
		failure = errors.New("it makes connections of its own without end")
	})
	return errors.Join(err, failure)
}

// lockedFolder makes a folder in parent, and removes those there that a killed process left.
func lockedFolder(parent string) (*os.File, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	others, _ := os.ReadDir(parent) // A fault shows below.
	for _, other := range others {
		if info, err := other.Info(); err == nil && info.IsDir() && time.Since(info.ModTime()) > abandonedAfter {
			if folder, err := lockFolder(filepath.Join(parent, other.Name())); err == nil {
				_, _ = os.RemoveAll(folder.Name()), folder.Close()
			}
		}
	}
	path, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, err
	}
	return lockFolder(path)
}

func lockFolder(path string) (*os.File, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(os.NewSyscallError("flock", err), folder.Close())
	}
	return folder, nil
}

// takeSpare returns a spare that now belongs to the run, with its folder at o.Exchange, or nil.
func (r *Run) takeSpare(o browser.Options) *spare {
	if r.spares == nil {
		return nil
	}
	s := r.spares.take(r.ctx, o)
	if s == nil {
		return nil
	}
	if err := s.handOver(o.Exchange); err != nil {
		r.Notices.Warn("a browser that was started ahead cannot be used, so another starts: %v", err)
		s.discard()
		return nil
	}
	return s
}
