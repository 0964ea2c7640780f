package takeover

import (
	"bytes"
	"strings"
	"sync"

	"sallyport/cdpgate"
	"sallyport/cdpgate/credentials"
	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/internal/marks"
	"sallyport/cdpgate/pause"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// Limits for one client. Past either it cannot be brought into step, and is disconnected at the hand-back.
const (
	maxKeptBytes = 32 << 20 //limit:takeover-buffer
	maxUnseen    = 100_000  // requests
)

// eventBuffer is a client's connection. During a take-over it keeps back all that is written to it.
type eventBuffer struct {
	frame.Conn
	browser *Browser
	peer    *cdpgate.Peer

	writing sync.Mutex
	kept    [][]byte
	bytes   int
	keeping bool

	mu         sync.Mutex      // never held while writing
	unseen     map[string]bool // requests that began during a take-over
	overflowed bool
}

func (b *Browser) bufferFor(peer *cdpgate.Peer, conn frame.Conn) frame.Conn {
	c := cdpgate.Local[eventBuffer](peer)
	c.Conn, c.browser, c.peer, c.unseen = conn, b, peer, map[string]bool{}
	return c
}

func (c *eventBuffer) Write(messages ...[]byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	t := c.browser.config.Pause.Turn()
	if t == nil && !c.keeping {
		return c.Conn.Write(messages...)
	}
	if !c.keeping {
		c.keeping = true
		go c.flushAfter(t)
	}
	for _, message := range messages {
		if c.bytes += len(message); c.bytes <= maxKeptBytes {
			c.kept = append(c.kept, message)
		}
	}
	return nil
}

// HasRoom is false while flushAfter writes, since a Write would then wait for the client to read all that was kept.
func (c *eventBuffer) HasRoom(size int) bool {
	if !c.writing.TryLock() {
		return false
	}
	defer c.writing.Unlock()
	inner, tells := c.Conn.(frame.Prompt)
	return tells && !c.keeping && inner.HasRoom(size)
}

// flushAfter sends what was kept back, in order, once no person has the page.
func (c *eventBuffer) flushAfter(t *pause.Turn) {
	b := c.browser
	select {
	case <-t.Context().Done():
	case <-c.peer.Context().Done():
		return
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if next := b.config.Pause.Turn(); next != nil {
		go c.flushAfter(next)
		return
	}
	c.mu.Lock()
	overflowed := c.overflowed || c.bytes > maxKeptBytes
	c.mu.Unlock()
	kept := c.kept
	c.kept, c.bytes, c.keeping = nil, 0, false
	if overflowed {
		b.gate.Arbiter.Refuse(cdpgate.Attempt{What: "client"}, cdpgate.Refusal(policy.ReasonLimit,
			"More than 32 MiB of messages, or 100,000 requests, were kept from a client during a take-over, so it was disconnected.", "Connect again."))
		_ = c.Close()
		return
	}
	// Secrets go wherever they are. Other text goes only from queries, or a client would lose its place.
	typed := cdpgate.Local[turn](t).typed
	clean := func(text []byte) []byte {
		text = b.config.Secrets.Bytes(text)
		if at := bytes.IndexAny(text, "?#"); at >= 0 {
			text = append(text[:at:at], typed.Bytes(text[at:])...)
		}
		return text
	}
	for i, message := range kept {
		kept[i] = credentials.ScrubMessage(message, clean)
	}
	if c.Conn.Write(kept...) != nil {
		_ = c.Close()
	}
}

// hidesRequest says whether a client is never to learn of a request. begins adds it to those.
func (c *eventBuffer) hidesRequest(id string, begins bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if begins && len(c.unseen) >= maxUnseen {
		c.overflowed = true
	} else if begins {
		c.unseen[id] = true
	}
	return begins || c.unseen[id]
}

func (c *eventBuffer) hidesAny() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.unseen) > 0
}

// structuralEvents are what a client needs to stay in step with the browser.
var structuralEvents = marks.Set(`Target.attachedToTarget Target.detachedFromTarget Target.targetCreated Target.targetInfoChanged
	Target.targetDestroyed Target.targetCrashed Inspector.detached Inspector.targetCrashed Inspector.targetReloadedAfterCrash
	Runtime.executionContextCreated Runtime.executionContextDestroyed Runtime.executionContextsCleared DOM.documentUpdated
	Page.frameAttached Page.frameDetached Page.frameSubtreeWillBeDetached Page.frameNavigated Page.navigatedWithinDocument
	Page.frameStartedLoading Page.frameStoppedLoading Page.documentOpened Page.lifecycleEvent Page.domContentEventFired Page.loadEventFired
	Page.downloadWillBegin Page.downloadProgress Browser.downloadWillBegin Browser.downloadProgress Tracing.tracingComplete
	Network.responseReceived Network.loadingFinished Network.loadingFailed`)

type requestNamed struct {
	ID       string     `json:"requestId"`
	Redirect wire.Value `json:"redirectResponse"`
}

// withholds is true for an event that a client never gets because of a take-over.
// If the page would wait for the client's answer, the gate gives it.
func (b *Browser) withholds(e cdpgate.Event) bool {
	s, taken := e.Session, b.config.Pause.TakenOver()
	if b.endsCutTrace(e) {
		return true
	}
	if c := cdpgate.Local[eventBuffer](s.Peer()); strings.HasPrefix(e.Method, "Network.") && (taken || c.hidesAny()) {
		var request requestNamed
		_ = e.Params(&request) // Some events name none.
		sent := e.Method == "Network.requestWillBeSent"
		if c.hidesRequest(request.ID, taken && sent && len(request.Redirect) == 0) {
			return true
		}
		if sent { // The client waits for the end of its own navigation.
			return false
		}
	}
	if !taken || structuralEvents[e.Method] {
		return false
	}
	switch e.Method {
	case "Fetch.requestPaused":
		cdpgate.On(e, func(p requestNamed) { s.Send("Fetch.continueRequest", wire.Object{"requestId": p.ID}, nil) })
	case "Fetch.authRequired":
		cdpgate.On(e, func(p requestNamed) {
			s.Send("Fetch.continueWithAuth", wire.Object{"requestId": p.ID, "authChallengeResponse": wire.Object{"response": "Default"}}, nil)
		})
	case "Debugger.paused":
		s.Send("Debugger.resume", nil, nil)
	case "Page.screencastFrame":
		cdpgate.On(e, func(p struct {
			Frame int `json:"sessionId"`
		},
		) {
			s.Send("Page.screencastFrameAck", p, nil)
		})
	case "Page.javascriptDialogClosed": // It may have heard of the opening.
		s.Tell(e.Method, wire.Object{"result": false, "userInput": ""})
	}
	return true
}

// hideUnseenRequests fails a command that asks for the body of a request made during a take-over.
func hideUnseenRequests(cmd *cdpgate.Command, next func()) {
	var request requestNamed
	if (strings.HasPrefix(cmd.Method(), "Network.") || strings.HasPrefix(cmd.Method(), "Audits.")) &&
		wire.Decode(cmd.Params(), &request) == nil && request.ID != "" && cdpgate.Local[eventBuffer](cmd.Peer()).hidesRequest(request.ID, false) {
		cmd.Fail(&wire.Error{Code: wire.CodeServer, Message: "No resource with given identifier found"})
		return
	}
	next()
}
