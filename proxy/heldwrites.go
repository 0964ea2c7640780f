package proxy

import (
	"net/http"
	"sync"

	"sallyport/policy"
	"sallyport/proxy/internal/h1"
	"sallyport/proxy/internal/message"
)

// maxHeldOnHTTP1 leaves two of Chromium's six connections to an HTTP/1 origin for reads.
const maxHeldOnHTTP1 = 4

// heldWrites keeps held writes from using up those connections, which would freeze the site. While an origin has that many,
// new connections to it speak HTTP/2 with the gate, and a further write is sent back, undecided, to come again on one of them.
type heldWrites struct {
	mu     sync.Mutex
	byHost map[string]*heldAtHost
}

type heldAtHost struct {
	held        int
	misdirected bool // Chromium repeats a request after one 421, and not after a second.
}

func (all *heldWrites) has(host string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byHost[host] != nil && all.byHost[host].held >= maxHeldOnHTTP1
}

// countHeld counts a request that may be held. If it has been sent back, leave is nil.
func (c *browserConn) countHeld(req *Request, w message.Reply) (leave func()) {
	reply, http1 := w.(*h1.Reply)
	if !http1 || !c.secure || c.agent || policy.Reads(req.Method) || c.gate.policy.JudgeRequest(req.Request).Verdict != policy.Ask {
		return func() {}
	}
	leave = c.gate.heldWrites.enter(req.URL.Host, reply.Reused)
	if leave == nil && reply.Reused { // Chromium takes this for a connection that had timed out.
		w.Break(message.Fail(message.Empty, "sent back"), true)
	} else if leave == nil {
		respond(w, http.StatusMisdirectedRequest, http.Header{"Connection": {"close"}}, "")
	}
	return leave
}

func (all *heldWrites) enter(host string, reused bool) (leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byHost == nil {
		all.byHost = map[string]*heldAtHost{}
	}
	if all.byHost[host] == nil {
		all.byHost[host] = &heldAtHost{}
	}
	c := all.byHost[host]
	if c.held >= maxHeldOnHTTP1 && (reused || !c.misdirected) {
		c.misdirected = c.misdirected || !reused
		return nil
	}
	c.held++
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if c.held--; c.held == 0 {
			delete(all.byHost, host)
		}
	}
}
