package proxy

import (
	"bytes"
	"net/http"

	"sallyport/internal/guard/placeholders"
	"sallyport/proxy/internal/message"
)

// Seal may be called during Decide, for a host that has a sealed credential. replies then scrubs
// what the host answers. A body that is not nil is sent in place of the browser's, and stays in memory.
func (r *Request) Seal(replies *placeholders.Replies, body []byte) {
	r.replies, r.unsealed = replies, body
}

func (r *Request) applySeal(out *message.Request, h http.Header) {
	if r.replies.Ask(h); r.unsealed != nil {
		out.Body, out.Length = bytes.NewReader(r.unsealed), int64(len(r.unsealed))
	}
}
