// Package warm starts browsers before a run asks for them: a pool for each policy of a service,
// and a single one while the agent of `run` loads.
package warm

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
	"sallyport/internal/run/chromium"
	"sallyport/internal/run/probe"
	"sallyport/proxy"
)

const maxWaiting = 1024 // connections that a warm browser may have made; Chromium keeps far fewer to one proxy

var errEnded = errors.New("its process has ended")

// Browser is a browser that was started before its run, in the box and cgroup that it will keep.
// It has no gates yet: no client reaches its pipe, and nothing answers at its proxy's port.
// It goes to one run, or is discarded.
type Browser struct {
	Box     *chromium.Browser
	Conn    frame.Conn
	Key     *proxy.Key // it trusts no other, and no other browser trusts this one
	options chromium.Options
	file    os.FileInfo // its executable, as it was at the start
	lock    *os.File    // on options.Exchange, until that is a run's
}

// start returns once the browser's process runs.
func start(ctx context.Context, stateDir string, o chromium.Options) (_ *Browser, err error) {
	b := &Browser{}
	if b.file, err = os.Stat(o.Binary.Path); err != nil {
		return nil, err
	}
	if b.Key, err = proxy.NewKey(); err != nil {
		return nil, err
	}
	if b.lock, err = lockedFolder(filepath.Join(stateDir, "warm")); err != nil {
		return nil, err
	}
	o.SPKI, o.Exchange = b.Key.SPKI(), b.lock.Name()
	b.options = o
	if b.Box, err = chromium.Start(ctx, o); err != nil {
		b.removeFolder()
		return nil, err
	}
	b.Conn = frame.Pipe(b.Box.Pipe(), b.Box.Pipe())
	return b, nil
}

// sameBrowser reports whether two starts differ only in their key and their folder.
func sameBrowser(a, b chromium.Options) bool {
	return a.Binary == b.Binary && a.Limits == b.Limits && a.Profile == b.Profile &&
		a.StartPage == b.StartPage && a.Headed == b.Headed && slices.Equal(a.Flags, b.Flags) && slices.Equal(a.Env, b.Env)
}

// outdated is an error once the browser has ended, or its executable has been replaced, as by an update.
func (b *Browser) outdated() error {
	select {
	case <-b.Box.Done():
		return cmp.Or(b.Box.Err(), errEnded)
	default:
	}
	now, err := os.Stat(b.options.Binary.Path)
	if err == nil && (!os.SameFile(now, b.file) || !now.ModTime().Equal(b.file.ModTime())) {
		err = fmt.Errorf("%s has changed", b.options.Binary.Path)
	}
	return err
}

// HandOver moves the browser's folder into a run's, where its mounts follow it, and drops
// the connections that it has made so far, so that no gate ever reads them.
func (b *Browser) HandOver(exchange string) error {
	if err := dropWaiting(b.Box.Listener()); err != nil {
		return err
	}
	if err := os.Rename(b.options.Exchange, exchange); err != nil {
		return err
	}
	_ = b.lock.Close() // It was only read.
	return nil
}

// Discard ends a browser that no run has taken.
func (b *Browser) Discard() {
	b.Box.Kill()
	_ = b.Conn.Close()
	b.removeFolder()
}

func (b *Browser) removeFolder() {
	_ = os.RemoveAll(b.options.Exchange) // A later sweep tries again.
	_ = b.lock.Close()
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

// check is an error unless the browser is up to date and its page answers.
func (b *Browser) check(ctx context.Context, timeout time.Duration) error {
	if err := b.outdated(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := probe.AskPage(ctx, b.Conn)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it did not answer within %s", timeout)
	}
	return err
}
