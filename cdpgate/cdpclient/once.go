package cdpclient

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/wire"
)

// CallOnce is Call on a connection that a gate will take over. It reads up to the reply and no further,
// so the gate finds no reply that it could take for its own. If ctx ends first, it closes conn.
func CallOnce(ctx context.Context, conn frame.Conn, session, method string, params, result any) error {
	body, err := encode(params)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	var reply *wire.Message
	lent := &lentConn{conn: conn}
	link := wire.NewLink(lent)
	link.Send(session, method, body, func(m wire.Message) { reply, lent.err = &m, io.EOF })
	link.Run(func(wire.Message) {})
	switch {
	case !stop():
		return fmt.Errorf("no reply to %s: %w", method, ctx.Err())
	case reply == nil:
		return cmp.Or(lent.err, wire.ErrClosed)
	}
	return decode(*reply, result)
}

// lentConn outlasts the link that uses it, and reads nothing once err is set.
type lentConn struct {
	conn frame.Conn
	err  error
}

func (l *lentConn) Read() (message []byte, _ error) {
	if l.err == nil {
		message, l.err = l.conn.Read()
	}
	return message, l.err
}

func (l *lentConn) Write(messages ...[]byte) error {
	l.err = l.conn.Write(messages...)
	return l.err
}

func (*lentConn) Close() error { return nil }
