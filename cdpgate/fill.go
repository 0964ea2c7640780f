package cdpgate

import (
	"context"
	"errors"
	"slices"
	"time"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/placeholders"
)

// fillLasts is how long a page has to read a filled password.
const fillLasts = 5 * time.Second

// filled is what has been put into this browser's pages.
type filled struct {
	credentials []placeholders.Credential
	scrubber    *placeholders.Scrubber
}

// fill puts in the credential that a ruling carries, if any, just before the page is activated.
// It returns the ruling, or the refusal that takes its place.
func (t *tab) fill(ctx context.Context, at spot, decision pagestate.PressDecision) pagestate.PressDecision {
	if decision.Fill == nil || decision.Joined {
		return decision
	}
	g, c := t.gate, decision.Fill
	g.scrubFromNowOn(placeholders.Credential{Name: c.Secret, User: c.User, Password: c.Password})
	t.noteFilled()
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	// As an argument, since a debugger can ask for the text of any script.
	order := wire.Object{"origin": c.Origin, "fields": decision.Fill.Fields, "user": c.User, "password": c.Password}
	var reply struct {
		Result struct {
			Fill int `json:"value"`
		} `json:"result"`
	}
	err := errors.New("the agent has written into the document")
	if !g.isSupplied(at) {
		err = g.link.Call(ctx, at.own.id, "Runtime.callFunctionOn", wire.Object{
			"functionDeclaration": g.names.Apply("fill"), "uniqueContextId": at.world, "silent": true, "returnByValue": true,
			"arguments": []wire.Object{{"value": at.element}, {"value": order}},
		}, &reply)
	}
	if err != nil || reply.Result.Fill == 0 {
		g.order(at, "unfill", 0)
		revoke(decision)
		return t.changed("The page's address or its sign-in fields changed after the approval, so the secret was not filled in.")
	}
	go func() {
		select {
		case <-decision.Fill.Sent:
		case <-time.After(fillLasts):
		case <-t.closed:
		}
		g.order(at, "unfill", reply.Result.Fill)
	}()
	return decision
}

func (g *Gate) scrubFromNowOn(c placeholders.Credential) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var credentials []placeholders.Credential
	if before := g.filled.Load(); before != nil {
		credentials = before.credentials
	}
	if !slices.Contains(credentials, c) {
		credentials = append(slices.Clone(credentials), c)
		g.filled.Store(&filled{credentials, placeholders.PasswordScrubber(credentials...)})
	}
}

func (g *Gate) scrubbed(text string) string {
	if f := g.filled.Load(); f != nil {
		return f.scrubber.Text(text)
	}
	return text
}

// send is the one way by which a message reaches a client.
func (c *client) send(message []byte) {
	if f := c.gate.filled.Load(); f != nil {
		message = wire.Scrub(message, f.scrubber.Bytes)
	}
	c.outbox.Put(message)
}
