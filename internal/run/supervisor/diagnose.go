package supervisor

import (
	"context"

	"sallyport/cdpgate"
	"sallyport/internal/box/browser"
)

// TryBrowser starts the browser in a box as a run would, and waits for it to answer.
func TryBrowser(ctx context.Context, binary browser.Binary) error {
	return probe(ctx, binary, &cdpgate.Version{})
}
