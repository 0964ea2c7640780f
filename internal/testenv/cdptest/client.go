// Package cdptest drives a browser from tests in raw CDP, through the real
// `sallyport serve` or, for comparison, with no guard at all.
package cdptest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"sallyport/cdpgate/cdpclient"
	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/wire"
	"sallyport/internal/testenv"
)

// patiencePerMiB lengthens the wait for a large command: 100 MB can take Chromium 20 s, and the race detector 80 s more.
const patiencePerMiB = 2 * time.Second

// Params are a command's parameters.
type Params = map[string]any

// Message is a reply or an event.
type Message struct {
	ID        int64           `json:"id"`
	SessionID string          `json:"sessionId"`
	Method    string          `json:"method"`
	Params    json.RawMessage `json:"params"`
	Result    json.RawMessage `json:"result"`
	Error     *wire.Error     `json:"error"`
}

// Client is one CDP connection, safe for concurrent use. Its embedded Session is the root one.
type Client struct {
	Session
	calls  *cdpclient.Client
	conn   *recordingConn
	alive  context.Context
	events testenv.Journal[Message]
}

// Dial connects to a ws:// address until the test ends.
func Dial(t testing.TB, url string) *Client {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), testenv.Patience)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, url, nil) // The default client, which a test may have told whom to trust.
	if err != nil {
		t.Fatalf("connect to %s: %v", url, err)
	}
	return newClient(t, cdpclient.Socket(conn, frame.MaxMessage))
}

// Pipe speaks NUL-framed CDP until the test ends.
func Pipe(t testing.TB, r io.ReadCloser, w io.WriteCloser) *Client {
	return newClient(t, frame.Pipe(r, w))
}

func newClient(t testing.TB, conn frame.Conn) *Client {
	alive, end := context.WithCancelCause(context.Background())
	c := &Client{alive: alive}
	c.Session, c.conn = Session{client: c}, &recordingConn{Conn: conn, record: c.events.Add}
	c.calls = cdpclient.New(c.conn)
	t.Cleanup(c.Close)
	go func() {
		c.calls.Run(nil)
		end(fmt.Errorf("the CDP connection ended: %w", c.conn.err))
	}()
	return c
}

// Close ends the connection.
func (c *Client) Close() { c.calls.Close() }

// Done closes when the connection has ended.
func (c *Client) Done() <-chan struct{} { return c.alive.Done() }

// SendRaw sends bytes as they are. A reply shows among the events; use ids below 1,000,000,000.
func (c *Client) SendRaw(data []byte) error { return c.conn.writeRaw(data) }

// Events returns every message so far, of all sessions, that answered no Call.
func (c *Client) Events() []Message { return c.events.All() }

// Wait returns the first of Events, past or future, that matches.
func (c *Client) Wait(match func(Message) bool) (Message, error) {
	ctx, cancel := context.WithTimeout(c.alive, testenv.Patience)
	defer cancel()
	return c.events.Wait(ctx, match)
}

// On returns the session with this id.
func (c *Client) On(sessionID string) *Session { return &Session{client: c, ID: sessionID} }

func (c *Client) call(sessionID, method string, params any) (result json.RawMessage, err error) {
	body := []byte("{}")
	if params != nil {
		if body, err = json.Marshal(params); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(c.alive, testenv.Patience+time.Duration(len(body)>>20)*patiencePerMiB)
	defer cancel()
	err = c.calls.Call(ctx, sessionID, method, wire.Value(body), &result)
	if errors.Is(err, wire.ErrClosed) {
		<-c.alive.Done() // It has the cause.
	}
	if err != nil && ctx.Err() != nil && !errors.As(err, new(*wire.Error)) {
		return nil, fmt.Errorf("no reply to %s: %w", method, context.Cause(ctx))
	}
	return result, err
}

// recordingConn lets through only the one reply to each Call, and records every other message, so that a test sees even a stray reply.
type recordingConn struct {
	frame.Conn
	record  func(Message)
	awaited sync.Map // the ids of calls
	writing sync.Mutex
	err     error // why Read failed
}

func (r *recordingConn) Read() ([]byte, error) {
	for r.err == nil {
		var raw []byte
		if raw, r.err = r.Conn.Read(); r.err != nil {
			break
		}
		address, _ := wire.Peek(raw) // A message of another layout is recorded.
		if _, awaited := r.awaited.LoadAndDelete(address.ID); awaited {
			return raw, nil
		}
		var m Message
		if r.err = json.Unmarshal(raw, &m); r.err == nil {
			r.record(m)
		}
	}
	return nil, r.err
}

func (r *recordingConn) Write(commands ...[]byte) error {
	for _, command := range commands {
		address, _ := wire.Peek(command) // The link begins each with its id.
		r.awaited.Store(address.ID, true)
	}
	return r.writeRaw(commands...)
}

func (r *recordingConn) writeRaw(messages ...[]byte) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	return r.Conn.Write(messages...)
}
