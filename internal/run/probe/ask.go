package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sallyport/cdpgate/browserinfo"
	"sallyport/cdpgate/cdpclient"
	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/wire"
)

const pagePoll = 20 * time.Millisecond

var errNoPage = errors.New("it has no page")

// AskVersion has the browser state its version.
func AskVersion(ctx context.Context, conn frame.Conn, version *browserinfo.Version) error {
	return ask(ctx, conn, "", "Browser.getVersion", nil, version)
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
	if err := ask(ctx, conn, "", "Target.getTargets", pages, &found); err != nil || len(found.TargetInfos) == 0 {
		return cmp.Or(err, errNoPage)
	}
	var attached struct{ SessionID string }
	page := map[string]any{"targetId": found.TargetInfos[0].TargetID, "flatten": true}
	if err := ask(ctx, conn, "", "Target.attachToTarget", page, &attached); err != nil {
		return err
	}
	if err := ask(ctx, conn, attached.SessionID, "Runtime.evaluate", map[string]any{"expression": "0"}, nil); err != nil {
		return err
	}
	return ask(ctx, conn, "", "Target.detachFromTarget", map[string]any{"sessionId": attached.SessionID}, nil)
}

// ask bounds what it repeats of the browser's words.
func ask(ctx context.Context, conn frame.Conn, session, method string, params, result any) error {
	err := cdpclient.CallOnce(ctx, conn, session, method, params, result)
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		return fmt.Errorf("%s: %.200q", method, failure.Message)
	}
	return err
}
