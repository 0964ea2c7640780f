package drive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"sallyport/cdpgate/frame"
)

// ErrClosed is the error of every call once the connection has ended.
var ErrClosed = errors.New("the browser has closed")

type object = map[string]any

type message struct {
	ID      int64           `json:"id"`
	Session string          `json:"sessionId"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
	Result  json.RawMessage `json:"result"`
	Error   *protocolError  `json:"error"`
}

// protocolError is a failure that the browser reported.
type protocolError struct {
	Message string `json:"message"`
}

func (e *protocolError) Error() string { return e.Message }

// link pairs commands with their replies.
type link struct {
	conn frame.Conn
	out  chan []byte
	done chan struct{}

	mu      sync.Mutex
	lastID  int64
	waiting map[int64]chan message
}

func newLink(conn frame.Conn) *link {
	return &link{conn: conn, out: make(chan []byte), done: make(chan struct{}), waiting: map[int64]chan message{}}
}

// run ends with the connection. onEvent must not wait for a reply.
func (l *link) run(onEvent func(message)) {
	defer close(l.done)
	defer func() { _ = l.conn.Close() }()
	go l.write()
	for {
		var m message
		if raw, err := l.conn.Read(); err != nil || json.Unmarshal(raw, &m) != nil {
			return
		}
		if m.Method != "" {
			onEvent(m)
			continue
		}
		l.mu.Lock()
		reply := l.waiting[m.ID]
		delete(l.waiting, m.ID)
		l.mu.Unlock()
		if reply != nil {
			reply <- m
		}
	}
}

// write has a goroutine of its own, since a gate reads nothing during a pause.
func (l *link) write() {
	for {
		select {
		case raw := <-l.out:
			if l.conn.Write(raw) != nil {
				_ = l.conn.Close()
			}
		case <-l.done:
			return
		}
	}
}

// call sends nothing if ctx has ended.
func (l *link) call(ctx context.Context, session, method string, params, result any) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	reply := make(chan message, 1)
	l.mu.Lock()
	l.lastID++
	id := l.lastID
	l.waiting[id] = reply
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.waiting, id)
	}()
	raw, err := json.Marshal(struct {
		ID      int64  `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  any    `json:"params,omitempty"`
	}{id, session, method, params})
	if err != nil {
		return err
	}
	for out := l.out; ; {
		select {
		case out <- raw:
			out = nil
		case m := <-reply:
			return m.decode(method, result)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.done:
			return ErrClosed
		}
	}
}

func (m message) decode(method string, result any) error {
	if m.Error != nil {
		if refusal := parseRefusal(m.Error.Message); refusal != nil {
			return refusal
		}
		return fmt.Errorf("%s: %w", method, m.Error)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(m.Result, result)
}
