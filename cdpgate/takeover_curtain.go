package cdpgate

import (
	"bytes"
	"strings"
	"sync"

	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// Limits for one client. Past either it cannot be brought into step, and is disconnected at the hand-back.
const (
	maxKeptBytes = 32 << 20
	maxUnseen    = 100_000 // requests
)

// curtain is a client's connection. During a take-over it keeps back all that is written to it.
type curtain struct {
	frame.Conn
	client *client

	writing sync.Mutex
	kept    [][]byte
	bytes   int
	drawn   bool

	mu     sync.Mutex      // never held while writing
	unseen map[string]bool // requests that began during a take-over
	torn   bool
}

func (c *curtain) Write(messages ...[]byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	t := c.client.gate.config.Pause.currentTurn()
	if t == nil && !c.drawn {
		return c.Conn.Write(messages...)
	}
	if !c.drawn {
		c.drawn = true
		go c.openAfter(t)
	}
	for _, message := range messages {
		if c.bytes += len(message); c.bytes <= maxKeptBytes {
			c.kept = append(c.kept, message)
		}
	}
	return nil
}

// openAfter sends what was kept back, in order, once no person has the page.
func (c *curtain) openAfter(t *turn) {
	g := c.client.gate
	select {
	case <-t.ctx.Done():
	case <-c.client.ctx.Done():
		return
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if next := g.config.Pause.currentTurn(); next != nil {
		go c.openAfter(next)
		return
	}
	c.mu.Lock()
	torn := c.torn || c.bytes > maxKeptBytes
	c.mu.Unlock()
	kept := c.kept
	c.kept, c.bytes, c.drawn = nil, 0, false
	if torn {
		g.config.Arbiter.Refuse(Attempt{What: "client"}, refusal(policy.ReasonLimit,
			"More than 32 MiB of messages, or 100,000 requests, were kept from a client during a take-over, so it was disconnected.", "Connect again."))
		_ = c.Close()
		return
	}
	// Secrets go wherever they are. Other text goes only from queries, or a client would lose its place.
	clean := func(text []byte) []byte {
		if f := g.filled.Load(); f != nil {
			text = f.scrubber.Bytes(text)
		}
		if at := bytes.IndexAny(text, "?#"); at >= 0 {
			text = append(text[:at:at], t.typed.Bytes(text[at:])...)
		}
		return text
	}
	for i, message := range kept {
		kept[i] = wire.Scrub(message, clean)
	}
	if c.Conn.Write(kept...) != nil {
		_ = c.Close()
	}
}

// hidesRequest says whether a client is never to learn of a request. begins adds it to those.
func (c *curtain) hidesRequest(id string, begins bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if begins && len(c.unseen) >= maxUnseen {
		c.torn = true
	} else if begins {
		c.unseen[id] = true
	}
	return begins || c.unseen[id]
}

func (c *curtain) hidesAny() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.unseen) > 0
}

// structuralEvents are what a client needs to stay in step with the browser.
var structuralEvents = wordSet(`Target.attachedToTarget Target.detachedFromTarget Target.targetCreated Target.targetInfoChanged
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
func (c *client) withholds(s *session, m wire.Message) bool {
	g, taken := c.gate, c.gate.takenOver()
	if g.endsCutTrace(s, m) {
		return true
	}
	var request requestNamed
	if strings.HasPrefix(m.Method, "Network.") && (taken || c.curtain.hidesAny()) {
		_ = m.Params(&request) // Some events name none.
		sent := m.Method == "Network.requestWillBeSent"
		if c.curtain.hidesRequest(request.ID, taken && sent && len(request.Redirect) == 0) {
			return true
		}
		if sent { // The client waits for the end of its own navigation.
			return false
		}
	}
	if !taken || structuralEvents[m.Method] {
		return false
	}
	switch m.Method {
	case "Fetch.requestPaused":
		on(g, m, func(p requestNamed) { g.link.Send(s.id, "Fetch.continueRequest", wire.Object{"requestId": p.ID}, nil) })
	case "Fetch.authRequired":
		on(g, m, func(p requestNamed) {
			g.link.Send(s.id, "Fetch.continueWithAuth", wire.Object{"requestId": p.ID, "authChallengeResponse": wire.Object{"response": "Default"}}, nil)
		})
	case "Debugger.paused":
		g.link.Send(s.id, "Debugger.resume", nil, nil)
	case "Page.screencastFrame":
		on(g, m, func(p struct {
			Frame int `json:"sessionId"`
		},
		) {
			g.link.Send(s.id, "Page.screencastFrameAck", p, nil)
		})
	case "Page.javascriptDialogClosed": // It may have heard of the opening.
		s.tell(m.Method, wire.Object{"result": false, "userInput": ""})
	}
	return true
}

// namesUnseenRequest is true for a command that asks for the body of a request made during a take-over.
func (cmd *command) namesUnseenRequest() bool {
	var request requestNamed
	return (strings.HasPrefix(cmd.Method, "Network.") || strings.HasPrefix(cmd.Method, "Audits.")) &&
		wire.Decode(cmd.Params, &request) == nil && request.ID != "" && cmd.client.curtain.hidesRequest(request.ID, false)
}
