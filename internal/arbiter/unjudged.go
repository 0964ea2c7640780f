package arbiter

import (
	"sync"

	"sallyport/proxy"
)

// unjudgedSockets are the open WebSockets whose messages a rule lets pass unread, each with the origin of its page.
type unjudgedSockets struct{ origins sync.Map }

func (s *unjudgedSockets) open(r *proxy.Request) {
	s.origins.Store(r, parsed(r.Header.Get("Origin")).Host)
}

func (s *unjudgedSockets) close(r *proxy.Request) { s.origins.Delete(r) }

// on is true if a frame or its page may have such a socket. There the network gate will not see what a press does.
func (s *unjudgedSockets) on(frame, page string) bool {
	for _, host := range s.origins.Range {
		if host == "" || host == parsed(frame).Host || host == parsed(page).Host {
			return true
		}
	}
	return false
}
