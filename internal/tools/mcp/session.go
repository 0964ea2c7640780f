package mcp

import (
	"context"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/tools/drive"
	"sallyport/policy"
)

const maxWaiting = 16 // calls behind the one under way //limit:waiting-calls

// session is one client's tools and its run.
type session struct {
	config Config
	life   context.Context
	end    context.CancelFunc
	slots  chan struct{} // one for each call that is under way or waiting
	turn   chan struct{} // held by the call under way
	closed sync.Once

	started chan struct{} // closed once run is set
	run     Run           // may be read with the turn, or after started
	forms   givenForms

	// These need the turn.
	watch      *watch     // of the call under way
	unfinished unfinished // what a retry must not do again
	abandoned  bool       // no action has worked since a call was given up during a question
	dialog     shownDialog
	shown      drive.Place // with the last outline
}

func newSession(c Config) *session {
	s := &session{config: c, slots: make(chan struct{}, 1+maxWaiting), turn: make(chan struct{}, 1), started: make(chan struct{})}
	s.forms.byID = map[string]*givenForm{}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

func (s *session) close() {
	s.closed.Do(func() {
		s.end()
		s.turn <- struct{}{} // For good.
		if s.run != nil {
			s.run.End()
		}
	})
}

// act runs an action in its turn, and answers with the outline that follows or with the refusal.
func (s *session) act(ctx context.Context, req *sdk.CallToolRequest, do func(context.Context, *drive.Browser) error) (*sdk.CallToolResult, error) {
	return s.actAndRead(ctx, req, do, s.read)
}

// actAndRead is act with another way to answer.
func (s *session) actAndRead(ctx context.Context, req *sdk.CallToolRequest, do func(context.Context, *drive.Browser) error,
	read func(ctx context.Context, b *drive.Browser, remark string) (*sdk.CallToolResult, error),
) (*sdk.CallToolResult, error) {
	return s.call(ctx, req, func(ctx context.Context, b *drive.Browser) (*sdk.CallToolResult, error) {
		remark, err := s.once(ctx, req, func() error { return do(ctx, b) })
		if err != nil {
			return nil, err
		}
		result, err := read(ctx, b, remark)
		if ctx.Err() != nil {
			s.unfinished.call = fingerprint(req.Params)
		} else if err != nil { // An error would invite the model to do it again.
			return textResult(paragraph(s.looseEnds(b), "The action was made, but the page could not be read afterwards.", asProblem(err).details())), nil
		}
		return result, err
	})
}

// call is act for a tool that makes its own answer. An error from do becomes a tool error.
func (s *session) call(ctx context.Context, req *sdk.CallToolRequest, do func(context.Context, *drive.Browser) (*sdk.CallToolResult, error)) (*sdk.CallToolResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	default:
		return s.refuseCall(req, refusal(policy.ReasonLimit, "%d calls are already waiting. Make one call at a time.", maxWaiting)), nil
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
	}
	if s.life.Err() != nil {
		return refused(errSessionEnded), nil
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	result, err := s.inTurn(ctx, req, do)
	switch {
	case err == nil:
		return result, nil
	case s.life.Err() != nil:
		return refused(errSessionEnded), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	s.noteRefusal(req, err)
	return refused(s.advised(err)), nil
}

var errSessionEnded = refusal(policy.ReasonStopped, "This session has ended. Tell the user.")

func (s *session) inTurn(ctx context.Context, req *sdk.CallToolRequest, do func(context.Context, *drive.Browser) (*sdk.CallToolResult, error)) (*sdk.CallToolResult, error) {
	if s.run == nil {
		run, err := s.config.Start(ctx)
		if err != nil {
			return nil, orReason(err, policy.ReasonUpstream, "The run did not start; tell the user.")
		}
		s.run = run
		close(s.started)
	}
	b, err := s.run.Browser(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.noteCall(req); err != nil {
		return nil, err
	}
	s.watch = startWatch(ctx, s.run, req)
	defer s.watch.stop()
	result, err := do(ctx, b)
	if err != nil && ctx.Err() == nil {
		// If the run or the browser has ended, that says more than what failed for lack of it.
		if _, why := s.run.Browser(ctx); why != nil {
			err = why
		}
	}
	return result, err
}
