package proxy

import (
	"bytes"
	"io"
	"net/http"

	"sallyport/internal/seal"
)

// Seal may be called during Decide, for a host that has a sealed credential. replies then scrubs
// what the host answers. A body that is not nil is sent in place of the browser's, and stays in memory.
func (r *Request) Seal(replies *seal.Replies, body []byte) { r.replies, r.unsealed = replies, body }

func (r *Request) applySeal(out *http.Request) {
	r.replies.Ask(out.Header)
	if r.unsealed == nil {
		return
	}
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(r.unsealed)), nil }
	out.Body, out.ContentLength, out.TransferEncoding = io.NopCloser(bytes.NewReader(r.unsealed)), int64(len(r.unsealed)), nil
}
