package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const notRepeated = "The same call was made just before and reached the page, so it was not made again. This is the page after it."

// unfinished is the last action, if it reached the page and its client may not know that.
type unfinished struct {
	call     [sha256.Size]byte
	requests []string // the questions about what it sent
}

// once makes an action, unless it is the retry of one that has reached the page already.
// A press that is still held has not: making it again joins its question, or spends its approval.
func (s *session) once(ctx context.Context, req *sdk.CallToolRequest, do func() error) (remark string, err error) {
	call, last := fingerprint(req.Params), s.unfinished
	s.unfinished = unfinished{}
	if last.call == call {
		if err = s.watch.awaitAnswers(ctx, last.requests); ctx.Err() != nil {
			s.unfinished = last
		}
		return notRepeated, err
	}
	err = do()
	reached, requests := err == nil, s.watch.requests()
	if err == nil {
		err = s.watch.awaitAnswers(ctx, requests)
	}
	// A client may stop waiting without telling us, and it is during a question that it would.
	gaveUp := ctx.Err() != nil
	unheard := reached && (gaveUp || s.abandoned || s.watch.answered())
	// While its request is still held the retry is the driver's, which waits on and tells how that ended.
	sent := gaveUp && len(requests) > 0 && !s.watch.anyOpen(requests)
	if unheard || sent {
		s.unfinished = unfinished{call: call, requests: requests}
	}
	s.abandoned = !reached && (s.abandoned || ctx.Err() != nil && s.watch.asked())
	return "", err
}

// fingerprint is the same for calls that differ only in spacing and the order of keys.
func fingerprint(call *sdk.CallToolParamsRaw) [sha256.Size]byte {
	var arguments any
	_ = json.Unmarshal(call.Arguments, &arguments) // They have passed the schema, or are absent.
	canonical, _ := json.Marshal([]any{call.Name, arguments})
	return sha256.Sum256(canonical)
}
