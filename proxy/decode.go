package proxy

import (
	"context"
	"fmt"
	"sync/atomic"

	"sallyport/internal/gate/payload"
)

const (
	maxDecoded   = 128 << 20 // bytes that one gate's decoded requests keep together //limit:held-text
	maxDecodings = 2         // long or compressed bodies at once; more wait
)

var errDecodedFull = fmt.Errorf("%w (the limit is %d MiB of text for all held requests together)", errBodyTooLarge, maxDecoded>>20)

// decoding bounds the memory of decoded requests. It is ours and not the browser's, so no cgroup
// limits it, and a few kilobytes of gzip can ask for megabytes.
type decoding struct {
	turns chan struct{}
	kept  atomic.Int64
}

// Decode spools the request and reads it, once. It may be called during Decide.
func (r *Request) Decode(ctx context.Context) (*payload.Payload, error) {
	if r.decoded != nil {
		return r.decoded, nil
	}
	body, err := r.Spool()
	if err != nil {
		return nil, err
	}
	if r.body == nil {
		r.decoded = new(payload.Decode(r.Head(), body))
		return r.decoded, nil
	}
	shared := &r.body.spool.decoding
	if body.Size() > memoryBody || len(r.Header.Values("Content-Encoding")) > 0 {
		select {
		case shared.turns <- struct{}{}:
			defer func() { <-shared.turns }()
		case <-ctx.Done():
			return nil, errBodyCutShort
		}
	}
	decoded := payload.Decode(r.Head(), body)
	if size := decoded.Memory(); shared.kept.Add(size) > maxDecoded {
		shared.kept.Add(-size)
		return nil, errDecodedFull
	}
	r.decoded, r.body.decoded = &decoded, decoded.Memory()
	return r.decoded, nil
}
