package arbiter

import (
	"sync"

	"sallyport/proxy"
)

// sockets are the open WebSockets, by their handshakes.
type sockets struct{ judged, unjudged sync.Map }

func (a *Arbiter) openSocket(handshake *proxy.Request, unjudged bool) {
	if unjudged {
		a.sockets.unjudged.Store(handshake, parsed(handshake.Header.Get("Origin")).Host)
		return
	}
	a.sockets.judged.Store(handshake, nil)
	a.senders.JudgedSockets.Add(1)
}

// closeSocket takes any request that has ended.
func (a *Arbiter) closeSocket(r *proxy.Request) {
	a.sockets.unjudged.Delete(r)
	if _, judged := a.sockets.judged.LoadAndDelete(r); judged {
		a.senders.JudgedSockets.Add(-1)
	}
}

// unjudgedOn is true if a frame or its page may have a socket whose messages pass unread. There the network gate will not see what a press does.
func (s *sockets) unjudgedOn(frame, page string) bool {
	for _, host := range s.unjudged.Range {
		if host == "" || host == parsed(frame).Host || host == parsed(page).Host {
			return true
		}
	}
	return false
}
