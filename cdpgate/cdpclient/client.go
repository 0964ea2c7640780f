// Package cdpclient is wire.Link for all who speak CDP and are not the gate: the tools, the probe, the demo and the tests.
// It judges nothing, so it reads and writes JSON as leniently as encoding/json does.
package cdpclient

import (
	"context"
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/wire"
)

// lenient reads names and strings as encoding/json does, which takes twice as long over a page's snapshot.
var lenient = jsonv2.JoinOptions(jsonv2.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Event is a message that answers no command.
type Event struct {
	Session string `json:"sessionId"`
	Method  string
	Params  json.RawMessage
}

// Client is one connection, safe for concurrent use.
type Client struct {
	link    *wire.Link
	writing chan struct{} // full while a command is being written
}

// New takes conn over. Nothing is read until Run.
func New(conn frame.Conn) *Client {
	// The link would delay events to save wake-ups if it saw that conn has a buffer.
	return &Client{link: wire.NewLink(struct{ frame.Conn }{conn}), writing: make(chan struct{}, 1)}
}

// Run reads until the connection ends. onEvent may be nil, and must not wait for a reply.
func (c *Client) Run(onEvent func(Event)) {
	c.link.Run(func(m wire.Message) {
		if onEvent == nil {
			return
		}
		var e Event
		if json.Unmarshal(m.Raw, &e) != nil {
			c.Close()
			return
		}
		onEvent(e)
	})
}

// Close ends the connection.
func (c *Client) Close() { c.link.Close() }

// Done closes when Run has returned.
func (c *Client) Done() <-chan struct{} { return c.link.Done() }

// Call sends a command, and decodes its result into result unless that is nil. A failure that the other
// side reports is a *wire.Error. Call returns when ctx ends, even if the other side reads nothing, as a
// gate does during a pause; a command that still waited for its turn is then never sent.
func (c *Client) Call(ctx context.Context, session, method string, params, result any) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	body, err := encode(params)
	if err != nil {
		return err
	}
	reply := make(chan wire.Message, 1)
	for turn := c.writing; err == nil; {
		select {
		case turn <- struct{}{}:
			turn = nil
			go func() {
				defer func() { <-c.writing }()
				c.link.Send(session, method, body, func(m wire.Message) { reply <- m })
			}()
		case m := <-reply:
			return decode(m, result)
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-c.Done():
			err = wire.ErrClosed
		}
	}
	if len(reply) > 0 { // The reply to Browser.close comes just before the end.
		return decode(<-reply, result)
	}
	return err
}

// encode passes a wire.Value on as it is.
func encode(params any) (any, error) {
	if _, encoded := params.(wire.Value); encoded || params == nil {
		return params, nil
	}
	body, err := json.Marshal(params)
	return wire.Value(body), err
}

func decode(m wire.Message, result any) error {
	if failure := m.Failure(); failure != nil {
		return failure
	}
	if result == nil {
		return nil
	}
	return jsonv2.Unmarshal(m.Raw, &struct{ Result any }{result}, lenient)
}
