package proxy

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

func TestAMessageThatIsAllowedEarlyLeavesOnlyAfterTheOneBeforeIt(t *testing.T) {
	for first, want := range map[policy.Verdict]string{policy.Allow: "12", policy.Refuse: ""} {
		secondDecided, arrived := make(chan struct{}), make(chan string, 1)
		r := (&rig{decide: func(ctx context.Context, req *Request) policy.Decision {
			if req.Method != payload.Message {
				return allowAll(ctx, req)
			}
			body, _ := req.Spool()
			text, _ := io.ReadAll(body)
			if req.AwaitTurn(ctx); string(text) == "2" {
				close(secondDecided)
				return allowAll(ctx, req)
			}
			req.PassTurn()
			select { // as if it waited for the disk
			case <-secondDecided:
			case <-ctx.Done():
			}
			return policy.Decision{Verdict: first}
		}}).start(t, func(w http.ResponseWriter, req *http.Request) {
			var all strings.Builder
			defer func() { arrived <- all.String() }()
			if c, err := websocket.Accept(w, req, nil); err == nil {
				_, _ = io.CopyN(&all, websocket.NetConn(context.Background(), c, websocket.MessageText), 2)
				_ = c.CloseNow()
			}
		})
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		c, _, err := websocket.Dial(ctx, app, &websocket.DialOptions{HTTPClient: r.newClient(false)})
		check(t, err)
		check(t, c.Write(ctx, websocket.MessageText, []byte("1")))
		check(t, c.Write(ctx, websocket.MessageText, []byte("2")))
		_, _, _ = c.Read(ctx) // It answers a close.
		cancel()
		receive(t, secondDecided)
		equal(t, "messages at the origin", receive(t, arrived), want)
		if first == policy.Refuse {
			contains(t, r.await(&r.refused, anyReport).Message, "canceled")
		}
	}
}

func TestAMessageThatHasPassedItsTurnLearnsOfAnEarlierRefusal(t *testing.T) {
	secondPassed, mayLeave := make(chan struct{}), make(chan bool, 1)
	r := (&rig{decide: func(ctx context.Context, req *Request) policy.Decision {
		if req.Method != payload.Message {
			return allowAll(ctx, req)
		}
		body, _ := req.Spool()
		req.AwaitTurn(ctx)
		if req.PassTurn(); body.Size() == 1 {
			<-secondPassed
		} else {
			close(secondPassed)
			mayLeave <- req.AwaitTurn(ctx)
		}
		return policy.Decision{Verdict: policy.Refuse}
	}}).start(t, func(w http.ResponseWriter, req *http.Request) {
		if c, err := websocket.Accept(w, req, nil); err == nil {
			_, _, _ = c.Read(context.Background())
			_ = c.CloseNow()
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	c, _, err := websocket.Dial(ctx, app, &websocket.DialOptions{HTTPClient: r.newClient(false)})
	check(t, err)
	check(t, c.Write(ctx, websocket.MessageText, []byte("1")))
	check(t, c.Write(ctx, websocket.MessageText, []byte("22")))
	_, _, _ = c.Read(ctx) // It answers a close.
	equal(t, "the second may leave", receive(t, mayLeave), false)
}
