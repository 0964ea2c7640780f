// Package systemd takes the sockets that a service manager passed, and tells it how the service is.
// Without a manager it does nothing.
package systemd

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	"github.com/coreos/go-systemd/v22/daemon"

	"sallyport/internal/box/ownport"
)

// Manager is the service manager that started us, if any.
type Manager struct {
	listeners map[string]net.Listener
}

// Find takes over the passed sockets, each of which must have one of these names.
// A lone socket with another name is taken for the first.
func Find(names ...string) (*Manager, error) {
	m := &Manager{listeners: map[string]net.Listener{}}
	files := activation.Files(true)
	for _, file := range files {
		name := file.Name()
		if len(files) == 1 && !slices.Contains(names, name) {
			name = names[0]
		}
		listener, err := net.FileListener(file)
		_ = file.Close() // The listener has its own descriptor.
		if _, tcp := listener.(*net.TCPListener); err != nil || !tcp {
			return nil, fmt.Errorf("systemd's socket %q is not a TCP listener; give it ListenStream=ADDRESS:PORT and Accept=no", name)
		}
		if !slices.Contains(names, name) || m.listeners[name] != nil {
			return nil, fmt.Errorf("systemd's socket %q is unknown or repeated; give each socket a unit of its own, with FileDescriptorName= one of %s",
				name, strings.Join(names, ", "))
		}
		m.listeners[name] = ownport.Marked(listener)
	}
	return m, nil
}

// Listener returns the passed socket of that name, or nil.
func (m *Manager) Listener(name string) net.Listener { return m.listeners[name] }

// Ready says that the service answers.
func (m *Manager) Ready() { notify(daemon.SdNotifyReady) }

// Stopping says that the service has begun to stop.
func (m *Manager) Stopping() { notify(daemon.SdNotifyStopping) }

// Watch feeds the watchdog for as long as status returns, and shows that text in `systemctl status`.
func (m *Manager) Watch(status func() string) (stop func()) {
	limit, err := daemon.SdWatchdogEnabled(false)
	if err != nil || limit == 0 {
		return func() {}
	}
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(limit / 4)
		defer ticker.Stop()
		for {
			notify(daemon.SdNotifyWatchdog + "\nSTATUS=" + status())
			select {
			case <-done:
				return
			case <-ticker.C:
			}
		}
	}()
	return func() { close(done) }
}

// notify ignores failure: the manager then acts on the silence.
func notify(state string) { _, _ = daemon.SdNotify(false, state) }
