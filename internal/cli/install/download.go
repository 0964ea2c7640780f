package install

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// download copies the archive to file, and returns its size if it has the digest that was given.
func (in Installer) download(ctx context.Context, b Build, file io.Writer) (int64, error) {
	ctx, stop := context.WithTimeoutCause(ctx, in.limits.total, fmt.Errorf("it took more than %s", in.limits.total))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(in.limits.stall, func() { cancel(fmt.Errorf("nothing arrived for %s", in.limits.stall)) })
	defer stall.Stop()
	failed := func(err error) error {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		} else if wrapper := new(url.Error); errors.As(err, &wrapper) {
			err = wrapper.Err // The wrapper repeats the URL, with its query.
		}
		return fmt.Errorf("cannot fetch %s: %w; try again, or give another --mirror", b.address(), err)
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.url.String(), nil)
	if err != nil {
		return 0, failed(err)
	}
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, failed(err)
	}
	defer func() { _ = response.Body.Close() }()
	tooLarge := fmt.Errorf("it is larger than %d MiB", in.limits.archive>>20)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return 0, fmt.Errorf("there is no %s; check that Chrome for Testing lists this version for this platform", b.address())
	case response.StatusCode != http.StatusOK:
		return 0, failed(fmt.Errorf("the server answered with status %d", response.StatusCode))
	case response.ContentLength > in.limits.archive:
		return 0, failed(tooLarge)
	}

	sum, bar := sha256.New(), &progress{out: in.Progress, total: response.ContentLength}
	defer bar.finish()
	arrived := func(n int) {
		stall.Reset(in.limits.stall)
		bar.add(n)
	}
	size, err := io.Copy(io.MultiWriter(file, sum, counter(arrived)), io.LimitReader(response.Body, in.limits.archive+1))
	if err != nil {
		return 0, failed(err)
	}
	if size > in.limits.archive {
		return 0, failed(tooLarge)
	}
	if got := hex.EncodeToString(sum.Sum(nil)); got != b.sha256 {
		return 0, fmt.Errorf("%s has the SHA-256 %s, not %s, so it was not unpacked; check the version, the platform and --headless-shell against the source of your digest",
			b.address(), got, b.sha256)
	}
	return size, nil
}

// counter is a writer that hears only how much was written.
type counter func(n int)

func (c counter) Write(p []byte) (int, error) {
	c(len(p))
	return len(p), nil
}
