package connect

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/coder/websocket"
)

const (
	maxMessage = 4 << 20 // bytes; above a command line and an --expect file
	heartbeat  = 2 * time.Second
	maxSilence = 20 * time.Second //limit:connect-silence
)

var (
	errClosed = errors.New("the connection has closed")
	errSilent = errors.New("the other side has gone silent")
)

// Link carries JSON messages. It takes one receiver, and any number of senders.
type Link struct {
	conn    *websocket.Conn
	silence time.Duration
}

// NewLink takes conn over, and sends heartbeats until it closes.
func NewLink(conn *websocket.Conn) *Link { return newLink(conn, heartbeat, maxSilence) }

func newLink(conn *websocket.Conn, beat, silence time.Duration) *Link {
	conn.SetReadLimit(maxMessage)
	l := &Link{conn: conn, silence: silence}
	go func() {
		for time.Sleep(beat); l.Send(struct{}{}) == nil; {
			time.Sleep(beat)
		}
	}()
	return l
}

// Send closes the link if the other side takes nothing.
func (l *Link) Send(message any) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if len(data) > maxMessage {
		return fmt.Errorf("a message is larger than %d MiB", maxMessage>>20)
	}
	ctx, cancel := context.WithTimeout(context.Background(), l.silence)
	defer cancel()
	if l.conn.Write(ctx, websocket.MessageText, data) != nil {
		l.Close()
		return errClosed
	}
	return nil
}

// Receive waits for a message other than a heartbeat. Silence, or anything unknown, closes the link.
func (l *Link) Receive(message any) error {
	for {
		ctx, cancel := context.WithTimeout(context.Background(), l.silence)
		_, data, err := l.conn.Read(ctx)
		silent := ctx.Err() != nil
		cancel()
		switch {
		case err != nil && silent:
			err = errSilent
		case err != nil:
			err = errClosed
		case string(data) == "{}":
			continue
		default:
			err = decode(data, message)
		}
		if err != nil {
			l.Close()
		}
		return err
	}
}

func decode(data []byte, message any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if !json.Valid(data) || decoder.Decode(message) != nil {
		return errors.New("a message is not of protocol " + Version)
	}
	return nil
}

// Finish sends a last message, and waits a few seconds at most for it to be taken.
func (l *Link) Finish(message any) {
	if l.Send(message) == nil {
		_ = l.conn.Close(websocket.StatusNormalClosure, "")
	}
	l.Close()
}

// Close ends the link at once.
func (l *Link) Close() { _ = l.conn.CloseNow() }
