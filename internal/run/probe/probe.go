// Package probe checks that a browser starts and answers, before it has a CDP gate.
package probe

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"time"

	"sallyport/cdpgate/browserinfo"
	"sallyport/cdpgate/frame"
	"sallyport/internal/run/chromium"
	"sallyport/internal/run/scratch"
)

const (
	// StartTimeout is a browser's time to start and answer.
	StartTimeout = time.Minute //limit:browser-start
	// CloseTimeout is a browser's time to save its profile. Clients wait 3 s or more after SIGTERM.
	CloseTimeout = 2500 * time.Millisecond //limit:browser-close
)

// Box shows that a box can be made for the browser. It does not wait for an answer.
func Box(ctx context.Context, binary chromium.Binary) error { return startOnce(ctx, binary, nil) }

// Browser starts the browser in a box as a run would, and waits for it to answer.
func Browser(ctx context.Context, binary chromium.Binary) error {
	_, err := Version(ctx, binary)
	return err
}

// Version is Browser, and returns what /json/version can then answer at once and without a run.
func Version(ctx context.Context, binary chromium.Binary) (version browserinfo.Version, err error) {
	err = startOnce(ctx, binary, &version)
	return version, err
}

// startOnce starts a browser that no client and no proxy ever meets, and ends it. Unless version is nil, it fills that in.
func startOnce(ctx context.Context, binary chromium.Binary, version *browserinfo.Version) error {
	ctx, cancel := context.WithTimeout(ctx, StartTimeout)
	defer cancel()
	exchange, remove, err := scratch.New()
	if err != nil {
		return err
	}
	defer remove()
	noKey := sha256.Sum256([]byte(rand.Text()))
	box, err := chromium.Start(ctx, chromium.Options{Binary: binary, SPKI: base64.StdEncoding.EncodeToString(noKey[:]), Exchange: exchange})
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
	if err := AskVersion(ctx, conn, version); err != nil {
		return StartFailure(ctx, box, err)
	}
	return nil
}

// StartFailure ends a browser that did not answer, and prefers its own account of why.
func StartFailure(ctx context.Context, box *chromium.Browser, err error) error {
	_ = box.Pipe().Close()
	select {
	case <-box.Done():
	case <-ctx.Done():
	case <-time.After(CloseTimeout):
	}
	box.Kill()
	if box.Err() != nil {
		return box.Err()
	}
	return fmt.Errorf("the browser did not start: %w", err)
}
