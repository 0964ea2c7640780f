package drive

import (
	"context"
	"errors"
	"fmt"

	"sallyport/cdpgate/wire"
)

type object = map[string]any

// call tells a gate's refusal, a *Refusal, from the browser's own failure, which wraps a *wire.Error.
// Once the connection has ended, the error is wire.ErrClosed.
func (b *Browser) call(ctx context.Context, session, method string, params, result any) error {
	err := b.client.Call(ctx, session, method, params, result)
	failure, reported := errors.AsType[*wire.Error](err)
	if !reported {
		return err
	}
	if refusal := parseRefusal(failure.Message); refusal != nil {
		return refusal
	}
	return fmt.Errorf("%s: %w", method, failure)
}
