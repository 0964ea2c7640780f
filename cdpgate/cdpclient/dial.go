package cdpclient

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/coder/websocket"

	"sallyport/cdpgate/frame"
)

// Dial connects to a ws:// address, and reads no message of more than maxMessage bytes.
// It uses no proxy, and keeps the address, which holds a token, out of its error.
func Dial(ctx context.Context, address string, maxMessage int64) (frame.Conn, error) {
	direct := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	conn, _, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: direct}) //nolint:bodyclose // The library closes it.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, err
	}
	return Socket(conn, maxMessage), nil
}

// Socket is Dial for a caller that makes the connection itself.
func Socket(conn *websocket.Conn, maxMessage int64) frame.Conn {
	conn.SetReadLimit(maxMessage)
	return socket{conn}
}

// socket is the client's end of server.Accept.
type socket struct{ conn *websocket.Conn }

func (s socket) Read() ([]byte, error) {
	_, message, err := s.conn.Read(context.Background())
	return message, err
}

func (s socket) Write(messages ...[]byte) error {
	for _, message := range messages {
		if err := s.conn.Write(context.Background(), websocket.MessageText, message); err != nil {
			return err
		}
	}
	return nil
}

func (s socket) Close() error { return s.conn.CloseNow() }
