package supervisor

import (
	"context"
	"errors"

	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/token"
	"sallyport/internal/tools/drive"
	"sallyport/internal/tools/mcp"
	"sallyport/policy"
)

func toolRefusal(reason policy.Reason, message string) error {
	return &drive.Refusal{Reason: reason, Message: message}
}

// start takes a slot for the session's run, under the policy as it is now.
func (s *toolSession) start(context.Context) (mcp.Run, error) {
	p := s.pool
	base := p.current.Load()
	own := *base
	var err error
	if own.Policy, err = policy.Build(base.Policy, policy.Overrides{ReadOnly: s.token.Role != token.Author}); err != nil {
		return nil, err
	}
	p.mu.Lock()
	if err = endpoint.ErrUnknown; !s.outdated(base.Policy) {
		err = p.takeSlot()
	}
	p.mu.Unlock()
	switch {
	case errors.Is(err, endpoint.ErrFull):
		return nil, toolRefusal(policy.ReasonLimit, "The service is busy: it has as many runs as its --max-runs allows. Make the call again shortly.")
	case errors.Is(err, endpoint.ErrDraining):
		return nil, toolRefusal(policy.ReasonDraining, "The service is stopping, and starts no new run. Connect again when it is back.")
	case err != nil:
		return nil, toolRefusal(policy.ReasonStopped, "A reload removed or changed this session's policy. Connect again.")
	}
	r, err := p.begin(base, &own, endpoint.Caller{Name: s.caller}, map[string]any{"mode": "mcp", "role": s.token.Role})
	if err != nil {
		return nil, err
	}
	r.OnClockHold(s.held.Store)
	s.mu.Lock()
	s.run = r
	last := s.last
	s.mu.Unlock()
	if last != nil && last.Reason != "" { // The session ended meanwhile.
		r.Halt(*last)
	}
	gone, leave := context.WithCancel(p.ctx)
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
		p.closeRun(r, last)
	}()
	return r.forTools(func() {
		leave()
		<-ended
	}), nil
}
