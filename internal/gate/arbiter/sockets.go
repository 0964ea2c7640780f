package arbiter

import (
	"sync"

	"sallyport/internal/text/weburl"
	"sallyport/proxy"
)

// sockets are the open WebSockets whose messages pass unread: each one's page, by its handshake.
type sockets struct{ unjudged sync.Map }

// open takes any request that is allowed.
func (s *sockets) open(r *proxy.Request, unjudged bool) {
	if unjudged {
		s.unjudged.Store(r, weburl.ParseOrEmpty(r.Header.Get("Origin")).Host)
	}
}

// close takes any request that has ended.
func (s *sockets) close(r *proxy.Request) { s.unjudged.Delete(r) }

// unjudgedOn is true if a frame or its page may have a socket whose messages pass unread. There the network gate will not see what a press does.
func (s *sockets) unjudgedOn(frame, page string) bool {
	for _, host := range s.unjudged.Range {
		if host == "" || host == weburl.ParseOrEmpty(frame).Host || host == weburl.ParseOrEmpty(page).Host {
			return true
		}
	}
	return false
}
