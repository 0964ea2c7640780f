package supervisor

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"

	"sallyport/cdpgate"
	"sallyport/cdpgate/frame"
	"sallyport/internal/box/browser"
)

// probe shows that a box can be made, with a browser that no client and no proxy ever
// meets. Unless version is nil, it also waits for the browser to state its version,
// with which /json/version can answer at once and without a run.
func probe(ctx context.Context, binary browser.Binary, version *cdpgate.Version) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	exchange, remove, err := newScratch()
	if err != nil {
		return err
	}
	defer remove()
	noKey := sha256.Sum256([]byte(rand.Text()))
	box, err := browser.Start(ctx, browser.Options{Binary: binary, SPKI: base64.StdEncoding.EncodeToString(noKey[:]), Exchange: exchange})
	if err != nil {
		return err
	}
	conn := frame.Pipe(box.Pipe(), box.Pipe())
	defer func() {
		box.Kill()
		_ = conn.Close()
	}()
	if version == nil {
		return nil
	}
	if err := ask(ctx, conn, call{Method: "Browser.getVersion"}, version); err != nil {
		return startFailure(ctx, box, err)
	}
	return nil
}
