package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/frame"
)

const pagePoll = 20 * time.Millisecond

var errNoPage = errors.New("it has no page")

// call is a DevTools command to a browser that has no CDP gate yet.
type call struct {
	ID      int            `json:"id"`
	Session string         `json:"sessionId,omitempty"`
	Method  string         `json:"method"`
	Params  map[string]any `json:"params,omitempty"`
}

// ask sends one command and waits for its reply, so none is left for a later gate to take for its own.
// If ctx ends first, it closes conn.
func ask(ctx context.Context, conn frame.Conn, c call, result any) (err error) {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer func() {
		if !stop() {
			err = fmt.Errorf("no reply to %s: %w", c.Method, ctx.Err())
		}
	}()
	c.ID = 1
	message, err := json.Marshal(c)
	if err == nil {
		err = conn.Write(message)
	}
	var reply struct {
		ID     int
		Result json.RawMessage
		Error  *struct{ Message string }
	}
	for err == nil && reply.ID != c.ID {
		if message, err = conn.Read(); err == nil {
			err = json.Unmarshal(message, &reply)
		}
	}
	switch {
	case err != nil:
		return err
	case reply.Error != nil:
		return fmt.Errorf("%s: %.200q", c.Method, reply.Error.Message)
	case result == nil:
		return nil
	}
	return json.Unmarshal(reply.Result, result)
}

// AskVersion has the browser state its version.
func AskVersion(ctx context.Context, conn frame.Conn, version *cdpgate.Version) error {
	return ask(ctx, conn, call{Method: "Browser.getVersion"}, version)
}

// AwaitPage is AskPage for a browser that is still opening its page.
func AwaitPage(ctx context.Context, conn frame.Conn) error {
	for {
		if err := AskPage(ctx, conn); !errors.Is(err, errNoPage) {
			return err
		}
		time.Sleep(pagePoll) // The next question sees the end of ctx.
	}
}

// AskPage shows that a browser's one page runs a script. A browser answers for itself even when its page has crashed.
func AskPage(ctx context.Context, conn frame.Conn) error {
	var found struct {
		TargetInfos []struct{ TargetID string }
	}
	pages := map[string]any{"filter": []map[string]any{{"type": "page"}}}
	if err := ask(ctx, conn, call{Method: "Target.getTargets", Params: pages}, &found); err != nil || len(found.TargetInfos) == 0 {
		return cmp.Or(err, errNoPage)
	}
	var attached struct{ SessionID string }
	page := map[string]any{"targetId": found.TargetInfos[0].TargetID, "flatten": true}
	if err := ask(ctx, conn, call{Method: "Target.attachToTarget", Params: page}, &attached); err != nil {
		return err
	}
	if err := ask(ctx, conn, call{Session: attached.SessionID, Method: "Runtime.evaluate", Params: map[string]any{"expression": "0"}}, nil); err != nil {
		return err
	}
	return ask(ctx, conn, call{Method: "Target.detachFromTarget", Params: map[string]any{"sessionId": attached.SessionID}}, nil)
}
