package mcphttp

import (
	"context"
	"errors"

	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/token"
	"sallyport/internal/tools/drive"
	"sallyport/internal/tools/mcp"
	"sallyport/internal/tools/mcprun"
	"sallyport/policy"
)

// start takes a slot for the session's run, under the policy as it is now.
func (s *session) start(context.Context) (mcp.Run, error) {
	p := s.pool
	base := p.Current()
	own := *base
	var err error
	if own.Policy, err = policy.Build(base.Policy, policy.Overrides{ReadOnly: s.token.Role != token.Author}); err != nil {
		return nil, err
	}
	var r *supervisor.Run
	if err = endpoint.ErrUnknown; !s.outdated(base.Policy) {
		r, err = p.Start(base, &own, endpoint.Caller{Name: s.caller}, map[string]any{"mode": "mcp", "role": s.token.Role})
	}
	if err != nil {
		return nil, notStarted(err)
	}
	r.OnClockHold(s.held.Store)
	s.mu.Lock()
	s.run = r
	last := s.last
	s.mu.Unlock()
	if last != nil && last.Reason != "" { // The session ended meanwhile.
		r.Halt(*last)
	}
	gone, leave := context.WithCancel(s.owner.pools.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer leave()
		last := r.Await(gone.Done())
		s.mu.Lock()
		if last.Reason == "" && s.last != nil {
			last = *s.last
		}
		s.mu.Unlock()
		p.End(r, last)
	}()
	return mcprun.New(r, func() {
		leave()
		<-ended
	}), nil
}

// notStarted words for a model why its session got no slot.
func notStarted(err error) error {
	switch {
	case errors.Is(err, endpoint.ErrFull):
		return &drive.Refusal{Reason: policy.ReasonLimit, Message: "The service is busy: it has as many runs as its --max-runs allows. Make the call again shortly."}
	case errors.Is(err, endpoint.ErrDraining):
		return &drive.Refusal{Reason: policy.ReasonDraining, Message: "The service is stopping, and starts no new run. Connect again when it is back."}
	case errors.Is(err, endpoint.ErrUnknown):
		return &drive.Refusal{Reason: policy.ReasonStopped, Message: "A reload removed or changed this session's policy. Connect again."}
	}
	return err
}
