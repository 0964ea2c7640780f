package supervisor

import (
	"context"
	"os"

	"sallyport/internal/box/browser"
	"sallyport/internal/run/chromium"
	"sallyport/internal/run/warm"
)

// WarmSource gives a run a browser that is already running.
type WarmSource interface {
	// Take returns a browser that was started as o says, or nil. ctx ends with the run.
	Take(ctx context.Context, o chromium.Options) *warm.Browser
}

// withBox completes a client's options with what the policy decides, and by default with our own time zone and language.
func (s *Setup) withBox(o chromium.Options) chromium.Options {
	o.Binary, o.Limits = s.Binary, boxLimits(s.Policy.Limits)
	if o.Env == nil { // No launch asked for it.
		o.Env = os.Environ()
	}
	o.Env, _ = browser.FilterEnv(o.Env, nil)
	return o
}

// takeWarm returns a browser that now belongs to the run, with its folder at o.Exchange, or nil.
func (r *Run) takeWarm(o chromium.Options) *warm.Browser {
	if r.Warm == nil {
		return nil
	}
	b := r.Warm.Take(r.ctx, o)
	if b == nil {
		return nil
	}
	if err := b.HandOver(o.Exchange); err != nil {
		r.Notices.Warn("a browser that was started ahead cannot be used, so another starts: %v", err)
		b.Discard()
		return nil
	}
	return b
}

// WarmSpec describes the browser that a run starts when no launch says otherwise.
func (s *Setup) WarmSpec() warm.Spec {
	return warm.Spec{
		Policy: s.Policy.Name, StateDir: s.StateDir, Options: s.withBox(chromium.Options{StartPage: true}), Counters: s.Counters, Notices: s.Notices,
	}
}
