package cdpclient

import (
	"context"
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/wire"
	"sallyport/internal/testenv"
)

func connected(t *testing.T) (ours, theirs frame.Conn) {
	a, b := net.Pipe()
	t.Cleanup(func() { _, _ = a.Close(), b.Close() })
	return frame.Pipe(a, a), frame.Pipe(b, b)
}

// answerNext answers the next command with its method's name, between two events.
func answerNext(conn frame.Conn) (method string) {
	raw, _ := conn.Read()
	command, _ := wire.ParseCommand(raw)
	_ = conn.Write(wire.Event("A.before", "", wire.Object{}), wire.Reply(command.ID, "", wire.Object{"name": command.Method}), wire.Event("A.after", "", wire.Object{}))
	return command.Method
}

func TestACallThatGaveUpBeforeItsTurnIsNeverSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := connected(t)
		c := New(ours)
		go c.Run(nil)
		for _, method := range []string{"A.stuck", "A.waiting"} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if err := c.Call(ctx, "", method, nil, nil); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s, while nobody reads: %v", method, err)
			}
			cancel()
		}
		go func() { _ = c.Call(t.Context(), "", "A.later", nil, nil) }()
		if first, second := answerNext(theirs), answerNext(theirs); first != "A.stuck" || second != "A.later" {
			t.Errorf("%s and %s were sent", first, second)
		}
	})
}

func TestCallOnceLeavesTheRestUnread(t *testing.T) {
	ours, theirs := connected(t)
	go answerNext(theirs)
	var result struct{ Name string }
	testenv.Check(t, CallOnce(t.Context(), ours, "", "A.b", nil, &result))
	next, err := ours.Read()
	testenv.Check(t, err)
	testenv.Contains(t, string(next), "A.after")
	if result.Name != "A.b" {
		t.Errorf("the result is %+v", result)
	}
}
