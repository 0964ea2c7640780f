package wire

import (
	"context"
	"errors"
	"math"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"sallyport/cdpgate/frame"
)

// Ids start with ten digits so that a client's id fits over one without moving the payload.
const firstID = 1_000_000_000

// ErrClosed ends every call once the browser is gone.
var ErrClosed = errors.New("the browser has closed")

// SessionGone is Chromium's answer for a session that has ended.
var SessionGone = &Error{CodeNoSession, "Session with given id not found."}

// Link is the one connection to the browser, shared by the gate and all its clients.
type Link struct {
	// LastWords, if set before Run, may give an error's text for what is pending when the browser has gone.
	LastWords func() string

	conn frame.Conn
	done chan struct{}

	writing sync.Mutex

	mu      sync.Mutex
	lastID  int64
	pending map[int64]waiter
}

type waiter struct {
	session string
	onReply func(Message)
}

// NewLink wraps the browser's connection. Nothing is read until Run.
func NewLink(conn frame.Conn) *Link {
	return &Link{conn: conn, done: make(chan struct{}), lastID: firstID, pending: map[int64]waiter{}}
}

// Run reads until the browser closes or sends something unreadable. Events and replies are
// handled on this goroutine, in the browser's order, so a handler must never wait for a reply.
func (l *Link) Run(onEvent func(Message)) {
	defer close(l.done)
	defer l.failPending()
	defer l.Close()
	for {
		raw, err := l.conn.Read()
		if err != nil {
			return
		}
		if unaddressed(raw) {
			continue
		}
		m, err := Peek(raw)
		if err != nil {
			return
		}
		if m.Method != "" {
			onEvent(m)
		} else if w, ok := l.take(m.ID); ok {
			w.onReply(m)
		}
	}
}

// Done is closed when Run has returned.
func (l *Link) Done() <-chan struct{} { return l.done }

// Close ends the connection, and with it the browser.
func (l *Link) Close() { _ = l.conn.Close() }

// Send writes one command in a new envelope. params is nil, a Value that was parsed
// before, or something to encode. onReply may be nil.
func (l *Link) Send(session, method string, params any, onReply func(Message)) {
	body, parsed := params.(Value)
	if params == nil {
		body = Value("{}")
	} else if !parsed {
		body = Encode(params)
	}
	message := append(make([]byte, 0, len(body)+len(method)+len(session)+64), idPrefix...)
	message = strconv.AppendInt(message, l.expect(session, onReply), 10)
	message, _ = jsontext.AppendQuote(append(message, `,"method":`...), method) // It mends bad UTF-8, its only error.
	if session != "" {
		message, _ = jsontext.AppendQuote(append(message, `,"sessionId":`...), session)
	}
	message = append(append(append(message, `,"params":`...), body...), '}')

	l.writing.Lock()
	defer l.writing.Unlock()
	if l.conn.Write(message) != nil {
		l.Close()
	}
}

// Pending is a command whose reply may not have come yet.
type Pending struct {
	link  *Link
	reply chan Message
}

// Begin sends a command now, to be awaited later.
func (l *Link) Begin(session, method string, params any) Pending {
	p := Pending{l, make(chan Message, 1)}
	l.Send(session, method, params, func(m Message) { p.reply <- m })
	return p
}

// Wait decodes the result into result, which may be nil. It succeeds at most once.
func (p Pending) Wait(ctx context.Context, result any) error {
	select {
	case m := <-p.reply:
		return m.Result(result)
	case <-p.link.done:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Call sends a command and waits for its result.
func (l *Link) Call(ctx context.Context, session, method string, params, result any) error {
	return l.Begin(session, method, params).Wait(ctx, result)
}

// Abandon fails what is pending on a session that has ended: Chromium will never answer it.
func (l *Link) Abandon(session string) {
	l.fail(SessionGone, func(w waiter) bool { return w.session == session })
}

func (l *Link) failPending() {
	if l.LastWords == nil {
		return
	}
	if text := l.LastWords(); text != "" {
		// With any other code, Playwright throws if it has already given the command up.
		l.fail(&Error{CodeNoSession, text}, func(waiter) bool { return true })
	}
}

func (l *Link) fail(with *Error, chosen func(waiter) bool) {
	abandoned := map[int64]waiter{}
	l.mu.Lock()
	for id, w := range l.pending {
		if chosen(w) {
			abandoned[id] = w
			delete(l.pending, id)
		}
	}
	l.mu.Unlock()
	for id, w := range abandoned {
		if m, err := Peek(Failed(id, "", with)); err == nil {
			w.onReply(m)
		}
	}
}

func (l *Link) expect(session string, onReply func(Message)) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	for taken := true; taken; _, taken = l.pending[l.lastID] {
		if l.lastID++; l.lastID > math.MaxInt32 {
			l.lastID = firstID
		}
	}
	if onReply != nil {
		l.pending[l.lastID] = waiter{session, onReply}
	}
	return l.lastID
}

func (l *Link) take(id int64) (waiter, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w, ok := l.pending[id]
	delete(l.pending, id)
	return w, ok
}
