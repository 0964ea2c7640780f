package cdpgate

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"sallyport/cdpgate/internal/wire"
	"sallyport/policy"
)

// Brake holds back every command of every client of the gates that share it, for as long as anyone holds it.
// Replies and events still reach the clients. Its zero value is off.
type Brake struct {
	mu       sync.Mutex
	holders  map[string]bool
	released chan struct{} // nil while it is off

	turn  atomic.Pointer[turn] // nil unless a person has taken over
	turns atomic.Int64         // grows at each take-over and each hand-back
}

// Hold puts the brake on in the name of holder. Holding twice is the same as once.
func (b *Brake) Hold(holder string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.released == nil {
		b.holders, b.released = map[string]bool{}, make(chan struct{})
	}
	b.holders[holder] = true
}

// Release ends holder's hold. The brake comes off with the last.
func (b *Brake) Release(holder string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if delete(b.holders, holder); len(b.holders) == 0 && b.released != nil {
		close(b.released)
		b.released = nil
	}
}

// Holders lists, sorted, who holds the brake.
func (b *Brake) Holders() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.holders))
}

// on returns nil if the brake is off, and else a channel that closes when it comes off.
func (b *Brake) on() <-chan struct{} {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.released
}

// Await returns when the brake is off, or ctx has ended.
func (b *Brake) Await(ctx context.Context) {
	for released := b.on(); released != nil && ctx.Err() == nil; released = b.on() {
		select {
		case <-released:
		case <-ctx.Done():
		}
	}
}

func (c *client) braked() bool { return !c.person && c.gate.config.Brake.on() != nil }

// awaitRelease returns false if the client leaves first.
func (c *client) awaitRelease() bool {
	for released := c.gate.config.Brake.on(); released != nil && !c.person; released = c.gate.config.Brake.on() {
		select {
		case <-released:
			c.releases.Add(1)
		case <-c.ctx.Done():
			return false
		}
	}
	return c.ctx.Err() == nil
}

var staleRefusal = refusal(policy.ReasonPaused,
	"The run was paused while this command waited, and your client's clock could not be stopped, so it may have given up.",
	"Nothing was done. Look at the page again before you retry.")

// editingMethods act on a page as input and script do.
var editingMethods = wordSet(`DOM.setAttributeValue DOM.setAttributesAsText DOM.setFileInputFiles DOM.setNodeValue DOM.setOuterHTML
	Autofill.trigger Page.setDocumentContent Runtime.runScript WebMCP.invokeTool`)

// stale is true for an act that has waited out a hold, if its client may have given up on it meanwhile.
// While a script's world is not known, pass true: only one that names an action then counts.
func (cmd *command) stale(isolated bool) bool {
	if cmd.overtaken() {
		return true
	}
	if cmd.releases == cmd.client.releases.Load() {
		return false
	}
	acts := strings.HasPrefix(cmd.Method, "Input.") || editingMethods[cmd.Method]
	switch cmd.Method {
	case "Runtime.evaluate", "Runtime.callFunctionOn":
		acts = namesAction(cmd.Params) || !isolated && len(cmd.Params) <= maxHandScript && editsPage.Match(cmd.Params)
	case "Page.handleJavaScriptDialog": // A client that gave up has left it open, so a dismissal may pass.
		var p struct {
			Accept bool `json:"accept"`
		}
		acts = wire.Decode(cmd.Params, &p) != nil || p.Accept
	}
	return acts && !cmd.client.patient()
}

// overtaken is true for input that was aimed at the page as it was before a person had it.
func (cmd *command) overtaken() bool {
	return !cmd.client.person && cmd.turns != cmd.client.gate.config.Brake.turnsSoFar() && strings.HasPrefix(cmd.Method, "Input.")
}

// staleFailure records the refusal. It is not the agent's fault, so limits.retries does not count it.
func (cmd *command) staleFailure() *wire.Error {
	d := staleRefusal
	if cmd.overtaken() {
		d = overtakenRefusal
	}
	cmd.client.gate.config.Arbiter.Refuse(cmd.attempt(""), d)
	return &wire.Error{Code: wire.CodeServer, Message: explain(d)}
}

// sendAfterRelease is for a command that was already being judged when the brake came on.
func (cmd *command) sendAfterRelease(onReply func(wire.Message)) {
	c, size := cmd.client, int64(len(cmd.Params))
	c.queuedBytes.Add(size) // So that newer commands meet the limit.
	c.judged.Add(func() {
		defer c.queuedBytes.Add(-size)
		failure := wire.SessionGone
		for c.awaitRelease() {
			if cmd.stale(cmd.isolated) {
				failure = cmd.staleFailure()
				break
			}
			if cmd.send(onReply) {
				return
			}
		}
		// Its handler has state to undo, as for any error of the browser's.
		if m, err := wire.Peek(wire.Failed(math.MaxInt32, cmd.session.id, failure)); err == nil {
			onReply(m)
		}
	})
}
